// Package textfile reads the small files that people write.
package textfile

import (
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const largest = 1 << 20

// Decode gives UTF-8 for a stream that may begin with a byte order mark.
func Decode(input io.Reader) io.Reader {
	return transform.NewReader(input, unicode.BOMOverride(transform.Nop))
}

// Read returns a file's text as UTF-8. It refuses another encoding, in which names would silently match nothing.
func Read(path string) (string, error) {
	text, err := ReadSecret(path)
	if err == nil && !utf8.ValidString(text) {
		return "", fmt.Errorf("%s is not in UTF-8; save it so", path)
	}
	return text, err
}

// ReadSecret is Read for a password, which may be any bytes.
func ReadSecret(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }() // it was only read
	text, err := io.ReadAll(io.LimitReader(Decode(file), largest+1))
	if err == nil && len(text) > largest {
		err = fmt.Errorf("%s is larger than 1 MiB", path)
	}
	return string(text), err
}
