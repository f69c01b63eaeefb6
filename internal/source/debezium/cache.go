package debezium

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"

	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// The cache is emptied when it holds about cacheBytes. A layout's share includes what the pipeline keeps for it.
const (
	cacheBytes  = 64 << 20
	layoutBytes = 8 << 10
	columnBytes = 512
	nodeBytes   = 256
)

// schema is parsed once for each distinct text.
type schema struct {
	text []byte
	id   uint64
	row  *kafkaconnect.Node
}

var noSchema schema

// cache holds the schemas and layouts that all workers share. Its mutex is held only to look up or to add.
type cache struct {
	mutex   sync.Mutex
	schemas map[string]*schema
	layouts map[string]*layout
	bytes   int
	lastID  uint64
}

func (c *cache) makeRoom(bytes int) {
	if c.schemas == nil || c.bytes+bytes > cacheBytes {
		c.schemas, c.layouts, c.bytes = map[string]*schema{}, map[string]*layout{}, 0
	}
	c.bytes += bytes
}

func (c *cache) schema(text []byte) *schema {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.schemas[string(text)]
}

// addSchema returns the schema of another worker, if that was faster.
func (c *cache) addSchema(text []byte, row *kafkaconnect.Node) *schema {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if found := c.schemas[string(text)]; found != nil {
		return found
	}
	c.makeRoom(2*len(text) + nodeBytes*countNodes(row))
	c.lastID++
	added := &schema{text: bytes.Clone(text), id: c.lastID, row: row}
	c.schemas[string(text)] = added
	return added
}

func countNodes(n *kafkaconnect.Node) int {
	if n == nil {
		return 0
	}
	count := 1 + countNodes(n.Items) + countNodes(n.Keys) + countNodes(n.Values)
	for i := range n.Fields {
		count += countNodes(&n.Fields[i])
	}
	return count
}

func (c *cache) layout(key []byte) *layout {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.layouts[string(key)]
}

func (c *cache) addLayout(l *layout) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.makeRoom(layoutBytes + 4*len(l.key) + columnBytes*len(l.table.Columns))
	c.layouts[l.key] = l
}

func (v *converter) schemaOf(text []byte) (*schema, error) {
	if text == nil {
		return &noSchema, nil
	}
	if recent := v.schemas[0]; recent != nil && bytes.Equal(recent.text, text) {
		return recent, nil
	}
	found := v.cache.schema(text)
	if found == nil {
		row, err := parseRowSchema(text)
		if err != nil {
			return nil, err
		}
		found = v.cache.addSchema(text, row)
	}
	v.schemas = [2]*schema{found, v.schemas[0]}
	return found, nil
}

// parseRowSchema returns nil if an envelope's schema has no row.
func parseRowSchema(text []byte) (*kafkaconnect.Node, error) {
	if bytes.Count(text, []byte(",")) > mostSchemaCommas {
		return nil, errSchemaTooLarge
	}
	var envelope kafkaconnect.Node
	if err := json.Unmarshal(text, &envelope); err != nil {
		return nil, fmt.Errorf("the schema is not Kafka Connect's: %w", err)
	}
	for _, name := range []string{"after", "before"} {
		if row := envelope.Child(name); row != nil {
			return new(*row), nil // a copy lets go of the rest
		}
	}
	return nil, nil
}

func (v *converter) layoutOf(p place, members []rawjson.Member, isTruncate bool) (*layout, error) {
	s, err := v.schemaOf(v.value.schema)
	if err != nil {
		return nil, err
	}
	key := v.keyOfLayout(s, p, members, isTruncate)
	if v.layout != nil && v.layout.key == string(key) {
		return v.layout, nil
	}
	found := v.cache.layout(key)
	if found == nil {
		// A new layout may ask the catalog and claim a name. An earlier unit may have made it in the meantime.
		v.outcome.turn.wait()
		found = v.cache.layout(key)
	}
	if found == nil {
		found, err = v.newLayout(p, s.row, members, isTruncate)
		if err != nil {
			return nil, err
		}
		found.key = string(key)
		v.cache.addLayout(found)
	}
	v.layout = found
	return found, nil
}

// keyOfLayout spells all that a layout rests on. No JSON text holds a control character, so those part the pieces.
func (v *converter) keyOfLayout(s *schema, p place, members []rawjson.Member, isTruncate bool) []byte {
	key := binary.AppendUvarint(v.layoutKey[:0], s.id)
	for _, part := range [...][]byte{p.name, p.connector, p.db, p.schema, p.table} {
		key = append(append(key, part...), 0)
	}
	if !p.namesTable() {
		key = append(append(key, v.inputName...), 0)
		key = strconv.AppendBool(key, v.inputLacksName)
	}
	for _, m := range v.key.top.members {
		key = append(append(key, m.Name...), 1)
	}
	for _, m := range members {
		key = append(append(key, m.Name...), 2)
	}
	if isTruncate {
		key = append(key, 3)
	}
	v.layoutKey = key
	return key
}
