package test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

var familyCondition = regexp.MustCompile(` \((from|to) ((?:mysql|postgres|database|iceberg|clickhouse| or )+)\)`)

// fitsPair removes the conditions from a title or from the head of a step, and reports whether they hold.
func fitsPair(line string, source testenv.Kind, destination string) (string, bool) {
	_, fits := untag(line, source)
	for _, condition := range familyCondition.FindAllStringSubmatch(line, -1) {
		family := map[string]string{"from": familyOf(source), "to": destination}[condition[1]]
		allowed := strings.ReplaceAll(condition[2], "database", "mysql or postgres")
		fits = fits && slices.Contains(strings.Split(allowed, " or "), family)
	}
	line, _ = untag(familyCondition.ReplaceAllString(line, ""), source)
	return line, fits
}

// tableScenarios reads the files in testdata/tables, which testdata/README.md describes.
func tableScenarios(t *testing.T) (scenarios []string) {
	for _, path := range glob(t, "testdata", "tables", "*.txt") {
		content, err := os.ReadFile(path)
		must(t, err)
		scenarios = append(scenarios, strings.Split(string(content), "\n### ")[1:]...)
	}
	return scenarios
}

// longScenarios matches the titles of those that take longest.
var longScenarios = regexp.MustCompile(strings.Join([]string{
	"raw values through", "all shards change their key", "that the user has dropped", "NUL and zero dates",
	"types grow in place", "infinity and NaN", "a column that finds rows", "rows on both sides",
	"a time gets more digits", "a user's columns, indexes",
}, "|"))

// isLeftToFullRuns is for the lake and ClickHouse. Every run plays these scenarios into databases.
func isLeftToFullRuns(title string) bool {
	return !*allPairs && *serverList == usualServers && longScenarios.MatchString(title)
}

func TestTableScenarios(t *testing.T) {
	t.Parallel()
	scenarios := tableScenarios(t)
	eachKind(t, anyKind, func(t *testing.T, kind testenv.Kind) {
		t.Parallel()
		destination := servers.Borrow(t, kind)
		sources := []*testenv.Server{servers.Borrow(t, otherFamily(kind)), destination}
		if kind == testenv.MariaDB {
			slices.Reverse(sources)
		}
		for _, scenario := range scenarios {
			steps := strings.Split(scenario, "\n== ")
			for _, source := range sources {
				title, fits := fitsPair(steps[0], source.Kind, familyOf(kind))
				if !fits {
					continue
				}
				t.Run(title, func(t *testing.T) { newMirror(newDatabase(t, source), destination).play(steps[1:]) })
				if !*allPairs {
					break
				}
			}
		}
	})
}

func (f *follower) play(steps []string) {
	var last string
	defer func() {
		if f.t.Failed() {
			f.t.Logf("from %s, in step %s", f.source.server.Kind, last)
		}
	}()
	for n, step := range steps {
		head, body, _ := strings.Cut(strings.ReplaceAll(strings.TrimSpace(step), "{copy}", f.destination.place()), "\n")
		last = fmt.Sprint(n+1, ": ", head)
		if head, fits := fitsPair(head, f.source.server.Kind, f.destination.family()); fits {
			f.playStep(strings.Fields(head), body)
		}
	}
}

// useSettings adds a YAML file to the flags.
func (f *follower) useSettings(text string) {
	path := filepath.Join(f.t.TempDir(), "plainrow.yml")
	must(f.t, os.WriteFile(path, []byte(text), 0o644))
	f.flags = append(f.flags, "--config", path)
}

func (f *follower) playStep(words []string, body string) {
	switch arguments := words[1:]; words[0] {
	case "sql":
		if f.source.server.Kind.IsPostgres() {
			f.source.awaitIdleSlots()
		}
		f.source.exec(body)
	case "copy":
		f.destination.exec(body)
	case "flags":
		f.flags = arguments
	case "settings":
		f.useSettings(body)
	case "run":
		f.catchUp(arguments...).expect()
	case "same":
		f.sync(arguments...)
	case "follows":
		f.follow(arguments...)
	case "stop":
		f.catchUp().fails(1, arguments...)
	case "select":
		lines := strings.Split(body, "\n")
		f.expectLines(lines[0], lines[1:]...)
	default:
		f.t.Fatal("unknown step")
	}
}
