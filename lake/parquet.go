package lake

import (
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/format/parquet"
	"github.com/plainrow/plainrow/internal/sink"
)

func parquetFormat(s *spec.Spec) sink.Format {
	encoding := parquet.Encoding{Style: s.Records.Style}
	return sink.Format{
		HasHeader: true,
		Needs:     sink.Needs{FixedColumns: true},
		New:       s.EncodedAs(encoding),
		Finish:    parquet.Finish,
	}
}
