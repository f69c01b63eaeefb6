// Package shape decides what a table's columns become, between source and format.
package shape

import (
	"encoding/json"
	"strings"
	"sync"
	"sync/atomic"
)

// Decisions are the choices that are made once and then kept in the state, so
// that a consumer never sees a type or a name flip.
type Decisions struct {
	mutex   sync.Mutex
	unsaved atomic.Bool
	made    struct {
		// Flags maps a table and a column to whether it is a boolean.
		Flags map[string]map[string]bool `json:"flags"`
		// Metadata holds the names of a table's metadata fields, one to a line.
		Metadata map[string]string `json:"metadata"`
	}
}

// Load adopts what Save gave, which is nil on a first run.
func (d *Decisions) Load(saved []byte) error {
	d.made.Flags, d.made.Metadata = map[string]map[string]bool{}, map[string]string{}
	if saved == nil {
		return nil
	}
	return json.Unmarshal(saved, &d.made)
}

// Unsaved reports whether a decision was made since Save.
func (d *Decisions) Unsaved() bool { return d.unsaved.Load() }

// Save serialises all decisions.
func (d *Decisions) Save() ([]byte, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.unsaved.Store(false)
	return json.Marshal(d.made)
}

// MetadataNames implements flat.Names.
func (d *Decisions) MetadataNames(table string) []string {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return strings.Split(d.made.Metadata[table], "\n")
}

// AddMetadataName implements flat.Names.
func (d *Decisions) AddMetadataName(table, name string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.made.Metadata[table] += name + "\n"
	d.unsaved.Store(true)
}

func (d *Decisions) flag(table, column string) (isFlag, decided bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	isFlag, decided = d.made.Flags[table][column]
	return isFlag, decided
}

func (d *Decisions) setFlag(table, column string, isFlag bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if before, decided := d.made.Flags[table][column]; decided && before == isFlag {
		return
	}
	if d.made.Flags[table] == nil {
		d.made.Flags[table] = map[string]bool{}
	}
	d.made.Flags[table][column] = isFlag
	d.unsaved.Store(true)
}
