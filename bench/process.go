//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func output(command *exec.Cmd) []byte {
	var said bytes.Buffer
	command.Stderr = &said
	printed, err := command.Output()
	if err != nil {
		must(fmt.Errorf("%s: %w\n%s", command.Path, err, &said))
	}
	return printed
}

// widePipe connects a command's output to the reader that it returns, with the most room that Linux gives by default.
func widePipe(command *exec.Cmd) *os.File {
	reader, writer, err := os.Pipe()
	must(err)
	get(unix.FcntlInt(writer.Fd(), unix.F_SETPIPE_SZ, 1<<20))
	command.Stdout = writer
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if command.Stderr == nil {
		command.Stderr = new(bytes.Buffer)
	}
	must(command.Start())
	must(writer.Close())
	return reader
}

var chunk = make([]byte, 256<<10)

// timed measures a whole process, and counts the lines that it prints.
func timed(command *exec.Cmd) (s sample) {
	began := time.Now()
	lines := widePipe(command)
	peak := watchPeak(command.Process.Pid)
	for n, err := lines.Read(chunk); err != io.EOF; n, err = lines.Read(chunk) {
		must(err)
		s.addLines(chunk[:n])
	}
	s.peak = peak()
	if err := command.Wait(); err != nil {
		must(fmt.Errorf("%s: %w\n%s", command, err, command.Stderr))
	}
	s.seconds = time.Since(began).Seconds()
	s.cpu = (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
	must(lines.Close())
	return s
}

// watchPeak polls, because the peak that wait reports is never below that of the parent.
func watchPeak(pid int) (stop func() float64) {
	stopped, peak := make(chan struct{}), make(chan float64)
	go func() {
		for most := 0.0; ; {
			select {
			case <-stopped:
				peak <- most
				return
			case <-time.After(20 * time.Millisecond):
				most = max(most, peakOf(pid))
			}
		}
	}()
	return func() float64 { close(stopped); return <-peak }
}

// peakOf is a process's most resident bytes so far, or 0 once it has ended.
func peakOf(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/status"))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes float64
	_, _ = fmt.Sscan(rest, &kilobytes)
	return kilobytes * 1024
}

// cpuOf is the seconds that a running process has used.
func cpuOf(pid int) float64 {
	const userField, systemField, ticksPerSecond = 13, 14, 100
	fields := strings.Fields(string(get(os.ReadFile(fmt.Sprint("/proc/", pid, "/stat")))))
	return float64(get(strconv.Atoi(fields[userField]))+get(strconv.Atoi(fields[systemField]))) / ticksPerSecond
}
