//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// sample is one run.
type sample struct {
	events, bytes      int
	seconds, cpu, peak float64
	// These are a latency's percentiles, in milliseconds.
	p50, p99 float64
}

type result struct {
	work, tool string
	samples    []sample
}

// spread returns the median, the least and the most of one figure.
func (r result) spread(of func(sample) float64) (median, least, most float64) {
	var all []float64
	for _, s := range r.samples {
		all = append(all, of(s))
	}
	slices.Sort(all)
	return all[len(all)/2], all[0], all[len(all)-1]
}

// contender is one case. Its prepare is called for each run before the workload is loaded, and returns the run.
type contender struct {
	work, tool string
	events     int
	prepare    func() func() sample
	// finish, if set, is called after the last run.
	finish func()
}

// race loads a workload and measures the chosen contenders on it.
func (b *bench) race(load func(), contenders ...contender) {
	contenders = slices.DeleteFunc(contenders, func(c contender) bool { return !b.chosen.MatchString(c.work + ": " + c.tool) })
	if len(contenders) == 0 {
		return
	}
	prepared := make([][]func() sample, len(contenders))
	for i, c := range contenders {
		for range *runs + 1 {
			prepared[i] = append(prepared[i], c.prepare())
		}
	}
	load()
	for len(contenders) > 0 {
		// The targets are ratios to Debezium, so its runs and ours take turns and meet the same drift of the machine.
		n := 1
		if len(contenders) > 1 && contenders[1].tool == "Debezium" && contenders[1].work == contenders[0].work {
			n = 2
		}
		b.takeTurns(contenders[:n], prepared[:n])
		contenders, prepared = contenders[n:], prepared[n:]
	}
}

func (b *bench) takeTurns(contenders []contender, prepared [][]func() sample) {
	unix.Sync()
	samples := make([][]sample, len(contenders))
	for n := range *runs + 1 {
		for i, c := range contenders {
			s := prepared[i][n]()
			if samples[i] = append(samples[i], s); s.events != c.events {
				must(fmt.Errorf("%s: %s gave %d records, want %d", c.work, c.tool, s.events, c.events))
			}
		}
	}
	for i, c := range contenders {
		r := result{c.work, c.tool, samples[i][1:]}
		if b.results = append(b.results, r); c.finish != nil {
			c.finish()
		}
		fmt.Fprintln(os.Stderr, r.row())
	}
}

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
	if command.SysProcAttr = (&syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}); command.Stderr == nil {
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
		s.events, s.bytes = s.events+bytes.Count(chunk[:n], []byte("\n")), s.bytes+n
	}
	s.peak = peak()
	if err := command.Wait(); err != nil {
		must(fmt.Errorf("%s: %w\n%s", command, err, command.Stderr))
	}
	s.seconds, s.cpu = time.Since(began).Seconds(), (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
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
