package readback

import (
	"errors"
	"io"
)

// ParquetFile gives the records of a Parquet file.
type ParquetFile interface {
	// Types names the type of each field.
	Types() map[string]string
	// Next returns a record that is valid until the next call, or io.EOF. A decimal is a *big.Rat, a date or
	// a timestamp a time.Time, a list an []any and a map a map[string]any.
	Next() (map[string]any, error)
}

// OpenParquet is set by the package lake, so that only its users link a library for Parquet.
var OpenParquet func(file io.Reader, unfinished bool) (ParquetFile, error)

func (r *Reader) readParquet(file io.Reader, unfinished bool, visit func(*Record) error) error {
	if OpenParquet == nil {
		return errors.New(`this program is built without Parquet; add import _ "github.com/plainrow/plainrow/lake"`)
	}
	records, err := OpenParquet(file, unfinished)
	if err != nil {
		return err
	}
	r.fileTypes = records.Types()
	next := func() (lookup, error) {
		members, err := records.Next()
		return inMap(members), err
	}
	return r.readFlat(next, r.plain, r.binaryStyle(), visit)
}
