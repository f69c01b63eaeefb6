package readback

import (
	"bufio"
	"errors"
	"io"
	"strings"
)

func (r *Reader) readCSV(file io.Reader, visit func(*Record) error) error {
	rows := csvRows{Reader: bufio.NewReaderSize(file, 64<<10), guarded: !r.options.NoCSVGuard}
	header, err := rows.next()
	if err != nil {
		return atEnd(err)
	}
	places := map[string]int{}
	for i, name := range header {
		text, _ := spelling(name)
		places[text] = i
	}
	next := func() (lookup, error) {
		cells, err := rows.next()
		if err != nil {
			return nil, err
		}
		if len(cells) != len(header) {
			return nil, errForm
		}
		return func(name string) (any, bool) {
			if i, found := places[name]; found {
				return cells[i], true
			}
			return nil, false
		}, nil
	}
	return r.readFlat(next, r.plain, r.textStyle(), visit)
}

// csvRows reads RFC 4180, since encoding/csv can neither tell "" from nothing nor keep a CR inside quotes.
type csvRows struct {
	*bufio.Reader
	guarded bool
}

// next returns a string for each cell, or nil for NULL.
func (c csvRows) next() (cells []any, err error) {
	line, err := c.readRow()
	if errors.Is(err, io.EOF) && line != "" {
		return nil, io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, err
	}
	line = strings.TrimSuffix(line[:len(line)-1], "\r") + ","
	start := 0
	quoted := false
	for i := range len(line) {
		switch {
		case line[i] == '"':
			quoted = !quoted
		case line[i] == ',' && !quoted:
			cells = append(cells, c.cell(line[start:i]))
			start = i + 1
		}
	}
	return cells, nil
}

// readRow reads up to the first line feed outside quotes.
func (c csvRows) readRow() (string, error) {
	var row strings.Builder
	quotes := 0
	for {
		line, err := c.ReadString('\n')
		row.WriteString(line)
		quotes += strings.Count(line, `"`)
		if err != nil || quotes%2 == 0 {
			return row.String(), err
		}
	}
}

func (c csvRows) cell(text string) any {
	if text == "" {
		return nil
	}
	if text[0] == '"' {
		text = strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
	}
	if c.guarded {
		return strings.TrimPrefix(text, "'")
	}
	return text
}
