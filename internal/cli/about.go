package cli

import (
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func aboutCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use:     "version",
		Short:   "Print the version",
		Example: "  plainrow version",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(command.OutOrStdout(), "plainrow version", version())
			return failed(err)
		},
	}, {
		Use:   "config-schema [COMMAND]",
		Short: "Print the JSON Schema of the YAML file, for run or another command",
		Example: `  plainrow config-schema > plainrow.schema.json
  plainrow config-schema convert`,
		Args: cobra.MaximumNArgs(1),
		RunE: printConfigSchema,
		ValidArgsFunction: func(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			return configurable(command.Root()), cobra.ShellCompDirectiveNoFileComp
		},
	}}
}

// version is what Go has stamped from git: a tag, or else the commit's time and hash.
func version() string {
	stamp := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		stamp = info.Main.Version
	}
	return fmt.Sprintf("%s %s/%s %s", stamp, runtime.GOOS, runtime.GOARCH, runtime.Version())
}

// configurable names the commands that take a YAML file.
func configurable(root *cobra.Command) (names []string) {
	for _, command := range root.Commands() {
		if command.Flags().Lookup("config") != nil {
			names = append(names, command.Name())
		}
	}
	return names
}

func printConfigSchema(command *cobra.Command, arguments []string) error {
	name := "run"
	if len(arguments) > 0 {
		name = arguments[0]
	}
	names := configurable(command.Root())
	described, _, err := command.Root().Find([]string{name})
	if err != nil || !slices.Contains(names, name) {
		return fmt.Errorf("%s takes no YAML file; name one of %s", name, strings.Join(names, ", "))
	}
	encoder := json.NewEncoder(command.OutOrStdout())
	encoder.SetIndent("", "  ")
	return failed(encoder.Encode(configSchema(described)))
}
