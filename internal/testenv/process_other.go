//go:build !linux

package testenv

import "os/exec"

func endWithParent(*exec.Cmd) {}

func asOrdinaryUser(command *exec.Cmd, _ string) *exec.Cmd { return command }
