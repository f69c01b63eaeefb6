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

var serverTags = regexp.MustCompile(`\s*\[((?:(?:mysql|mariadb|postgres)\d*,?)+)\]\s*`)

// untag removes the list of servers that a line is for, and reports whether kind is among them.
func untag(line string, kind testenv.Kind) (string, bool) {
	match := serverTags.FindStringSubmatch(line)
	return serverTags.ReplaceAllString(line, ""), match == nil || slices.Contains(strings.Split(match[1], ","), string(kind))
}

func readCases(t *testing.T, kind testenv.Kind, pattern string) (text string) {
	family := "postgres"
	if isMySQL(kind) {
		family = "mysql"
	}
	names, err := filepath.Glob(filepath.Join("testdata", family, pattern))
	if must(t, err); len(names) == 0 {
		t.Fatalf("no cases match %s", pattern)
	}
	for _, name := range names {
		content, err := os.ReadFile(name)
		must(t, err)
		text += "\n" + string(content)
	}
	return text
}

// valueCases turns each line of types.txt into a table: SQL that makes a row, and SQL that inserts, updates and deletes another.
func valueCases(d *database, leftOut ...string) (cases [][]string, before, after string) {
	kind := d.server.Kind
	if isMySQL(kind) {
		before = "SET sql_mode = 'ALLOW_INVALID_DATES';"
		after = before
	}
	for line := range strings.Lines(readCases(d.t, kind, "types.txt")) {
		line, applies := untag(strings.TrimSpace(line), kind)
		if setup, isSetup := strings.CutPrefix(line, "setup "); isSetup && applies {
			d.exec(setup)
		} else if applies && line != "" && line[0] != '#' {
			parts := strings.Split(line, " | ")
			if slices.Contains(leftOut, parts[0]+" | "+parts[1]) {
				continue
			}
			before += fmt.Sprintf("CREATE TABLE t%d (id INT PRIMARY KEY, v %s, n INT); INSERT INTO t%[1]d VALUES (1, %[3]s, 0);", len(cases), parts[0], parts[1])
			if kind.IsPostgres() {
				before += fmt.Sprintf("ALTER TABLE t%d REPLICA IDENTITY FULL;", len(cases))
			}
			after += fmt.Sprintf("INSERT INTO t%d VALUES (2, %s, 0); UPDATE t%[1]d SET n = 1 WHERE id = 2; DELETE FROM t%[1]d WHERE id = 2;", len(cases), parts[1])
			cases = append(cases, parts)
		}
	}
	return cases, before, after
}

// TestValues sends each line of types.txt through snapshot, insert, update and delete.
func TestValues(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		cases, before, after := valueCases(d)
		d.exec(before)
		records := d.catchUp().records()
		d.exec(after)
		records = append(records, d.catchUp().records()...)
		for n, parts := range cases {
			want, ops := record{"v": []byte(parts[2])}, ""
			if len(parts) > 3 {
				want["raw_values"] = fmt.Appendf(nil, `{"v":%q}`, parts[3])
			}
			for _, r := range records {
				if r.text("source_table") != fmt.Sprint("t", n) {
					continue
				}
				if ops += r.text("op"); r.difference(want) != "" {
					t.Errorf("%s %s, op %s: %s", parts[0], parts[1], r.text("op"), r.difference(want))
				}
			}
			if ops != "rcud" {
				t.Errorf("%s %s: ops are %s", parts[0], parts[1], ops)
			}
		}
	})
}

// TestScenarios plays the files that testdata/README.md describes.
func TestScenarios(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		for _, scenario := range strings.Split(readCases(t, server.Kind, "scenarios-*.txt"), "\n### ")[1:] {
			steps := strings.Split(scenario, "\n== ")
			if title, applies := untag(steps[0], server.Kind); applies {
				t.Run(title, func(t *testing.T) { play(newDatabase(t, server), steps[1:]) })
			}
		}
	})
}

func play(d *database, steps []string) {
	var flags []string
	var mark string
	for n, step := range steps {
		head, body, _ := strings.Cut(strings.NewReplacer("{db}", d.name, "{mark}", mark).Replace(strings.TrimSpace(step)), "\n")
		words := strings.Fields(head)
		func() {
			defer func() {
				if d.t.Failed() {
					d.t.Logf("in step %d: %s", n+1, head)
				}
			}()
			switch words[0] {
			case "sql":
				if d.server.Kind.IsPostgres() {
					d.awaitIdleSlots()
				}
				d.exec(body)
			case "admin":
				must(d.t, d.server.Exec("", body))
			case "mark":
				mark = d.position()
			case "purge":
				d.purgeLogs()
			case "flags":
				flags = words[1:]
			case "expect":
				d.catchUp(flags...).expect(body)
			case "stop":
				d.catchUp(flags...).fails(1, words[1:]...)
			default:
				d.t.Fatal("unknown step")
			}
		}()
	}
}
