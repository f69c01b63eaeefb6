package contract

import (
	"bytes"
	"io/fs"
	"maps"
	"slices"
)

// Memory implements state.Files. Every change counts at once, as in a folder.
type Memory map[string][]byte

func (Memory) String() string { return "memory" }

// Names implements state.Files.
func (m Memory) Names() ([]string, error) { return slices.Sorted(maps.Keys(m)), nil }

// Read implements state.Files.
func (m Memory) Read(name string) ([]byte, error) {
	data, found := m[name]
	if !found {
		return nil, fs.ErrNotExist
	}
	return bytes.Clone(data), nil
}

// Write implements state.Files.
func (m Memory) Write(name string, data []byte) error {
	m[name] = bytes.Clone(data)
	return nil
}

// Remove implements state.Files.
func (m Memory) Remove(name string) error {
	delete(m, name)
	return nil
}

// Commit implements state.Files.
func (Memory) Commit() error { return nil }
