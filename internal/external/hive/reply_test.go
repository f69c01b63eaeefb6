package hive

import (
	"bytes"
	"io"
	"strings"
	"testing"
)

const replyHeader = "\x80\x01\x00\x02\x00\x00\x00\x0dget_table_req\x00\x00\x00\x01"

func readReply(t *testing.T, reply io.Reader) (isTable bool, err error) {
	table, _, err := getTable(t.Context(), struct {
		io.Reader
		io.Writer
	}{reply, io.Discard}, "d", "t")
	return table != nil, err
}

func TestAReplyPastTheLimitsIsRefused(t *testing.T) {
	for name, body := range map[string]string{
		"deep structs": strings.Repeat("\x0c\x00\x00", 1e6),
		"deep lists":   "\x0f\x00\x00" + strings.Repeat("\x0f\x00\x00\x00\x01", 1e6),
		"long string":  "\x0b\x00\x00\x7f\xff\xff\xff",
		"long list":    "\x0f\x00\x00\x0c\x00\xff\xff\xff",
		"large":        strings.Repeat("\x0b\x00\x09\x00\x10\x00\x00"+strings.Repeat("x", 1<<20), 17) + "\x0c\x00\x02\x00\x00",
		"no table":     "\x00",
	} {
		if _, err := readReply(t, strings.NewReader(replyHeader+body)); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func FuzzReply(f *testing.F) {
	f.Add([]byte(replyHeader + "\x0c\x00\x00\x0c\x00\x01\x0c\x00\x07\x0f\x00\x01\x0c\x00\x00\x00\x01\x0b\x00\x02\x00\x00\x00\x0cdecimal(4,2)\x00\x00\x00\x00\x00"))
	f.Add([]byte(replyHeader + "\x0c\x00\x02\x00\x00"))
	f.Fuzz(func(t *testing.T, reply []byte) {
		isTable, err := readReply(t, bytes.NewReader(reply))
		if isTable && (err != nil || !bytes.Contains(reply, []byte("get_table"))) {
			t.Fatalf("a table from what is no reply: %v", err)
		}
	})
}
