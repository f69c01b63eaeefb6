package lake

import (
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/format/compression"
	"github.com/plainrow/plainrow/internal/format/parquet"
	"github.com/plainrow/plainrow/internal/format/parquetfile"
	"github.com/plainrow/plainrow/internal/sink"
)

func parquetFormat(s *spec.Spec) sink.Format {
	encoding := parquet.Encoding{Style: s.Records.Style, Codec: parquetCodec(s.Records.Compression)}
	return sink.Format{
		HasHeader: true,
		Needs:     sink.Needs{FixedColumns: true},
		New:       s.EncodedAs(encoding),
		Finish:    parquet.Finish,
	}
}

func parquetCodec(codec compression.Codec) parquetfile.Codec {
	switch codec {
	case compression.None:
		return parquetfile.Uncompressed
	case compression.Gzip, compression.Deflate:
		return parquetfile.Gzip
	case compression.Snappy:
		return parquetfile.Snappy
	default:
		return parquetfile.Zstd
	}
}
