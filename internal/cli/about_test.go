package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// execute has a context that has ended, so that a run connects to nothing.
func execute(t *testing.T, arguments ...string) (stdout, stderr string, status int) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out, said strings.Builder
	status = Execute(ctx, arguments, &out, &said)
	return out.String(), said.String(), status
}

func TestVersion(t *testing.T) {
	for _, argument := range []string{"version", "--version"} {
		if out, _, status := execute(t, argument); status != 0 || !regexp.MustCompile(`^plainrow version \S+ \w+/\w+ go1`).MatchString(out) {
			t.Errorf("%s: status %d: %s", argument, status, out)
		}
	}
}

func TestCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"run --decimals ":                 "number string double precise :4",
		"run --start ":                    "initial snapshot earliest latest timestamp: position: gtid: debezium: :4",
		"run --start t":                   "timestamp: :6",
		"run --until ":                    "stopped caught-up :4",
		"convert --time-precision-mode c": "connect :4",
		"run --state ":                    ":16",
		"run --to ":                       ":16",
		"run -c ":                         ":0",
		"run --tables ":                   ":4",
		"run ":                            ":4",
		"convert ":                        ":0",
	} {
		if out, _, _ := execute(t, append([]string{cobra.ShellCompNoDescRequestCmd}, strings.Split(line, " ")...)...); strings.Join(strings.Fields(out), " ") != want {
			t.Errorf("%q: got %q, want %q", line, out, want)
		}
	}
}

// The library's refusal of a wrong choice lists the right ones.
func TestTheChoicesInTheHelpAreThoseOfTheLibrary(t *testing.T) {
	address, err := testenv.FreeAddress()
	must(t, err)
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("empty", nil, 0o600))
	listed, checked := regexp.MustCompile(`wrong: use ((?:[\w:-]+(?:, | or ))+[\w:-]+)\n$`), 0
	for command, argument := range map[*cobra.Command]string{runCommand(): "mysql://cdc@" + address, convertCommand(): "empty"} {
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if flag.Value.Type() != "string" || flag.Name == "metrics" {
				return
			}
			_, said, _ := execute(t, command.Name(), argument, "--"+flag.Name, "wrong")
			var want []string
			if list := listed.FindStringSubmatch(said); list != nil {
				want = strings.Fields(regexp.MustCompile(`,| or|(:)\w+`).ReplaceAllString(list[1], "$1"))
				checked++
			}
			if got := flag.Annotations[choicesNote]; fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%s --%s: the flag has %v, and the library %v", command.Name(), flag.Name, got, want)
			}
		})
	}
	if checked < 10 {
		t.Errorf("only %d flags have choices", checked)
	}
}

func compiledSchema(t *testing.T, command string) (*jsonschema.Schema, map[string]any) {
	out, said, _ := execute(t, "config-schema", command)
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(out))
	if err != nil {
		t.Fatal(said, err)
	}
	compiler := jsonschema.NewCompiler()
	must(t, compiler.AddResource("schema.json", document))
	schema, err := compiler.Compile("schema.json")
	must(t, err)
	return schema, document.(map[string]any)["properties"].(map[string]any)
}

func validate(t *testing.T, schema *jsonschema.Schema, text string) error {
	var document any
	must(t, yaml.Unmarshal([]byte(text), &document))
	return schema.Validate(document)
}

func TestTheSchemaAcceptsWhatTheLoaderDoes(t *testing.T) {
	t.Setenv("ZERO", "0")
	path := filepath.Join(t.TempDir(), "pipeline.yaml")
	for _, newCommand := range []func() *cobra.Command{runCommand, convertCommand} {
		schema, properties := compiledSchema(t, newCommand().Name())
		keys := []string{"source", "password", "to-password", "config", "help", "tabels"}
		newCommand().Flags().VisitAll(func(flag *pflag.Flag) {
			keys = append(keys, flag.Name, strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")))
		})
		for _, key := range keys {
			flag := newCommand().Flags().Lookup(strings.ToLower(strings.ReplaceAll(key, "_", "-")))
			values := []string{"0", "7", "1.5", "true", "'true'", "'7'", "word", "1m30s", "64 MiB", "[]", "[a, 1]", "[[a]]", "{a: b}", "{a: [b]}", "null", "${ZERO}"}
			if flag != nil && flag.Annotations[choicesNote] != nil {
				choices := flag.Annotations[choicesNote]
				values = []string{choices[0], strings.ToUpper(choices[1]), "[" + choices[0] + "]", "{t: " + choices[0] + "}", "${ZERO}"}
				if hasNote(flag, perTableNote) {
					values = append(values, "t="+choices[1], "[t="+choices[1]+", "+choices[0]+"]")
				}
			}
			for _, value := range values {
				text := key + ": " + value + "\n"
				must(t, os.WriteFile(path, []byte(text), 0o600))
				loaded := loadYAML(path, newCommand().Flags(), new(plainrow.Config))
				if invalid := validate(t, schema, text); (loaded == nil) != (invalid == nil) {
					t.Errorf("%sthe loader says %v, and the schema %v", text, loaded, invalid)
				}
			}
		}
		if described, _ := json.Marshal(properties["decimals"]); !strings.Contains(string(described), `"enum":["number","string","double","precise"]`) {
			t.Errorf("an editor cannot offer the choices: %s", described)
		}
	}
	schema, _ := compiledSchema(t, "run")
	for text, valid := range map[string]bool{"start: timestamp:2024-01-02T03:04:05Z": true, "start: timestamp": false, "decimals: strings": false, "# nothing": true} {
		if err := validate(t, schema, text); valid != (err == nil) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestTheSchemaAcceptsTheFilesInTheDocs(t *testing.T) {
	run, _ := compiledSchema(t, "run")
	convert, _ := compiledSchema(t, "convert")
	example, err := os.ReadFile("../../packaging/example.yaml")
	must(t, err)
	must(t, validate(t, run, string(example)))
	for _, page := range []string{"configuration", "debezium", "hive"} {
		text, err := os.ReadFile("../../docs/" + page + ".md")
		must(t, err)
		blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(text), -1)
		for _, block := range blocks {
			if err := validate(t, run, block[1]); err != nil && validate(t, convert, block[1]) != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
		if blocks == nil {
			t.Errorf("%s shows no file", page)
		}
	}
}
