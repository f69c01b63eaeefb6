package test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// lake is a folder or a catalog of Iceberg tables, as a tableDestination. Only other people's libraries read it.
type lake struct {
	t         *testing.T
	namespace string
	// cache stands for the user's cache directory.
	cache string
	// lookups is about how many rows of each table a comparison also looks for by their values.
	lookups int

	// A lake has either a folder or a store.
	folder string
	store  *lakeStore
}

// lakePlace makes an empty lake.
type lakePlace func(t *testing.T) *lake

func newLake(t *testing.T) *lake {
	for _, reader := range lakeReaders {
		reader.require(t)
	}
	return &lake{t: t, cache: t.TempDir(), lookups: 1}
}

func inFolder(t *testing.T) *lake {
	l := newLake(t)
	l.folder = t.TempDir()
	return l
}

func eachLakePlace(t *testing.T, test func(*testing.T, lakePlace)) {
	t.Run("folder", func(t *testing.T) { test(t, inFolder) })
	t.Run("catalog", func(t *testing.T) { test(t, inSharedCatalog) })
}

// lakeMirror is a source, and a lake that must hold the same tables.
type lakeMirror struct {
	*follower
	*lake
	t *testing.T
}

func newLakeMirror(source *database, place lakePlace) lakeMirror {
	l := place(source.t)
	l.namespace = namespaceOf(source)
	return lakeMirror{newFollower(source, l), l, source.t}
}

func (*lake) family() string { return "iceberg" }

func (l *lake) place() string { return l.namespace }

func (l *lake) address() string {
	if l.store != nil {
		return "iceberg=" + l.store.url
	}
	return "iceberg=" + l.folder
}

func (l *lake) environment() []string {
	variables := []string{"XDG_CACHE_HOME=" + l.cache}
	if l.store != nil {
		variables = append(variables, l.store.environment...)
	}
	return variables
}

func (l *lake) try(reader *lakeReader, request lakeRequest) (lakeAnswer, error) {
	request.Folder, request.Namespace = l.folder, l.namespace
	if l.store != nil {
		request.Catalog = l.store.settings
	}
	return reader.ask(request)
}

func (l *lake) ask(reader *lakeReader, request lakeRequest) lakeAnswer {
	l.t.Helper()
	answer, err := l.try(reader, request)
	must(l.t, err)
	return answer
}

func (l *lake) read(table string) lakeAnswer {
	l.t.Helper()
	return l.ask(javaIceberg, lakeRequest{Action: "read", Table: table})
}

func (l *lake) describe(table string) lakeAnswer {
	l.t.Helper()
	return l.ask(javaIceberg, lakeRequest{Action: "describe", Table: table})
}

func (l *lake) tableNames() (names []string) {
	if l.store != nil {
		return l.ask(javaIceberg, lakeRequest{Action: "list"}).Tables
	}
	for _, hint := range glob(l.t, l.folder, l.namespace, "*", "metadata", "version-hint.text") {
		names = append(names, filepath.Base(filepath.Dir(filepath.Dir(hint))))
	}
	return names
}

// eachReader also stands for "no equality deletes": PyIceberg refuses a table that has any.
func (l *lake) eachReader(needed []string, judge func(name string, tables tableSet)) {
	names := l.tableNames()
	if len(needed) > 0 {
		names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(needed, name) })
	}
	for _, reader := range lakeReaders {
		content := lakeContent{}
		for _, name := range names {
			content[name] = l.ask(reader, lakeRequest{Action: "read", Table: name, Lookups: l.lookups})
		}
		judge(reader.name, content)
	}
}

// lakeContent is what one reader has made of each table.
type lakeContent map[string]lakeAnswer

func (c lakeContent) tables() map[string]servedTable {
	tables := map[string]servedTable{}
	for name, answer := range c {
		table := servedTable{name: name}
		for _, column := range answer.Columns {
			table.columns = append(table.columns, servedColumn{name: column.Name, declaration: column.Type})
		}
		tables[name] = table
	}
	return tables
}

func (c lakeContent) read(table servedTable) ([]textRow, error) {
	answer := c[table.name]
	if len(answer.Lost) > 0 {
		return nil, fmt.Errorf("a filtered scan of %s gives %.1000s", table.name, answer.Lost[0])
	}
	return answer.textRows(), nil
}

// exec is another program. Each line is an action of Serve.java, a table, and perhaps the name of a column or a tag.
func (l *lake) exec(statements string) {
	l.t.Helper()
	for line := range strings.Lines(statements) {
		words := append(strings.Fields(line), "")
		l.ask(javaIceberg, lakeRequest{Action: words[0], Table: words[1], Name: words[2]})
	}
}

func (l *lake) lines(query string) (lines []string) {
	l.t.Helper()
	for _, row := range l.ask(pyIceberg, lakeRequest{Action: "query", Query: query, Tables: l.tableNames()}).Rows {
		var cells []string
		for _, cell := range row {
			if cell == nil {
				cell = "NULL"
			}
			cells = append(cells, fmt.Sprint(cell))
		}
		lines = append(lines, strings.Join(cells, " | "))
	}
	return lines
}

func (l *lake) hasValue(table, column string) bool {
	return slices.ContainsFunc(l.read(table).textRows(), func(row textRow) bool { return row[column] != "" })
}

// loseIndex is for the time between two runs.
func (l *lake) loseIndex() {
	l.t.Helper()
	index := l.cache
	if l.store == nil {
		index = filepath.Join(l.folder, ".plainrow", "index")
	}
	if files, _ := folderSize(l.t, index); files == 0 {
		l.t.Fatalf("there is no index in %s", index)
	}
	must(l.t, os.RemoveAll(index))
}

func folderSize(t *testing.T, folder string) (files int, bytes int64) {
	t.Helper()
	must(t, filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		files++
		bytes += info.Size()
		return nil
	}))
	return files, bytes
}
