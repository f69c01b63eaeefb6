package iceberg

import (
	"context"
	"errors"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/datafile"
)

// A key log lists the index keys of deleted rows. Each entry is a reach, and then the key.
type reach byte

const (
	// oneRow is any one live row with the key.
	oneRow reach = iota
	// allRows is those whose keys begin with it.
	allRows
)

// mostInlineKeys stay in the ledger. More go into a file beside the table's, which no snapshot has.
const mostInlineKeys = 1000

var keyLogFields = []datafile.Field{{ID: 1, Name: "entry", Type: change.Type{Kind: change.Binary}}}

// keyLog writes a key log. Its zero value is empty.
type keyLog struct {
	inline [][]byte
	writer *datafile.Writer
	row    [1]change.Value
}

// storedKeys is a finished key log. The file follows the inline entries.
type storedKeys struct {
	Inline [][]byte      `json:"inline,omitempty"`
	File   *catalog.File `json:"file,omitempty"`
}

func (l *keyLog) add(remote *catalog.Table, key []byte, r reach) (err error) {
	if len(l.inline) < mostInlineKeys {
		l.inline = append(l.inline, append([]byte{byte(r)}, key...))
		return nil
	}
	if l.writer == nil {
		if l.writer, err = datafile.Create(remote, keyLogFields, catalog.Partition{}); err != nil {
			return err
		}
	}
	entry := &l.row[0]
	entry.Bytes = append(append(entry.Bytes[:0], byte(r)), key...)
	return l.writer.Write(nil, l.row[:])
}

// rest lets go of most memory.
func (l *keyLog) rest() error {
	if l.writer == nil {
		return nil
	}
	return l.writer.Flush()
}

func (l *keyLog) finish(ctx context.Context) (storedKeys, error) {
	if l.writer == nil {
		return storedKeys{Inline: l.inline}, nil
	}
	file, err := l.writer.Finish(ctx)
	file.Columns, file.RowGroups = nil, nil
	return storedKeys{Inline: l.inline, File: &file}, err
}

func (l *keyLog) abort() {
	if l.writer != nil {
		l.writer.Abort()
	}
	*l = keyLog{}
}

// each lends every key in turn.
func (s storedKeys) each(ctx context.Context, remote *catalog.Table, visit func([]byte, reach) error) error {
	take := func(entry []byte) error {
		if len(entry) == 0 {
			return errors.New("a list of deleted keys is damaged")
		}
		return visit(entry[1:], reach(entry[0]))
	}
	for _, entry := range s.Inline {
		if err := take(entry); err != nil {
			return err
		}
	}
	if s.File == nil {
		return nil
	}
	reader, err := datafile.Open(ctx, remote, *s.File, keyLogFields)
	if err != nil {
		return err
	}
	defer reader.Close()
	row := make([]change.Value, 1)
	for position := range s.File.Rows {
		if err := reader.Read(position, nil, row); err != nil {
			return err
		}
		if err := take(row[0].Bytes); err != nil {
			return err
		}
	}
	return nil
}
