// Package consumerddl writes the statements with which Flink and Hive read an output.
package consumerddl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/format/record"
)

// Output is how and where records are written.
type Output struct {
	Format format.Name
	jsonvalue.Style
	IncludeSchema bool
	// Kafka is nil for a directory.
	Kafka *kafka.Address
}

// Table is one table of an Output.
type Table struct {
	*change.Table
	// Layout is nil in the formats of Debezium and Canal.
	Layout *fields.Layout
	// Avro is set in that format.
	Avro *record.Schema
	// Place is its topic or its folder.
	Place string
	// As is the name that the statements give it.
	As string
}

// String is the name that the output has for the table.
func (t Table) String() string { return format.DestinationName(t.Table) }

// Name gives each table its bare name, unless that is not enough to tell it from another in any letter case.
func Name(tables []Table) {
	uses := map[string]int{}
	for _, t := range tables {
		uses[strings.ToLower(t.Destination().Name)]++
	}
	for i, t := range tables {
		destination := t.Destination()
		tables[i].As = destination.Name
		if uses[strings.ToLower(destination.Name)] > 1 {
			tables[i].As = destination.Namespace + "_" + destination.Name
		}
	}
}

// field returns the name of a metadata field, which is empty if the records lack it.
func (t Table) field(role string) string {
	if i := slices.IndexFunc(t.Layout.Metadata, func(f fields.Field) bool { return f.Role == role }); i >= 0 {
		return t.Layout.Metadata[i].Name
	}
	return ""
}

func (t Table) requireOrder() error {
	if t.field("op") == "" || t.field("source_seq") == "" {
		return fmt.Errorf("the rows of %s cannot be told from records without op and source_seq; "+
			"add both to --meta", t.Table)
	}
	return nil
}
