package testenv

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/pierrec/lz4/v4"
)

// ask returns the status, the code of the exception and the body, and whether the body was whole.
func ask(t *testing.T, c *ClickHouse, parameters string, body []byte, encoding string) (string, bool) {
	t.Helper()
	address := "http://" + c.Address + "/?user=plainrow&password=" + url.QueryEscape(Password) + "&" + parameters
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address, bytes.NewReader(body))
	must(t, err)
	request.Header.Set("Content-Encoding", encoding)
	response, err := c.client.Do(request)
	must(t, err)
	answer, err := io.ReadAll(response.Body)
	must(t, response.Body.Close())
	return response.Status[:4] + response.Header.Get("X-ClickHouse-Exception-Code") + " " + string(answer), err == nil
}

func packed(t *testing.T, text string) []byte {
	var frame bytes.Buffer
	writer := lz4.NewWriter(&frame)
	_, err := io.WriteString(writer, text)
	must(t, err)
	must(t, writer.Close())
	return frame.Bytes()
}

func TestTheFrontAnswersAsClickHouseDoes(t *testing.T) {
	c := StartClickHouse(t)
	d := c.NewDatabase(t)
	d.Query("CREATE TABLE t (`a SELECT b` UInt8) ENGINE = MergeTree ORDER BY ()")
	insert := "database=" + d.Name + "&query=" + url.QueryEscape("INSERT INTO t (`a SELECT b`) FORMAT RowBinary")
	for _, test := range []struct{ parameters, body, encoding, want string }{
		{"max_block_size=7", "SELECT getSetting('max_block_size')", "", "200  7\n"},
		{"", "SELECT getSetting('max_block_size') = 7", "", "200  0\n"},
		{"default_format=CSV&query=SELECT", "'a', 1", "lz4", "200  \"a\",1\n"},
		{insert, "\n\n;\xff", "lz4", "200  "},
		{"database=" + d.Name, "SELECT groupArray(*) FROM t", "", "200  [10,10,59,255]\n"},
		{"", "SELECT * FROM t", "", "404 60 Code: 60."},
		{"database=none", "SELECT 1", "", "404 81 Code: 81."},
		{"no_such_setting=1", "SELECT 1", "", "404 115 Code: 115."},
		{"", "SELECT 1; SELECT 2", "", "400 62 Code: 62."},
		{"", "SELECT toUInt8('\xff')", "", "400 6 Code: 6."},
		{"password=wrong", "SELECT 1", "", "403 516 Code: 516."},
	} {
		body := []byte(test.body)
		if test.encoding == "lz4" {
			body = packed(t, test.body)
		}
		if got, _ := ask(t, c, test.parameters, body, test.encoding); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s, %q: got %q, want %q", test.parameters, test.body, got, test.want)
		}
	}

	c.FailLate(t, "SELECT 5")
	got, isWhole := ask(t, c, "", []byte("SELECT 5"), "")
	if isWhole || !strings.HasPrefix(got, "200  5\n\r\n__exception__\r\n") {
		t.Errorf("a late failure came as %q", got)
	}
}

func TestTheFrontKeepsItsTablesThroughACrash(t *testing.T) {
	c := StartClickHouseWithTLS(t)
	d := c.NewDatabase(t)
	d.Query("CREATE TABLE t (a UInt8) ENGINE = MergeTree ORDER BY a")
	d.Query("CREATE VIEW v AS SELECT a FROM t")
	d.Query("INSERT INTO t VALUES (1), (2)")
	c.Kill()
	must(t, c.Restart())
	if got := d.Query("SELECT a FROM v ORDER BY a"); !slices.Equal(got, []string{"1", "2"}) {
		t.Errorf("got %q", got)
	}
}
