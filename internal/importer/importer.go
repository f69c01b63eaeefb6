// Package importer turns a pipeline of Flink CDC, or the settings of a Debezium connector, into plainrow's YAML.
//
// read.go flattens the file into options. Each key must then be taken by a rule, be listed as not needed, or be
// refused: what is left over is an error. No value is ever copied into a comment, so that no secret can be.
// debezium*.go and flink*.go have the rules, database.go and kafka.go those that both share, and pipeline.go prints.
package importer

import (
	"errors"
	"regexp"

	"github.com/goccy/go-yaml/token"
)

// Tool is a program whose files can be told from plainrow's own.
type Tool string

// The tools. Canal's files are only recognized.
const (
	Flink    Tool = "Flink CDC"
	Debezium Tool = "Debezium"
	Canal    Tool = "Canal"
)

var (
	debeziumMark = regexp.MustCompile(`(?im)^[^#\n]*(connector\.class["']?\s*[:=\s]|class:\s*["']?io\.debezium\.)`)
	flinkMark    = regexp.MustCompile(`(?im)^ *(sink *:|source *:(\s*\{|\s+type *:))`)
	canalMark    = regexp.MustCompile(`(?im)^\s*canal\.[\w.]+\s*=`)
)

// Recognize returns the tool that a file is for, or nothing.
func Recognize(text string) Tool {
	switch {
	case debeziumMark.MatchString(text):
		return Debezium
	case flinkMark.MatchString(text):
		return Flink
	case canalMark.MatchString(text):
		return Canal
	}
	return ""
}

// Lexer cuts YAML into tokens, and refuses what would cost the parser too much.
type Lexer func(text string) (token.Tokens, error)

// Import returns plainrow's YAML for a file. Its error names every key that stands in the way.
func Import(text string, lex Lexer) (string, error) {
	tool := Recognize(text)
	switch tool {
	case Canal:
		return "", errors.New("import does not read Canal's settings; " +
			"docs/switch.md shows the few flags that take their place")
	case "":
		return "", errors.New("this is neither a pipeline of Flink CDC, which has source and sink, " +
			"nor a connector of Debezium, which has connector.class")
	}
	entries, err := readEntries(text, tool, lex)
	if err != nil {
		return "", err
	}
	p, all := &pipeline{tool: tool}, options{entries: entries, report: new(report)}
	if tool == Flink {
		importFlink(all, p)
	} else {
		importDebezium(all, p)
	}
	p.check(all.report)
	all.refuseUnknown()
	if err := all.failure(); err != nil {
		return "", err
	}
	return p.print(all.report), nil
}
