// Package compression compresses a complete file of records.
//
// It is done once the file is complete, since the few records that arrive together would compress badly.
package compression

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/plainrow/plainrow/internal/base/choice"
	"github.com/plainrow/plainrow/internal/format"
)

// Codec is a choice of --compression. It is empty if the user has made none.
type Codec string

// The codecs. Gzip and Deflate are one method, and each format takes both names for the form that it has.
const (
	None    Codec = "none"
	Gzip    Codec = "gzip"
	Deflate Codec = "deflate"
	Snappy  Codec = "snappy"
	Zstd    Codec = "zstd"
)

// Codecs are the choices of --compression.
var Codecs = choice.Set[Codec]{None, Gzip, Deflate, Snappy, Zstd}

// Method is a way to compress a file. Its zero value leaves the file as it is.
type Method struct {
	// Name is stored with an unfinished file, so its meaning must never change.
	Name string
	// Suffix follows the format's extension.
	Suffix string
}

// Choose returns the method for a format that does not compress by itself.
func Choose(name format.Name, codec Codec) (Method, error) {
	if codec == Deflate {
		codec = Gzip
	}
	switch {
	case cmp.Or(codec, None) == None:
		return Method{}, nil
	case name == format.Avro && codec == Gzip:
		return Method{Name: "avro-deflate"}, nil
	case name == format.Avro:
		return Method{Name: "avro-" + string(codec)}, nil
	case codec == Gzip:
		return Method{"gzip", ".gz"}, nil
	case codec == Zstd:
		return Method{"zstd", ".zst"}, nil
	}
	return Method{}, fmt.Errorf("--compression %s is only for avro and parquet; use gzip or zstd", codec)
}

// Named returns what compresses by the Method of that name, or nil.
func Named(name string) func(to io.Writer, from io.Reader) error {
	switch name {
	case "gzip":
		return gzipFile
	case "zstd":
		return zstdFile
	case "avro-deflate":
		return avroCodec{"deflate", appendDeflate}.compress
	case "avro-snappy":
		return avroCodec{"snappy", appendSnappy}.compress
	case "avro-zstd":
		return avroCodec{"zstandard", appendZstd}.compress
	}
	return nil
}

// A compressor takes megabytes to set up, which thousands of small files must not each pay.
var gzipWriters, zstdWriters, deflateWriters sync.Pool

func gzipFile(to io.Writer, from io.Reader) error {
	writer, reused := gzipWriters.Get().(*gzip.Writer)
	if !reused {
		writer = gzip.NewWriter(nil)
	}
	defer gzipWriters.Put(writer)
	writer.Reset(to)
	_, err := io.Copy(writer, from)
	return errors.Join(err, writer.Close())
}

func zstdFile(to io.Writer, from io.Reader) error {
	writer := takeZstd()
	defer zstdWriters.Put(writer)
	writer.Reset(to)
	_, err := io.Copy(writer, from)
	return errors.Join(err, writer.Close())
}

func takeZstd() *zstd.Encoder {
	if writer, reused := zstdWriters.Get().(*zstd.Encoder); reused {
		return writer
	}
	writer, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2<<20)) // these are valid
	return writer
}
