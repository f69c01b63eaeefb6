package syntax

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// Meaning is a digest of parsed SQL, such as nodes, items and declarations. It stays the same when
// only spaces, comments or the letter case of keywords change. States hold it, so it must not change.
func Meaning(parts ...any) string {
	text, _ := json.Marshal(parts) // these types always can be
	return fmt.Sprintf("%.16x", sha256.Sum256(text))
}

// MarshalJSON leaves out where the node stands and how it was written.
func (n *Node) MarshalJSON() ([]byte, error) {
	var steps []any
	n.Walk(func(n *Node) { steps = append(steps, n.Kind, n.Name, n.Table, n.Type, len(n.Arguments)) })
	return json.Marshal(steps)
}

// MarshalJSON leaves out the line.
func (d Declaration) MarshalJSON() ([]byte, error) {
	return json.Marshal([]any{d.Name, d.Type, d.Metadata, d.Virtual, d.Value})
}
