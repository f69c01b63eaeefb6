//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

// jvm is a peer that stays up between runs, so that its code is compiled. It takes a job as a line
// of settings between tabs, prints a line for each record, and on an empty line stops the job and prints a NUL.
type jvm struct {
	project string
	*exec.Cmd
	jobs    io.WriteCloser
	records *os.File
}

func (j *jvm) start(settings ...string) {
	if j.Cmd == nil {
		jars := j.classPath()
		classes := "bin/" + j.project + "-bench-classes"
		output(exec.Command("javac", "-proc:none", "-cp", jars, "-d", classes, "bench/"+j.project+"/Runner.java"))
		j.Cmd = exec.Command("java", "-Xmx1g", "-XX:+UseParallelGC", "--add-opens=java.base/java.util=ALL-UNNAMED",
			"-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", classes+":"+jars, "Runner")
		j.jobs = get(j.StdinPipe())
		j.records = widePipe(j.Cmd)
	}
	get(fmt.Fprintln(j.jobs, strings.Join(settings, "\t")))
}

func (j *jvm) classPath() string {
	var paths []string
	for _, project := range get(filepath.Glob("bench/" + j.project + "/*.xml")) {
		jars := get(testenv.Jars(project))
		// Flink CDC replaces some of Debezium's classes, so it goes first.
		paths = append(paths, get(filepath.Glob(filepath.Join(filepath.Dir(jars), "flink-connector-*")))...)
		paths = append(paths, jars)
	}
	return strings.Join(paths, ":")
}

func (j *jvm) read() []byte {
	must(j.records.SetReadDeadline(time.Now().Add(time.Minute)))
	n, err := j.records.Read(chunk)
	if err != nil {
		said := j.Stderr
		j.close()
		must(fmt.Errorf("%s: %w\n%.5000s", j.project, err, said))
	}
	return chunk[:n]
}

// stop returns the count of the lines that were still to come.
func (j *jvm) stop() (lines int) {
	get(fmt.Fprintln(j.jobs))
	for data := []byte(nil); !bytes.HasSuffix(data, []byte{0}); lines += bytes.Count(data, []byte("\n")) {
		data = j.read()
	}
	return lines
}

// measure runs from a job's first record to its last, so that its start-up does not count.
func (j *jvm) measure(events int, settings ...string) (s sample) {
	j.start(append(settings, fmt.Sprint("bench.events=", events))...)
	var began time.Time
	for s.events < events {
		data := j.read()
		if began.IsZero() {
			began = time.Now()
			s.cpu = cpuOf(j.Process.Pid)
		}
		s.addLines(data)
	}
	s.seconds = time.Since(began).Seconds()
	s.cpu = cpuOf(j.Process.Pid) - s.cpu
	s.peak = peakOf(j.Process.Pid)
	s.events += j.stop()
	return s
}

func (j *jvm) close() {
	if j.Cmd != nil {
		must(j.Process.Kill())
		_, _ = j.Wait(), j.records.Close() // it was killed
		j.Cmd = nil
	}
}
