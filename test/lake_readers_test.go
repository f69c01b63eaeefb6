package test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

// lakeReader is another project's library, in one process that serves all tests: see the folder iceberg.
type lakeReader struct {
	name    string
	command func(port string) (*exec.Cmd, error)

	once    sync.Once
	address string
	daemon  *testenv.Daemon
	err     error
}

var (
	pyIceberg   = &lakeReader{name: "PyIceberg", command: pyIcebergCommand}
	javaIceberg = &lakeReader{name: "Java", command: javaIcebergCommand}
	lakeReaders = []*lakeReader{javaIceberg, pyIceberg}
)

func pyIcebergCommand(port string) (*exec.Cmd, error) {
	python, err := testenv.PyIceberg()
	return exec.Command(python, "-B", "iceberg/serve.py", port), err
}

func javaIcebergCommand(port string) (*exec.Cmd, error) {
	jars, err := testenv.Jars("iceberg/pom.xml")
	return exec.Command("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dsun.net.httpserver.nodelay=true",
		"-cp", jars, "iceberg/Serve.java", port), err
}

func (r *lakeReader) start() (err error) {
	if r.address, err = testenv.FreeAddress(); err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(r.address)
	command, err := r.command(port)
	if err != nil {
		return err
	}
	// Each request has its own keys and endpoint.
	command.Env = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true", "NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1")
	folder, err := os.MkdirTemp(testFolder, r.name)
	if err != nil {
		return err
	}
	r.daemon, err = testenv.StartDaemon(command, folder, func() bool {
		conn, err := net.Dial("tcp", r.address)
		return err == nil && conn.Close() == nil
	})
	return err
}

func (r *lakeReader) require(t *testing.T) {
	t.Helper()
	testenv.SkipIfShort(t)
	r.once.Do(func() { r.err = r.start() })
	must(t, r.err)
}

func endLakeReaders() {
	for _, reader := range lakeReaders {
		reader.daemon.End(os.Kill)
	}
}

// lakeRequest names a table in a folder, or in a catalog with these settings.
type lakeRequest struct {
	Action    string            `json:"action"`
	Folder    string            `json:"folder,omitempty"`
	Catalog   map[string]string `json:"catalog,omitempty"`
	Namespace string            `json:"namespace"`
	Table     string            `json:"table,omitempty"`
	Snapshot  int64             `json:"snapshot,omitempty"`
	// Lookups is about how many rows a read also looks for by their values.
	Lookups int `json:"lookups,omitempty"`
	// Name is that of a column or a tag.
	Name   string   `json:"name,omitempty"`
	Query  string   `json:"query,omitempty"`
	Tables []string `json:"tables,omitempty"`
}

// lakeAnswer has the members that suit its request.
type lakeAnswer struct {
	Error  string
	Tables []string

	Columns []lakeField
	// Rows has texts, lists of texts, and nil.
	Rows [][]any
	// Lost tells of the lookups that did not find their rows.
	Lost []string

	Snapshots []struct {
		ID        int64
		Operation string
	}
	Files        []lakeFile
	Manifests    int
	Partitioning []string
}

type lakeField struct {
	ID                  int
	Name, Type, Comment string
}

type lakeFile struct{ Content, Path, Partition string }

func (r *lakeReader) ask(request lakeRequest) (answer lakeAnswer, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	client := http.Client{Timeout: 5 * time.Minute}
	response, err := client.Post("http://"+r.address, "application/json", bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	if err := errors.Join(json.NewDecoder(response.Body).Decode(&answer), response.Body.Close()); err != nil {
		return answer, err
	}
	if answer.Error != "" {
		return answer, fmt.Errorf("%s cannot %s %s: %.3000s", r.name, request.Action, request.Table, answer.Error)
	}
	return answer, nil
}

func (a lakeAnswer) textRows() (rows []textRow) {
	for _, values := range a.Rows {
		row := textRow{}
		for i, column := range a.Columns {
			if values[i] != nil {
				row[column.Name] = lakeText(column.Type, values[i])
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// lakeText spells floats in one way for all readers, and lists in JSON.
func lakeText(icebergType string, value any) string {
	if items, isList := value.([]any); isList {
		return lakeList(strings.TrimSuffix(strings.TrimPrefix(icebergType, "list<"), ">"), items)
	}
	text := value.(string)
	bits, isFloat := map[string]int{"float": 32, "double": 64}[icebergType]
	if number, err := strconv.ParseFloat(text, 64); isFloat && err == nil {
		return strconv.FormatFloat(number, 'g', -1, bits)
	}
	return text
}

func lakeList(itemType string, items []any) string {
	texts := make([]string, len(items))
	for i, item := range items {
		if item == nil {
			texts[i] = "null"
			continue
		}
		texts[i] = lakeText(itemType, item)
		if itemType == "string" || itemType == "binary" || !json.Valid([]byte(texts[i])) {
			quoted, _ := json.Marshal(texts[i])
			texts[i] = string(quoted)
		}
	}
	return "[" + strings.Join(texts, ",") + "]"
}
