// Package lake adds Iceberg tables, S3 and Parquet to the outputs that a program may name in plainrow.Config.To.
// It has no API. Import it for its effect:
//
//	import _ "github.com/plainrow/plainrow/lake"
//
// Their libraries are large, so a program without this import does not link them.
package lake

import (
	"github.com/plainrow/plainrow/internal/engine"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/inspect/parquetread"
	"github.com/plainrow/plainrow/internal/inspect/readback"
	"github.com/plainrow/plainrow/internal/sink/bucket"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg"
)

func init() {
	readback.OpenParquet = parquetread.Open
	engine.IcebergTables = newIcebergTables
	spec.Lake = spec.LakeParts{
		Iceberg: iceberg.Parse,
		S3:      bucket.Parse,
		Parquet: parquetFormat,
	}
}
