package testenv

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// asOrdinaryUser has root run a command as nobody, who then owns folder.
func asOrdinaryUser(command *exec.Cmd, folder string) *exec.Cmd {
	const nobody = 65534
	command.Dir = folder
	if os.Geteuid() == 0 {
		command.Err = errors.Join(command.Err, os.Chown(folder, nobody, nobody))
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return command
}

// endWithParent keeps a server from outliving a test that crashed, and from getting the terminal's Ctrl-C.
func endWithParent(command *exec.Cmd) {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Pdeathsig = syscall.SIGKILL
	command.SysProcAttr.Setpgid = true
}
