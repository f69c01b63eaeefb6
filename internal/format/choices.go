package format

import "github.com/plainrow/plainrow/internal/base/choice"

// Name is a format as users name it.
type Name string

// The built-in formats.
const (
	Flat     Name = "flat"
	Debezium Name = "debezium"
	Avro     Name = "avro"
	Protobuf Name = "protobuf"
	CSV      Name = "csv"
	Parquet  Name = "parquet"
)

// Truncates is what to do with a t record whose readers may not understand it.
type Truncates string

// The choices of --truncates.
const (
	StopTruncates Truncates = "stop"
	EmitTruncates Truncates = "emit"
	SkipTruncates Truncates = "skip"
)

// TruncatePolicies are the choices of --truncates.
var TruncatePolicies = choice.Set[Truncates]{StopTruncates, EmitTruncates, SkipTruncates}
