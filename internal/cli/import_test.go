package cli

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/importer"
	_ "github.com/plainrow/plainrow/lake"
)

type importCase struct{ name, file, want string }

func importCases(t *testing.T) (cases []importCase) {
	text, err := os.ReadFile("testdata/import.txt")
	must(t, err)
	for _, block := range strings.Split(string(text), "\n=== ")[1:] {
		var c importCase
		c.name, block, _ = strings.Cut(block, "\n")
		c.file, c.want, _ = strings.Cut(block, "\n---\n")
		cases = append(cases, c)
	}
	return cases
}

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// loaded reads a file as run does with -c.
func loaded(path string) (*settings, error) {
	s, command := new(settings), new(cobra.Command)
	s.addFlags(command.Flags())
	sourceFlags(command.Flags(), &s.Config)
	outputFlags(command.Flags(), &s.Config)
	s.file = path
	return s, s.complete(command)
}

var (
	commentLine = regexp.MustCompile(`(?m)^#.*\n?`)
	commentWrap = regexp.MustCompile(`\n# +`)
)

func TestImport(t *testing.T) {
	for _, variable := range []string{"DB_HOST", "DATABASE_USER", "PLAINROW_KAFKA_PASSWORD", "PLAINROW_TO_PASSWORD"} {
		t.Setenv(variable, "x")
	}
	for _, c := range importCases(t) {
		t.Run(c.name, func(t *testing.T) {
			path := saved(t, c.file)
			got, err := importFile(path)
			advice := "plainrow import " + path
			if c.name == "Canal" {
				advice = "docs/switch.md"
			}
			if _, err := loaded(path); err == nil || !strings.Contains(err.Error(), advice) {
				t.Errorf("-c says %v", err)
			}
			if problems, isError := strings.CutPrefix(c.want, "error\n"); isError {
				expectProblems(t, err, path, problems)
				return
			}
			must(t, err)
			if strings.Contains(got, "S3CRET") ||
				strings.TrimSpace(commentLine.ReplaceAllString(got, "")) != strings.TrimSpace(commentLine.ReplaceAllString(c.want, "")) {
				t.Fatalf("got\n%s", got)
			}
			for _, comment := range commentLine.FindAllString(c.want, -1) {
				if !strings.Contains(commentWrap.ReplaceAllString(got, " "), strings.Trim(comment, "# \n")) {
					t.Errorf("no comment has %s%s", comment, got)
				}
			}
			if windows, err := importFile(saved(t, "\ufeff\r\n"+strings.ReplaceAll(c.file, "\n", "\r\n"))); windows != got {
				t.Errorf("saved on Windows, it gives %v\n%s", err, windows)
			}
			s, err := loaded(saved(t, got))
			must(t, err)
			_, err = spec.Compile(spec.Request{Config: spec.Config(s.Config)})
			must(t, err)
		})
	}
}

func expectProblems(t *testing.T, err error, path, problems string) {
	if err == nil {
		t.Fatal("there is no error")
	}
	message := strings.TrimPrefix(strings.TrimPrefix(err.Error(), path+": "), "these keys cannot be imported:\n")
	got, want := strings.Split(message, "\n"), strings.Split(strings.TrimSpace(problems), "\n")
	if len(got) != len(want) || strings.Contains(message, "S3CRET") {
		t.Fatal(err)
	}
	for i := range want {
		if !strings.HasPrefix(strings.TrimSpace(got[i]), want[i]) {
			t.Errorf("got  %s\nwant %s", got[i], want[i])
		}
	}
}

func TestAMistakeInOurOwnFileIsNotTakenForAnotherTool(t *testing.T) {
	for _, text := range []string{
		"# connector.class: gone\n# sink: too\nsource: mysql://db\nname: a\n", "source:\nname: a\n", "where: a = 'sink: b'\n",
	} {
		if tool := importer.Recognize(text); tool != "" {
			t.Errorf("%q is of %s", text, tool)
		}
	}
}

// TestWhateverIsImportedLoads puts odd text into the values of the cases.
func TestWhateverIsImportedLoads(t *testing.T) {
	for _, variable := range []string{"DB_HOST", "DATABASE_USER", "KAFKA_USER", "PLAINROW_KAFKA_PASSWORD", "PLAINROW_TO_PASSWORD"} {
		t.Setenv(variable, "x")
	}
	odd := []string{"'", `"`, `\\`, " #", ": ", "${x}", "$1", "{a}", "=", "*", ".", ",", "%", "?", "&", "@", "/", "é", `\n`, `\t`, "null", "|", "(a)", "-", "\u2028", "9"}
	cases := slices.DeleteFunc(importCases(t), func(c importCase) bool {
		return strings.HasPrefix(c.want, "error")
	})
	rng, imported, path := rand.New(rand.NewPCG(1, 2)), 0, saved(t, "")
	for range 2000 {
		text := cases[rng.IntN(len(cases))].file
		at := rng.IntN(len(text))
		text = text[:at] + odd[rng.IntN(len(odd))] + text[at:]
		must(t, os.WriteFile(path, []byte(text), 0o600))
		got, err := importFile(path)
		if err != nil {
			continue
		}
		imported++
		must(t, os.WriteFile(path, []byte(got), 0o600))
		s, err := loaded(path)
		if err == nil && !strings.Contains(got, "&topic.") { // a broker judges the settings of topics
			_, err = spec.Compile(spec.Request{Config: spec.Config(s.Config)})
		}
		if err != nil && !strings.Contains(err.Error(), "not set in the environment") {
			t.Errorf("%q: %v", text[max(at-30, 0):min(at+20, len(text))], err)
		}
	}
	if imported < 200 {
		t.Errorf("only %d files were imported", imported)
	}
}
