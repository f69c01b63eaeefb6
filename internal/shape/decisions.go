// Package shape decides what a table's columns become, between source and format.
package shape

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
)

// Decisions are the choices that are made once and then kept in the state, so
// that a consumer never sees a type or a name flip.
type Decisions struct {
	mutex   sync.Mutex
	unsaved atomic.Bool
	made    sections
	journal journal
}

// MetadataNames implements fields.Memory.
func (d *Decisions) MetadataNames(table string) []string {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return strings.Split(d.made.Metadata[table], "\n")
}

// AddMetadataName implements fields.Memory.
func (d *Decisions) AddMetadataName(table, name string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.made.Metadata[table] += name + "\n"
	d.note(table)
}

// Masks implements mask.Memory.
func (d *Decisions) Masks() map[string]json.RawMessage {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return maps.Clone(d.made.Masks)
}

// TableMasks implements mask.Memory.
func (d *Decisions) TableMasks(table string) json.RawMessage {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.made.Masks[table]
}

// SetTableMasks implements mask.Memory.
func (d *Decisions) SetTableMasks(table string, masks json.RawMessage) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if !bytes.Equal(d.made.Masks[table], masks) {
		d.made.Masks[table] = masks
		d.note(table)
	}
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
	d.note(table)
}

// Settings returns what SetSettings was given, or nil.
func (d *Decisions) Settings() json.RawMessage {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.made.Settings[settingsEntry]
}

// SetSettings keeps the settings under which the pipeline writes.
func (d *Decisions) SetSettings(settings json.RawMessage) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.made.Settings[settingsEntry] = settings
	d.note(settingsEntry)
}

// Partitions returns, for each table, the partition count of each of its topics.
func (d *Decisions) Partitions() map[string]map[string]int {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	all := map[string]map[string]int{}
	for table, topics := range d.made.Partitions {
		all[table] = maps.Clone(topics)
	}
	return all
}

// SetPartitions keeps the count by which a table's keys are spread over a topic. 0 forgets the topic.
func (d *Decisions) SetPartitions(table, topic string, count int) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.made.Partitions[table][topic] == count {
		return
	}
	if d.made.Partitions[table] == nil {
		d.made.Partitions[table] = map[string]int{}
	}
	d.made.Partitions[table][topic] = count
	if count == 0 {
		delete(d.made.Partitions[table], topic)
	}
	d.note(table)
}
