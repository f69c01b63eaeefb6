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
	places := map[string]int{}
	for i, name := range header {
		text, _ := spelling(name)
		places[text] = i
	}
	for err == nil {
		var cells []any
		var record *Record
		if cells, err = rows.next(); err == nil && len(cells) != len(header) {
			err = errForm
		}
		if err == nil {
			record, err = r.flat(func(name string) (any, bool) {
				if i, found := places[name]; found {
					return cells[i], true
				}
				return nil, false
			}, r.plain, r.textStyle())
		}
		if err == nil {
			err = visit(record)
		}
	}
	return atEnd(err)
}

// atEnd takes the end of a file between two records as success.
func atEnd(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// csvRows reads RFC 4180, since encoding/csv can neither tell "" from nothing nor keep a CR inside quotes.
type csvRows struct {
	*bufio.Reader
	guarded bool
}

// next returns a string for each cell, or nil for NULL.
func (c csvRows) next() (cells []any, err error) {
	line, err := c.ReadString('\n')
	if quotes := strings.Count(line, `"`); quotes%2 == 1 {
		var all strings.Builder
		for all.WriteString(line); quotes%2 == 1 && err == nil; quotes += strings.Count(line, `"`) {
			line, err = c.ReadString('\n')
			all.WriteString(line)
		}
		line = all.String()
	}
	if errors.Is(err, io.EOF) && line != "" {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, err
	}
	line = strings.TrimSuffix(line[:len(line)-1], "\r") + ","
	for start, quoted, i := 0, false, 0; i < len(line); i++ {
		if quoted = quoted != (line[i] == '"'); line[i] == ',' && !quoted {
			cells, start = append(cells, c.cell(line[start:i])), i+1
		}
	}
	return cells, nil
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
