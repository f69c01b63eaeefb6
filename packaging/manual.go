package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/cli"
)

func (b *build) addManual() error {
	patterns := []string{"README.md", "LICENSE", "CHANGELOG.md", "docs/*.md", "deploy/*", "packaging/example.yaml"}
	for _, pattern := range patterns {
		names, _ := filepath.Glob(pattern) // the patterns are well-formed
		if names == nil {
			return fmt.Errorf("the checkout lacks %s", pattern)
		}
		for _, name := range names {
			content, err := os.ReadFile(name)
			if err != nil {
				return err
			}
			shipped := strings.TrimPrefix(filepath.ToSlash(name), "packaging/")
			b.manual = append(b.manual, file{name: shipped, content: content})
		}
	}
	schema, err := printed("plainrow.schema.json", "config-schema")
	b.manual = append(b.manual, schema)
	return err
}

// printed makes a file of what plainrow prints.
func printed(name string, arguments ...string) (file, error) {
	var out bytes.Buffer
	if status := cli.Execute(context.Background(), arguments, &out, os.Stderr); status != 0 {
		return file{}, fmt.Errorf("plainrow %s has failed", arguments[0])
	}
	return file{name: name, content: out.Bytes()}, nil
}

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|unlicense|copying|notice)`)

// addLicences gathers those of the modules in the program, most of which ask for that.
func (b *build) addLicences() error {
	const moduleAndFolder = `{{with .Module}}{{if not .Main}}{{.Path}}{{"\t"}}{{.Dir}}{{end}}{{end}}`
	listed, err := b.goCommand("list", "-deps", "-f", moduleAndFolder, "./cmd/plainrow")
	if err != nil {
		return err
	}
	root, err := b.goCommand("env", "GOROOT")
	if err != nil {
		return err
	}
	var text []byte
	for _, line := range slices.Compact(slices.Sorted(strings.Lines("Go\t" + string(root) + string(listed)))) {
		module, folder, isModule := strings.Cut(strings.TrimSpace(line), "\t")
		if !isModule {
			continue
		}
		entries, err := os.ReadDir(folder)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if !licenceName.MatchString(entry.Name()) || entry.IsDir() || filepath.Ext(entry.Name()) == ".go" {
				continue
			}
			content, err := os.ReadFile(filepath.Join(folder, entry.Name()))
			if err != nil {
				return err
			}
			text = fmt.Appendf(text, "==== %s: %s ====\n\n%s\n", module, entry.Name(), content)
		}
	}
	b.manual = append(b.manual, file{name: "THIRD-PARTY-LICENSES", content: text})
	return nil
}
