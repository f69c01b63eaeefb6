package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// completeRoot needs all commands in place.
func completeRoot(root *cobra.Command) {
	root.Version = version()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		if command.Name() == "completion" { // by itself it would take an unknown shell for a wish for help
			command.RunE = func(*cobra.Command, []string) error {
				return errors.New("name the shell: bash, zsh, fish or powershell")
			}
			continue
		}
		if command.ValidArgsFunction == nil && command.ValidArgs == nil {
			command.ValidArgsFunction = cobra.NoFileCompletions
		}
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if flag.NoOptDefVal == "" {
				_ = command.RegisterFlagCompletionFunc(flag.Name, valueCompletion(flag)) // a command's own wins
			}
		})
	}
}

func valueCompletion(flag *pflag.Flag) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (found []string, _ cobra.ShellCompDirective) {
		switch {
		case hasNote(flag, fileNote):
			return nil, cobra.ShellCompDirectiveDefault
		case hasNote(flag, directoryNote):
			return nil, cobra.ShellCompDirectiveFilterDirs
		}
		for _, choice := range flag.Annotations[choicesNote] {
			if strings.HasPrefix(choice, typed) {
				found = append(found, choice)
			}
		}
		if len(found) == 1 && strings.HasSuffix(found[0], ":") {
			return found, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeFiles is for a command whose arguments are paths.
func completeFiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}
