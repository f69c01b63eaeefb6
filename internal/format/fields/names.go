package fields

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/plainrow/plainrow/change"
)

var escapeLike = regexp.MustCompile(`^_x[0-9A-F]{4}`)

// Identifier maps any name to one that Avro and Protobuf allow. A character that they forbid
// becomes _xHHHH_, as does an underscore that could be taken for the start of such an escape.
// So no two names meet, and none depends on the table's other columns.
func Identifier(name string) string {
	if name == "" {
		return "_x0000"
	}
	var out strings.Builder
	for i, r := range name {
		isLetter := r|0x20 >= 'a' && r|0x20 <= 'z'
		if isLetter || r >= '0' && r <= '9' && i > 0 || r == '_' && !escapeLike.MatchString(name[i:]) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "_x%04X_", r)
		}
	}
	return out.String()
}

// OldSchemaName is that of the Avro record or Protobuf message of an old row, in the namespace of its layout.
const OldSchemaName = "Before"

// SchemaName returns the namespace and the name of a layout's Avro record or Protobuf message.
func (l *Layout) SchemaName() (namespace, name string) {
	name = "Row"
	if l.IsKey {
		name = "Key"
	}
	destination := l.Table.Destination()
	return "plainrow." + Identifier(destination.Namespace) + "." + Identifier(destination.Name), name
}

// RequireTypes fails on a column whose events did not state its type.
func (l *Layout) RequireTypes(formatName string) error {
	for _, c := range l.Table.Columns {
		if c.Type.Form == change.Untyped {
			return fmt.Errorf("%s needs the type of column %s of %s; give it with --catalog or --types",
				formatName, c.Name, l.Table)
		}
	}
	return nil
}
