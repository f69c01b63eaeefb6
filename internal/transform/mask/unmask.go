package mask

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/plainrow/plainrow/internal/base/rawjson"
)

const longestLine = 1 << 30

// Unmask copies lines of JSON, CSV or bare tokens with each encrypted value in the clear.
// cell spells a text as a cell of CSV.
func (k *Keys) Unmask(output io.Writer, input io.Reader, cell func(dst, text []byte) []byte) error {
	lines := bufio.NewScanner(input)
	lines.Buffer(nil, longestLine)
	lines.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		if n := bytes.IndexByte(data, '\n') + 1; n > 0 {
			return n, data[:n], nil
		} else if atEnd && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	var out []byte
	for number := 1; lines.Scan(); number++ {
		var err error
		if out, err = k.appendUnmasked(out[:0], lines.Bytes(), cell); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		if _, err := output.Write(out); err != nil {
			return err
		}
	}
	return lines.Err()
}

// appendUnmasked learns from the quotes around a token how its text must be escaped.
func (k *Keys) appendUnmasked(dst, line []byte, cell func(dst, text []byte) []byte) ([]byte, error) {
	copied := 0
	for _, at := range encryptedToken.FindAllIndex(line, -1) {
		token, after := line[at[0]:at[1]], line[at[1]:]
		plain, err := k.Decrypt(token)
		if err != nil {
			return nil, err
		}
		quote := after[:len(after)-len(bytes.TrimLeft(after, `\`))]
		inCSV := bytes.HasPrefix(after[len(quote):], []byte(`""`)) && bytes.HasSuffix(line[:at[0]], []byte(`""`))
		quote = after[:min(len(after), len(quote)+1)]
		if inCSV {
			quote = after[:len(quote)+1]
		}
		switch {
		case bytes.HasSuffix(quote, []byte(`"`)) && bytes.HasSuffix(line[copied:at[0]], quote):
			plain = asJSON(plain, token[tokenHead-2], quote, inCSV)
			at[0], at[1] = at[0]-len(quote), at[1]+len(quote)
		case len(bytes.TrimSpace(line)) > len(token):
			plain = cell(nil, plain)
		}
		dst = append(dst, line[copied:at[0]]...)
		dst = append(dst, plain...)
		copied = at[1]
	}
	return append(dst, line[copied:]...), nil
}

func asJSON(plain []byte, holds byte, quote []byte, inCSV bool) []byte {
	if holds != holdsJSON {
		plain = rawjson.AppendString(nil, plain)
	}
	// Each string around the document has doubled the backslashes before the quote, and added one.
	for n := bytes.Count(quote, []byte(`\`)); n > 0 && n < 1<<(mostQuoting+2); n /= 2 {
		plain = rawjson.AppendString(nil, plain)
		plain = plain[1 : len(plain)-1]
	}
	if inCSV {
		return bytes.ReplaceAll(plain, []byte(`"`), []byte(`""`))
	}
	return plain
}
