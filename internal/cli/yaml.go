package cli

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"github.com/spf13/pflag"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/internal/base/textfile"
	"github.com/plainrow/plainrow/internal/importer"
)

// loadYAML sets each flag that the command line left alone from the key of its
// name. The few keys that have no flag go into config.
func loadYAML(path string, flags *pflag.FlagSet, config *plainrow.Config) error {
	text, err := textfile.Read(path)
	if err != nil {
		return err
	}
	err = applyYAML(path, text, flags, config)
	if err != nil && importer.Recognize(text) == importer.Canal {
		return fmt.Errorf("%s looks like a file of Canal; docs/switch.md shows the flags that take its place", path)
	}
	if err != nil && importer.Recognize(text) != "" {
		return fmt.Errorf("%s looks like a file of %s; to get plainrow's own, run: plainrow import %[1]s",
			path, importer.Recognize(text))
	}
	return err
}

func applyYAML(path, text string, flags *pflag.FlagSet, config *plainrow.Config) error {
	others := map[string]*string{
		"source":      &config.Source,
		"password":    &config.Password,
		"to-password": &config.ToPassword,
	}
	tokens, err := tokenize(path, text)
	if err != nil {
		return err
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		// Without the quoted source, which may hold a password.
		cause := yaml.FormatError(err, false, false)
		return fmt.Errorf("%s: %s (a value such as - or one with punctuation may need quotes)", path, cause)
	}
	seen := map[string]bool{}
	for _, document := range file.Docs {
		settings, isMapping := document.Body.(*ast.MappingNode)
		if document.Body == nil {
			continue
		} else if !isMapping {
			return fmt.Errorf("%s: expected lines of the form key: value", path)
		}
		for _, setting := range settings.Values {
			key := setting.Key.GetToken()
			name := keyName(key.Value)
			if seen[name] {
				return fmt.Errorf("%s:%d: %s: given twice", path, key.Position.Line, key.Value)
			}
			seen[name] = true
			if name == perTableKey {
				config.PerTable, err = parsePerTable(setting.Value)
			} else {
				err = apply(name, setting.Value, flags, others)
			}
			if err != nil {
				return fmt.Errorf("%s:%d: %s: %w", path, key.Position.Line, key.Value, err)
			}
		}
	}
	return nil
}

func keyName(key string) string { return strings.ReplaceAll(strings.ToLower(key), "_", "-") }

func apply(name string, node ast.Node, flags *pflag.FlagSet, others map[string]*string) error {
	flag, other := flags.Lookup(name), others[name]
	if other == nil && !isKey(flag) {
		return errors.New("unknown key; " +
			"the keys are source, password, to-password, per-table and the flags that --help lists")
	}
	if flag != nil && flag.Changed {
		return nil
	}
	if pairs, isMapping := node.(*ast.MappingNode); isMapping && takesPairs(flag) {
		return applyPairs(pairs, flag)
	}
	items := []ast.Node{node}
	if list, isList := node.(*ast.SequenceNode); isList && flag != nil {
		if _, repeatable := flag.Value.(pflag.SliceValue); repeatable {
			items = list.Values
		}
	}
	if len(items) == 0 {
		return errors.New("the list is empty; leave the key out for its default")
	}
	for _, item := range items {
		value, err := valueOf(flag, item)
		if err != nil {
			return err
		}
		if other != nil {
			*other = value
		} else if err := flag.Value.Set(value); err != nil && value == "" {
			return errors.New("the value is empty; leave the key out for its default")
		} else if err != nil {
			return fmt.Errorf("%q is not a valid %s", value, flag.Value.Type())
		}
	}
	return nil
}

// valueOf is scalar, but also takes a bare null where that is one of a flag's choices.
func valueOf(flag *pflag.Flag, node ast.Node) (string, error) {
	const word = "null"
	// A key with no value at all is a null too.
	isWord := node.Type() == ast.NullType && node.GetToken().Type == token.NullType
	if isWord && flag != nil && slices.Contains(flag.Annotations[choicesNote], word) {
		return word, nil
	}
	return scalar(node)
}

func isKey(flag *pflag.Flag) bool { return flag != nil && flag.Name != "config" && flag.Name != "help" }

func takesPairs(flag *pflag.Flag) bool { return flag != nil && hasNote(flag, pairsNote) }

// applyPairs gives each key: value of a mapping to a flag that takes key=value.
func applyPairs(pairs *ast.MappingNode, flag *pflag.Flag) error {
	for _, pair := range pairs.Values {
		key, err := scalar(pair.Key)
		if err != nil {
			return err
		}
		value, err := scalar(pair.Value)
		if err != nil {
			return err
		}
		if err := flag.Value.Set(key + "=" + value); err != nil {
			return err
		}
	}
	return nil
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)

// scalar keeps the spelling, so that a password such as 007 is not read as a number.
func scalar(node ast.Node) (value string, err error) {
	switch n := node.(type) {
	case *ast.LiteralNode:
		value = strings.TrimRight(n.Value.Value, "\n")
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		value = n.GetToken().Value
	default:
		return "", errors.New("expected one plain value")
	}
	return variable.ReplaceAllStringFunc(value, func(reference string) string {
		content, set := os.LookupEnv(reference[2 : len(reference)-1])
		if !set {
			err = fmt.Errorf("%s is not set in the environment", reference)
		}
		return content
	}), err
}
