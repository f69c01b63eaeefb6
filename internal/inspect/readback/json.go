package readback

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
)

// readLines returns io.ErrUnexpectedEOF for a last line that is cut short.
func (r *Reader) readLines(file io.Reader, visit func(*Record) error) error {
	lines := bufio.NewReaderSize(file, 64<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) && len(line) > 0 {
			return io.ErrUnexpectedEOF
		}
		if err != nil {
			return atEnd(err)
		}
		// A tab can only follow one of Debezium's keys.
		record, err := r.readJSON(line[bytes.IndexByte(line, '\t')+1:])
		if err != nil {
			return err
		}
		if record == nil {
			continue
		}
		if err := visit(record); err != nil {
			return err
		}
	}
}

func (r *Reader) readJSON(data []byte) (*Record, error) {
	if string(bytes.TrimSpace(data)) == "null" {
		return nil, nil
	}
	clear(r.members)
	if json.Unmarshal(data, &r.members) != nil {
		return nil, errForm
	}
	if len(r.members) == 2 && r.isEnvelope("schema", "payload") {
		payload := r.members["payload"]
		clear(r.members)
		if json.Unmarshal(payload, &r.members) != nil || r.members == nil {
			r.members = map[string]json.RawMessage{}
			return nil, errForm
		}
	}
	if r.isEnvelope("before", "after", "source", "op", "ts_us") {
		return r.readDebezium()
	}
	if r.isEnvelope("data", "old", "isDdl", "mysqlType", "sqlType", "pkNames") {
		return r.readCanal()
	}
	return r.flat(func(name string) (any, bool) {
		if value, found := r.members[name]; found {
			return value, true
		}
		return nil, false
	}, r.plain, r.textStyle())
}

// isEnvelope reports whether the record has all these members, and the table lacks one of them.
func (r *Reader) isEnvelope(members ...string) bool {
	return !slices.ContainsFunc(members, func(name string) bool { return r.members[name] == nil }) &&
		slices.ContainsFunc(members, func(name string) bool { return !slices.Contains(r.plain.columns, name) })
}
