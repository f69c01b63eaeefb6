package debezium

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"math"
	"strconv"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/plainrow/plainrow/internal/base/rawjson"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
)

// The cache holds about cacheBytes at most. A layout's share includes what the pipeline keeps for it.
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
	name []byte
	// row is that of an envelope. Any other schema is a row by itself, and has flat.
	row, flat *kafkaconnect.Node
}

func (s *schema) endsWith(ending string) bool { return bytes.HasSuffix(s.name, []byte(ending)) }

var noSchema schema

// newLRU returns a cache that has no lock of its own.
func newLRU[K comparable, V any](size int) *simplelru.LRU[K, V] {
	cache, _ := simplelru.NewLRU[K, V](size, nil) // it fails only on a size below 1
	return cache
}

// cache holds the schemas and layouts that all workers share. Its mutex is held only to look up or to add.
type cache struct {
	mutex sync.Mutex
	// entries goes by the hash of a schema's text or a layout's key, since to make a string of it would allocate.
	entries *simplelru.LRU[uint64, entry]
	seed    maphash.Seed
	bytes   int
	lastID  uint64
}

// entry has a schema or a layout.
type entry struct {
	schema *schema
	layout *layout
	bytes  int
}

func newCache() *cache {
	return &cache{entries: newLRU[uint64, entry](math.MaxInt), seed: maphash.MakeSeed()}
}

// add makes room by dropping what was used least recently. The caller holds the mutex.
func (c *cache) add(hash uint64, added entry) {
	if replaced, found := c.entries.Peek(hash); found {
		c.entries.Remove(hash)
		c.bytes -= replaced.bytes
	}
	for c.entries.Len() > 0 && c.bytes+added.bytes > cacheBytes {
		_, oldest, _ := c.entries.RemoveOldest()
		c.bytes -= oldest.bytes
	}
	c.entries.Add(hash, added)
	c.bytes += added.bytes
}

func (c *cache) get(text []byte) entry {
	hash := maphash.Bytes(c.seed, text)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	found, _ := c.entries.Get(hash)
	return found
}

func (c *cache) schema(text []byte) *schema {
	if found := c.get(text).schema; found != nil && bytes.Equal(found.text, text) {
		return found
	}
	return nil
}

// addSchema returns the schema of another worker, if that was faster.
func (c *cache) addSchema(text []byte, added *schema) *schema {
	hash := maphash.Bytes(c.seed, text)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if found, _ := c.entries.Get(hash); found.schema != nil && bytes.Equal(found.schema.text, text) {
		return found.schema
	}
	c.lastID++
	added.text, added.id = bytes.Clone(text), c.lastID
	c.add(hash, entry{schema: added, bytes: 2*len(text) + nodeBytes*countNodes(cmp.Or(added.row, added.flat))})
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
	if found := c.get(key).layout; found != nil && found.key == string(key) {
		return found
	}
	return nil
}

func (c *cache) addLayout(l *layout) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	size := layoutBytes + 4*len(l.key) + columnBytes*len(l.table.Columns)
	c.add(maphash.String(c.seed, l.key), entry{layout: l, bytes: size})
}

func (v *converter) schemaOf(text []byte) (*schema, error) {
	if text == nil {
		return &noSchema, nil
	}
	for _, recent := range v.parser.recent {
		if recent != nil && bytes.Equal(recent.text, text) {
			return recent, nil
		}
	}
	found := v.cache.schema(text)
	if found == nil {
		parsed, err := parseSchema(text)
		if err != nil {
			return nil, err
		}
		found = v.cache.addSchema(text, parsed)
	}
	v.parser.recent = [2]*schema{found, v.parser.recent[0]}
	return found, nil
}

func parseSchema(text []byte) (*schema, error) {
	if bytes.Count(text, []byte(",")) > mostSchemaCommas {
		return nil, errSchemaTooLarge
	}
	var envelope kafkaconnect.Node
	if err := json.Unmarshal(text, &envelope); err != nil {
		return nil, fmt.Errorf("the schema is not Kafka Connect's: %w", err)
	}
	s := &schema{name: []byte(envelope.Name)}
	for _, name := range []string{"after", "before"} {
		if row := envelope.Child(name); row != nil && row.Fields != nil && s.row == nil {
			s.row = new(*row) // a copy lets go of the rest
		}
	}
	// With such a name it may be either, and only the event tells.
	if s.row == nil || s.endsWith(".Value") {
		s.flat = withoutAddedFields(envelope)
	}
	return s, nil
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
		found, err = v.newLayout(p, s, members, isTruncate)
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
	e := &v.value
	if !p.namesTable() || e.isFlat {
		key = append(append(key, v.inputName...), 0)
		key = append(binary.AppendUvarint(key, uint64(len(v.ownName))), v.ownName...)
		key = strconv.AppendBool(key, v.inputLacksName)
	}
	if e.isFlat {
		for _, part := range [...][]byte{e.stated.db, e.stated.schema, e.stated.table} {
			key = append(append(key, part...), 4)
		}
		key = strconv.AppendBool(key, e.isAvroJSON)
		key = strconv.AppendBool(strconv.AppendBool(key, e.byTombstones), v.key.schema != nil)
	}
	if e.hasCanalTypes() {
		key = append(append(key, e.typesHash[:]...), 5)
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
