package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

// mostEntries is far above any real file, and keeps the search for a key short.
const mostEntries = 5000

var yamlMark = regexp.MustCompile(`(?m)^\s*(spec|config):\s*$`)

// readEntries quotes nothing of the text in an error, since any part of it may be a password.
func readEntries(text string, tool Tool, lex Lexer) (entries []*entry, err error) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	switch {
	case tool == Debezium && strings.HasPrefix(strings.TrimSpace(text), "{"):
		entries, err = readJSON(text)
	case tool == Flink, yamlMark.MatchString(text):
		entries, err = readYAML(text, lex)
	default:
		entries, err = readProperties(text)
	}
	if len(entries) > mostEntries {
		return nil, fmt.Errorf("the file has more than %d keys", mostEntries)
	}
	return entries, err
}

func readJSON(text string) ([]*entry, error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal([]byte(text), &members); err != nil {
		line := 1
		if mistake, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
			line += strings.Count(text[:max(mistake.Offset-1, 0)], "\n")
		}
		return nil, fmt.Errorf("line %d is not valid JSON", line)
	}
	var entries []*entry
	var config map[string]json.RawMessage
	if json.Unmarshal(members["config"], &config) == nil {
		delete(members, "config")
		entries = jsonEntries(config)
	}
	return append(entries, jsonEntries(members)...), nil
}

func jsonEntries(members map[string]json.RawMessage) (entries []*entry) {
	for _, key := range slices.Sorted(maps.Keys(members)) {
		var value string
		if json.Unmarshal(members[key], &value) != nil {
			value = string(members[key]) // a number or a flag
		}
		entries = append(entries, newEntry(key, value))
	}
	return entries
}

var (
	propertyLine   = regexp.MustCompile(`^((?:[^\s:=\\]|\\.)+)\s*([:=]?)\s*(.*)$`)
	propertyEscape = regexp.MustCompile(`(?:\\u[0-9a-fA-F]{4})+|\\.?`)
	// A line with neither = nor : may be the rest of a password, unless it begins with a key of this form.
	dottedKey = regexp.MustCompile(`^[a-z]+(\.[a-z]+)+$`)
)

// readProperties reads the format of Java's Properties.
func readProperties(text string) (entries []*entry, _ error) {
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		part := strings.TrimLeft(lines[i], " \t\f")
		if part == "" || part[0] == '#' || part[0] == '!' {
			continue
		}
		var line strings.Builder
		for goesOn(part) && i+1 < len(lines) {
			line.WriteString(part[:len(part)-1])
			i++
			part = strings.TrimLeft(lines[i], " \t\f")
		}
		found := propertyLine.FindStringSubmatch(line.String() + part)
		if found == nil || found[2] == "" && (found[3] == "" || !dottedKey.MatchString(found[1])) {
			return nil, fmt.Errorf("line %d is not of the form key=value", i+1)
		}
		entries = append(entries, newEntry(unescapeProperty(found[1]), unescapeProperty(found[3])))
	}
	return entries, nil
}

func goesOn(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

var controlEscapes = strings.NewReplacer("t", "\t", "n", "\n", "r", "\r", "f", "\f")

func unescapeProperty(text string) string {
	return propertyEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if len(escape) < len(`\u0000`) {
			return controlEscapes.Replace(escape[1:])
		}
		var units []uint16
		for digits := range strings.SplitSeq(escape[2:], `\u`) {
			unit, _ := strconv.ParseUint(digits, 16, 16) // the pattern has checked them
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}

// readYAML joins nested keys with dots, and numbers the items of a list from 1, as in route.1.sink-table.
func readYAML(text string, lex Lexer) (entries []*entry, _ error) {
	tokens, err := lex(text)
	if err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if mistake, hasPlace := errors.AsType[yaml.Error](err); hasPlace && mistake.GetToken() != nil {
		return nil, fmt.Errorf("line %d is not valid YAML, or repeats a key", mistake.GetToken().Position.Line)
	} else if err != nil {
		return nil, errors.New("the file is not valid YAML")
	}
	for _, document := range file.Docs {
		if _, isMapping := document.Body.(*ast.MappingNode); document.Body != nil && (!isMapping || entries != nil) {
			return nil, errors.New("expected one document, with lines of the form key: value")
		}
		entries = appendYAML(entries, "", document.Body)
	}
	return entries, nil
}

func appendYAML(entries []*entry, prefix string, node ast.Node) []*entry {
	key := strings.TrimSuffix(prefix, ".")
	switch n := node.(type) {
	case nil, *ast.NullNode:
	case *ast.MappingNode:
		for _, pair := range n.Values {
			entries = appendYAML(entries, prefix+pair.Key.GetToken().Value+".", pair.Value)
		}
	case *ast.SequenceNode:
		for i, item := range n.Values {
			entries = appendYAML(entries, prefix+strconv.Itoa(i+1)+".", item)
		}
		if len(n.Values) == 0 && strings.Contains(key, ".") {
			entries = append(entries, newEntry(key, "[]"))
		}
	case *ast.LiteralNode:
		entries = append(entries, newEntry(key, n.Value.Value))
	default:
		entries = append(entries, newEntry(key, n.GetToken().Value))
	}
	return entries
}
