package files

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"

	"github.com/plainrow/plainrow/change"
)

const (
	// PartPrefix begins the name of each visible file.
	PartPrefix = "part-"
	// longestFolder leaves room for a hash within the 255 bytes of common file systems.
	longestFolder = 200
)

// FolderOf is the FolderName of a table's destination.
func FolderOf(table *change.Table) string {
	destination := table.Destination()
	return FolderName(destination.Namespace, destination.Name)
}

// FolderName gives each table its own folder. All but letters, digits, _, - and $
// is percent-encoded, so no name can climb out, hide, or be taken for another.
func FolderName(namespace, table string) string {
	name := escape(namespace) + "." + escape(table)
	if len(name) <= longestFolder {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s.%x", strings.ToValidUTF8(name[:longestFolder], ""), sum[:12])
}

func escape(name string) string {
	if name == "" {
		return "%00"
	}
	var out strings.Builder
	for _, r := range name {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-$", r) {
			out.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	return out.String()
}
