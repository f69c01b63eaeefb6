package format

import (
	"fmt"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/choice"
)

// Name is a format as users name it.
type Name string

// The built-in formats.
const (
	Flat     Name = "flat"
	Debezium Name = "debezium"
	Canal    Name = "canal"
	Avro     Name = "avro"
	Protobuf Name = "protobuf"
	CSV      Name = "csv"
	Parquet  Name = "parquet"
)

// IsFlatRecord reports whether the format is an encoding of the flat record, and not another tool's own.
func (n Name) IsFlatRecord() bool { return n != Debezium && n != Canal }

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

// Emits reports whether a table's t record is written in another tool's format, which calls it event.
// It fails if the user has yet to choose.
func (t Truncates) Emits(table *change.Table, format, event string) (bool, error) {
	switch {
	case t == SkipTruncates:
		return false, nil
	case IsShard(table):
		return false, fmt.Errorf("the rows of %s are void from here, but readers of %s would take a "+
			"%s for all shards of %s; choose --truncates skip to leave those rows, or use another format",
			table, format, event, DestinationName(table))
	case t != EmitTruncates:
		return false, fmt.Errorf("the rows of %s are void from here, and many readers of %s "+
			"fail on the %s that says so; choose --truncates emit or --truncates skip", table, format, event)
	}
	return true, nil
}
