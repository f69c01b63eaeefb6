package importer

import (
	"os"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// FuzzImport begins with the cases of the command's own test.
func FuzzImport(f *testing.F) {
	cases, err := os.ReadFile("../cli/testdata/import.txt")
	if err != nil {
		f.Fatal(err)
	}
	for _, block := range strings.Split(string(cases), "\n=== ")[1:] {
		_, block, _ = strings.Cut(block, "\n")
		file, _, _ := strings.Cut(block, "\n---\n")
		f.Add(file)
	}
	lex := func(text string) (token.Tokens, error) { return lexer.Tokenize(text), nil }
	f.Fuzz(func(t *testing.T, text string) {
		imported, err := Import(text, lex)
		if err != nil {
			return
		}
		var result struct{ Source, To string }
		if err := yaml.Unmarshal([]byte(imported), &result); err != nil || result.Source == "" || result.To == "" {
			t.Errorf("%v\n%s", err, imported)
		}
	})
}
