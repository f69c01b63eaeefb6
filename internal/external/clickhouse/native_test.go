package clickhouse

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

func counted(text string) string { return string(binary.AppendUvarint(nil, uint64(len(text)))) + text }

// mixed has three rows of a String, a Nullable(String) and a UInt8.
var mixed = "\x03\x03" +
	counted("s") + counted("String") + counted("a\xff") + counted("") + counted("c") +
	counted("n") + counted("Nullable(String)") + "\x00\x01\x00" + counted("") + counted("x") + counted("y") +
	counted("u") + counted("UInt8") + "\x00\x01\xff"

// oneValue is a block with one row of one String.
func oneValue(text string) string {
	return "\x01\x01" + counted("s") + counted("String") + counted(text)
}

// spellBlocks returns a line for each row.
func spellBlocks(data string) (string, error) {
	blocks := blockReader{in: bufio.NewReader(strings.NewReader(data))}
	var spelled strings.Builder
	for {
		if err := blocks.next(); err != nil {
			return spelled.String(), err
		}
		for i := range blocks.rows {
			for _, value := range blocks.appendRow(nil, i) {
				if value == nil {
					spelled.WriteString("NULL ")
				} else {
					fmt.Fprintf(&spelled, "%q ", value)
				}
			}
			spelled.WriteByte('\n')
		}
	}
}

func TestBlocks(t *testing.T) {
	const rows = `"a\xff" "" "0" ` + "\n" + `"" NULL "1" ` + "\n" + `"c" "y" "255" ` + "\n"
	long := strings.Repeat("x", 3<<20)
	for data, want := range map[string]string{
		"":                         "",
		mixed + "\x00\x00" + mixed: rows + rows,
		oneValue(""):               `"" ` + "\n",
		oneValue(long):             `"` + long + `" ` + "\n",
		"\x01\x00\x01s\x06String":  "",
	} {
		if got, err := spellBlocks(data); got != want || !errors.Is(err, io.EOF) {
			t.Errorf("%.100q gives %.100q, %v", data, got, err)
		}
	}
}

func TestABlockThatIsCutGivesNoRow(t *testing.T) {
	for length := 1; length < len(mixed); length++ {
		if got, err := spellBlocks(mixed[:length]); got != "" || !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%d bytes give %q, %v", length, got, err)
		}
	}
}

func TestBlocksThatAreRefused(t *testing.T) {
	for data, want := range map[string]string{
		"\x01\x01\x01n\x05Int8 \x00":   `column "n" has the type "Int8 "`,
		mixed + oneValue("a"):          "not in the Native format",
		"\x00\x01":                     "not in the Native format",
		"\xff\xff\xff\x07\x01":         "not in the Native format",
		"\x01\xff\xff\xff\xff\xff\x01": "not in the Native format",
	} {
		if _, err := spellBlocks(data); !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", data, err)
		}
	}
}

func FuzzBlocks(f *testing.F) {
	f.Add(mixed + mixed)
	f.Add(oneValue("a") + "\r\n__exception__\r\nCode: 1. DB::Exception: x (X) (version 1)")
	f.Fuzz(func(t *testing.T, data string) {
		spelled, _ := spellBlocks(data)
		if rows := strings.Count(spelled, "\n"); rows > len(data) {
			t.Fatalf("%d bytes give %d rows", len(data), rows)
		}
		if exception := parseException([]byte(data)); exception != nil && strings.ContainsAny(exception.Message, "\r\n\x1b") {
			t.Fatalf("the message is %q", exception.Message)
		}
	})
}
