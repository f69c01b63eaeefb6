package main

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// file is a file in memory. Its name has slashes.
type file struct {
	name       string
	content    []byte
	executable bool
}

// build is the program for one platform.
type build struct {
	system, architecture string
	version              string
	// time is the commit's, so that one commit always gives the same bytes.
	time    time.Time
	program []byte
	// manual is all that is shipped beside the program.
	manual []file
}

func (b *build) goCommand(arguments ...string) ([]byte, error) {
	command := exec.Command("go", arguments...)
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+b.system, "GOARCH="+b.architecture)
	command.Stderr = os.Stderr
	return command.Output()
}

func compile(platform string) (b *build, err error) {
	b = &build{version: "0.0.0-devel", time: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
	if b.system, b.architecture, _ = strings.Cut(platform, "/"); b.system == "" || b.architecture == "" {
		return nil, errors.New("name a platform as in linux/amd64")
	}
	folder, err := os.MkdirTemp("", "plainrow-build-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	path := filepath.Join(folder, "plainrow")
	if _, err := b.goCommand("build", "-trimpath", "-ldflags=-s -w", "-o", path, "./cmd/plainrow"); err != nil {
		return nil, err
	}
	if b.program, err = os.ReadFile(path); err != nil {
		return nil, err
	}
	if err := b.readStamp(); err != nil {
		return nil, err
	}
	if err := b.addManual(); err != nil {
		return nil, err
	}
	return b, b.addLicences()
}

// readStamp takes the version that the program itself prints.
func (b *build) readStamp() error {
	info, err := buildinfo.Read(bytes.NewReader(b.program))
	if err != nil {
		return err
	}
	if version, stamped := strings.CutPrefix(info.Main.Version, "v"); stamped {
		b.version = version
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			b.time, err = time.Parse(time.RFC3339, setting.Value)
		}
	}
	return err
}
