//go:build unix

package secret

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// shell gives the command a process group, so that the end of ctx also stops what the shell has started.
func shell(ctx context.Context, text string) *exec.Cmd {
	words := []string{"/bin/sh", "-c", text}
	if _, err := os.Stat(words[0]); err != nil && strings.TrimSpace(text) != "" {
		words = strings.Fields(text) // a container may have no shell
	}
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	return command
}
