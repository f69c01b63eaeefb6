package oracle

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// name is a table's name.
type name struct{ owner, table string }

func (n name) String() string { return n.owner + "." + n.table }

func (n name) quoted() string { return wire.Identifier(n.owner) + "." + wire.Identifier(n.table) }

func (n name) pattern() pattern.Name { return pattern.Name{Owner: n.owner, Name: n.table} }

// asArgument is a pattern for a flag that matches this name alone.
func (n name) asArgument() string { return wire.Text(regexp.QuoteMeta(n.String())) }

func (n name) compare(other name) int {
	return cmp.Or(strings.Compare(n.owner, other.owner), strings.Compare(n.table, other.table))
}

func sortedNames[V any](m map[name]V) []name { return slices.SortedFunc(maps.Keys(m), name.compare) }

// MarshalText parts the two with the one sign that no name holds.
func (n name) MarshalText() ([]byte, error) { return []byte(n.owner + `"` + n.table), nil }

func (n *name) UnmarshalText(text []byte) error {
	n.owner, n.table, _ = strings.Cut(string(text), `"`)
	return nil
}

func (n name) columnless(database string) change.Table {
	return change.Table{System: "oracle", Database: database, Schema: n.owner, Name: n.table}
}
