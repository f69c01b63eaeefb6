package testenv

import (
	"os/exec"
	"syscall"
)

// endWithParent keeps a server from outliving a test that crashed, and from getting the terminal's Ctrl-C.
func endWithParent(command *exec.Cmd) {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Pdeathsig, command.SysProcAttr.Setpgid = syscall.SIGKILL, true
}
