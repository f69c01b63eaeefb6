package secret

import (
	"context"
	"os/exec"
	"syscall"
)

// shell writes the command line itself, since cmd.exe does not read quotes as other programs do.
func shell(ctx context.Context, text string) *exec.Cmd {
	command := exec.CommandContext(ctx, "cmd.exe")
	command.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + text + `"`}
	return command
}
