package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/plainrow/plainrow"
)

func keygenCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "keygen FILE",
		ValidArgsFunction: completeFiles,
		Short:             "Make a key file for --mask-key",
		Example: `  plainrow keygen mask.key
  plainrow keygen mask.key --rotate`,
		Args: cobra.ExactArgs(1),
	}
	rotate := command.Flags().Bool("rotate", false, "add new keys to an existing file; the old ones still decrypt")
	command.RunE = func(_ *cobra.Command, arguments []string) error {
		if *rotate {
			return failed(plainrow.RotateKey(arguments[0]))
		}
		return failed(plainrow.GenerateKey(arguments[0]))
	}
	return command
}

func unmaskCommand() *cobra.Command {
	var config plainrow.Config
	command := &cobra.Command{
		Use:               "unmask [FILE...]",
		ValidArgsFunction: completeFiles,
		Short:             "Decrypt the masked values in JSON, CSV or dead letters",
		Example: `  plainrow unmask --mask-key mask.key changes/shop.users/*.jsonl
  echo "$VALUE" | plainrow unmask --mask-key mask.key`,
		RunE: func(command *cobra.Command, files []string) error {
			config.Stdout = command.OutOrStdout()
			// Nothing interrupts a blocked read or write, and unmask has nothing to store, so a stop does not wait.
			done := make(chan error, 1)
			go func() { done <- unmaskFiles(command, files, config) }()
			select {
			case err := <-done:
				return failed(err)
			case <-command.Context().Done():
				return failed(errors.New("stopped before the end of the input"))
			}
		},
	}
	command.Flags().StringVar(&config.MaskKey, "mask-key", "", "the key `FILE`")
	annotate(command.Flags(), fileNote, "mask-key")
	command.Flags().BoolVar(&config.NoCSVGuard, "no-csv-guard", false,
		"put no ' before text of a CSV cell that a spreadsheet would run")
	return command
}

func unmaskFiles(command *cobra.Command, files []string, config plainrow.Config) error {
	if len(files) == 0 {
		files = []string{"-"}
	}
	for _, name := range files {
		if err := unmaskFile(command, name, config); err != nil {
			return err
		}
	}
	return nil
}

func unmaskFile(command *cobra.Command, name string, config plainrow.Config) error {
	if name == "-" {
		return plainrow.Unmask(command.InOrStdin(), config)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	if err := errors.Join(plainrow.Unmask(file, config), file.Close()); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
