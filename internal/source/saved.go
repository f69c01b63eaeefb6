package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"
)

// Schemas gives the JSON of Saved.Schemas. It may be called from any goroutine.
type Schemas func() ([]byte, error)

// SchemasCache lets checkpoints share one copy of what a source knows of its tables, and its JSON,
// until that changes. Its zero value is ready.
type SchemasCache struct{ frozen Schemas }

// Changed must follow every change to what Freeze copies.
func (c *SchemasCache) Changed() { c.frozen = nil }

// Freeze calls clone, if anything has changed, for a copy that never changes.
func (c *SchemasCache) Freeze(clone func() any) Schemas {
	if c.frozen == nil {
		known := clone()
		c.frozen = sync.OnceValues(func() ([]byte, error) { return json.Marshal(known) })
	}
	return c.frozen
}

// Save serialises a checkpoint.
func Save(position any, schemas Schemas) (Saved, error) {
	positionJSON, err := json.Marshal(position)
	if err != nil {
		return Saved{}, err
	}
	schemasJSON, err := schemas()
	return Saved{Position: positionJSON, Schemas: schemasJSON}, err
}

// Load reads what Save has made.
func (s *Saved) Load(position, schemas any) error {
	if err := errors.Join(json.Unmarshal(s.Position, position), json.Unmarshal(s.Schemas, schemas)); err != nil {
		return fmt.Errorf("cannot read the stored position: %w", err)
	}
	return nil
}
