package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// Daemon is a server's process.
type Daemon struct {
	process *exec.Cmd
	exited  chan struct{}
}

// StartDaemon runs a command, with its log in folder, and waits until it is ready.
func StartDaemon(process *exec.Cmd, folder string, ready func() bool) (*Daemon, error) {
	if inShortTest() {
		return nil, errShortTest
	}
	logPath := filepath.Join(folder, "server.log")
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	process.Stdout, process.Stderr = log, log
	endWithParent(process)
	if err := errors.Join(process.Start(), log.Close()); err != nil {
		return nil, err
	}
	d := &Daemon{process, make(chan struct{})}
	go func() {
		_ = process.Wait() // it is killed, so its status means nothing
		close(d.exited)
	}()
	if !d.await(ready) {
		said, _ := os.ReadFile(logPath)
		return d, fmt.Errorf("%s did not start:\n%s", filepath.Base(process.Path), said)
	}
	return d, nil
}

// await reports whether the daemon became ready before it ended or the time was up.
func (d *Daemon) await(ready func() bool) bool {
	deadline := time.After(3 * time.Minute)
	for !ready() {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-d.exited:
			return false
		case <-deadline:
			return false
		}
	}
	return true
}

// End sends a signal and waits for the end. A nil Daemon has ended already.
func (d *Daemon) End(signal os.Signal) {
	if d != nil {
		_ = d.process.Process.Signal(signal) // it may have ended by itself
		<-d.exited
	}
}

func run(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(command.Path), err, output)
	}
	return nil
}

func runProgram(name string, arguments ...string) error {
	return run(exec.CommandContext(context.Background(), name, arguments...))
}
