// Package secret gets a password or a token from a command of the user's.
package secret

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/base/printable"
	"github.com/plainrow/plainrow/internal/base/socket"
	"github.com/plainrow/plainrow/internal/base/textfile"
)

const (
	// timeout leaves room for a cloud's command-line tool, which starts slowly and then asks a server.
	timeout = 30 * time.Second
	// longest is the most bytes that a command may print.
	longest = 64 << 10
)

// Command is a shell command that prints a secret. Its zero value is no command.
type Command struct {
	// Option is where the user has given it. Errors name that and not the Text, which may hold a secret too.
	Option string
	Text   string
}

// IsSet reports whether there is a command.
func (c Command) IsSet() bool { return c.Text != "" }

// Or runs the command, or returns fixed if there is none.
func (c Command) Or(ctx context.Context, fixed string) (string, error) {
	if !c.IsSet() {
		return fixed, nil
	}
	return c.Run(ctx)
}

// Run returns the line that the command prints. A failure counts as a lost connection,
// so it is tried again wherever a server that is down would be.
func (c Command) Run(ctx context.Context) (string, error) {
	line, err := c.run(ctx)
	if err != nil {
		return "", socket.Lost(fmt.Errorf("%s %w", c.Option, err))
	}
	return line, nil
}

func (c Command) run(ctx context.Context) (string, error) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var stdout, stderr limitedBuffer
	command := shell(ctx, c.Text)
	command.Stdout, command.Stderr = &stdout, &stderr
	// An agent that the command leaves running may keep its output open.
	command.WaitDelay = time.Second

	err := command.Run()
	switch {
	case err != nil && ctx.Err() != nil:
		return "", fmt.Errorf("was stopped, since it had not ended after %s", time.Since(began).Round(time.Second))
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", fmt.Errorf("failed (%w)%s", err, complaint(stderr.text(), stdout.text()))
	case stdout.overflowed:
		return "", fmt.Errorf("printed more than %d KiB", longest>>10)
	}
	line := stdout.text()
	switch {
	case line == "":
		return "", fmt.Errorf("printed nothing%s", complaint(stderr.text(), ""))
	case strings.ContainsAny(line, "\r\n\x00"):
		return "", errors.New("printed more than one line of text; make it print the secret alone")
	}
	return line, nil
}

// complaint is the last line of a command's standard error, without the words of its standard output.
func complaint(stderr, stdout string) string {
	const longestShown = 300
	line := strings.TrimSpace(stderr)
	line = line[strings.LastIndexByte(line, '\n')+1:]
	if line == "" {
		return ""
	}
	var hidden []string
	for word := range strings.FieldsSeq(stdout) {
		hidden = append(hidden, word, "***")
	}
	line = strings.NewReplacer(hidden...).Replace(line)
	return fmt.Sprintf(": %.*s", longestShown, printable.Text(line))
}

// limitedBuffer keeps the first bytes, and lets the command go on.
type limitedBuffer struct {
	data       []byte
	overflowed bool
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	room := longest - len(b.data)
	b.data = append(b.data, p[:min(len(p), room)]...)
	b.overflowed = b.overflowed || len(p) > room
	return len(p), nil
}

// text is without a byte order mark, and without line ends around it.
func (b *limitedBuffer) text() string {
	decoded, _ := io.ReadAll(textfile.Decode(bytes.NewReader(b.data))) // memory does not fail
	return strings.Trim(string(decoded), "\r\n")
}
