// Package cli is the command line: a client of the plainrow library.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/internal/sink/stdout"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// failure is an error of a command that was used correctly.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// Main runs the process's command line and returns its exit status.
func Main() int {
	signal.Ignore(syscall.SIGPIPE)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40) // rows cost no allocation, so a smaller heap costs next to no time
	}
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	var stderr io.Writer = os.Stderr
	if !isTerminal(stderr) {
		// Under 2>&1 a blocked pipe takes no log line either, and that must not hold up a stop.
		stderr = stdout.NewStream(ctx, stderr, slog.New(slog.DiscardHandler))
	}
	return Execute(ctx, os.Args[1:], os.Stdout, stderr)
}

// urlPassword also covers a URL that is echoed because it stood in the wrong place.
var urlPassword = regexp.MustCompile(`(://[^\s:/@]*):\S*@`)

// secretParameter is for a JDBC URL, or the address of an Iceberg catalog, that is echoed in the same way.
var secretParameter = regexp.MustCompile(
	`([?&](?:(?i:\w*password)|token|credential|s3\.secret-access-key|s3\.session-token|header\.[^=&\s]+)=)[^&\s]+`)

func hideSecrets(message string) string {
	message = urlPassword.ReplaceAllString(message, "$1:***@")
	return secretParameter.ReplaceAllString(message, "$1***")
}

// Execute runs one command and returns its exit status.
func Execute(ctx context.Context, arguments []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "plainrow",
		Short:         "plainrow turns database changes into plain rows",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(stdout) // the completion command keeps the stream that is set when it is made
	root.SetErr(stderr)
	root.AddCommand(runCommand(), convertCommand(), importCommand(), keygenCommand(), unmaskCommand())
	root.AddCommand(slices.Concat(inspectionCommands(), operatingCommands(), queryCommands(), aboutCommands())...)
	completeRoot(root)
	root.SetFlagErrorFunc(suggestFlag)
	root.SetArgs(arguments)
	err := root.ExecuteContext(ctx)
	if err == nil || errors.Is(err, syscall.EPIPE) {
		return 0
	}
	_, _ = fmt.Fprintln(stderr, "plainrow:", hideSecrets(err.Error()))
	_, wasUsedRight := errors.AsType[failure](err)
	if _, misconfigured := errors.AsType[*plainrow.ConfigError](err); wasUsedRight && !misconfigured {
		return exitFailed
	}
	return exitUsage
}

func suggestFlag(command *cobra.Command, err error) error {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	if !isUnknown {
		return err
	}
	var near []string
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		distance := levenshtein.ComputeDistance(flag.Name, strings.ToLower(unknown.GetSpecifiedName()))
		if !flag.Hidden && distance <= len(flag.Name)/3 {
			near = append(near, "--"+flag.Name)
		}
	})
	if near == nil {
		return err
	}
	return fmt.Errorf("%w; did you mean %s?", err, strings.Join(near, " or "))
}
