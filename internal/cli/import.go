package cli

import (
	"fmt"
	"io"

	"github.com/goccy/go-yaml/token"
	"github.com/spf13/cobra"

	"github.com/plainrow/plainrow/internal/base/textfile"
	"github.com/plainrow/plainrow/internal/importer"
)

func importCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "import FILE",
		ValidArgsFunction: completeFiles,
		Short:             "Print the YAML for a pipeline of Flink CDC or a connector of Debezium",
		Example: `  plainrow import mysql-to-kafka.yaml > pipeline.yaml
  plainrow import connector.json > pipeline.yaml`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			imported, err := importFile(arguments[0])
			if err == nil {
				_, err = io.WriteString(command.OutOrStdout(), imported)
			}
			return failed(err)
		},
	}
}

func importFile(path string) (string, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return "", err
	}
	imported, err := importer.Import(text, func(text string) (token.Tokens, error) { return tokenize("YAML", text) })
	if err == nil {
		_, err = tokenize("the result", imported) // it must be within the limits of -c
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return imported, nil
}
