// Package state keeps a pipeline's checkpoint in a directory.
package state

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/plainrow/plainrow/internal/durable"
)

const (
	formatVersion = 1
	stateFile     = "state.json"
	partPrefix    = "data-"
)

// State is everything that a restart needs.
type State struct {
	// Pipeline is a random id that tells this pipeline's files from another's.
	Pipeline string `json:"pipeline"`
	// Source is the kind of database and its name.
	Source string `json:"source"`
	// Position is empty until the first checkpoint.
	Position json.RawMessage `json:"position,omitempty"`
	Seq      int64           `json:"seq"`
	// Running is false once a run has stored all that it wrote.
	Running bool     `json:"running"`
	Outputs []Output `json:"outputs"`

	// These are large and seldom change, so each has a file named by its hash.
	Schemas   []byte `json:"-"`
	Decisions []byte `json:"-"`
}

// Output is one output's share of the checkpoint.
type Output struct {
	ID string `json:"id"`
	// Name is for messages.
	Name string `json:"name"`
	// Unfinished describes files that are committed but not yet visible.
	Unfinished json.RawMessage `json:"unfinished,omitempty"`
}

type body struct {
	State
	SchemasHash   string `json:"schemas,omitempty"`
	DecisionsHash string `json:"decisions,omitempty"`
}

type envelope struct {
	Version  int             `json:"version"`
	Checksum string          `json:"sha256"`
	Body     json.RawMessage `json:"state"`
}

// New returns the state of a pipeline that has not run.
func New(source string) State { return State{Pipeline: rand.Text(), Source: source} }

// Store is a locked state directory.
type Store struct {
	dir   string
	lock  *flock.Flock
	saved body
}

// Open locks dir and reads its state, or starts one for source.
func Open(dir, source string) (*Store, State, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, State{}, fmt.Errorf("cannot keep state: %w", err)
	}
	s := &Store{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, State{}, fmt.Errorf("cannot lock the state in %s: %w", dir, err)
	} else if !locked {
		return nil, State{}, fmt.Errorf("another run is using the state in %s; stop it, or give this run its own --state", dir)
	}
	if err := s.load(source); err != nil {
		return nil, State{}, errors.Join(err, s.Close())
	}
	return s, s.saved.State, nil
}

// OpenExisting is Open for a state that must be there.
func OpenExisting(dir, source string) (*Store, State, error) {
	if _, err := os.Stat(filepath.Join(dir, stateFile)); err != nil {
		return nil, State{}, fmt.Errorf("there is no state in %s: %w", dir, err)
	}
	return Open(dir, source)
}

// Close releases the lock.
func (s *Store) Close() error { return s.lock.Unlock() }

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (s *Store) damaged(cause any) error {
	return fmt.Errorf("the state in %s is damaged (%v); restore it from a backup, or start again with a new state and empty outputs", s.dir, cause)
}

func (s *Store) load(source string) error {
	data, err := os.ReadFile(filepath.Join(s.dir, stateFile))
	if errors.Is(err, fs.ErrNotExist) {
		if len(s.partNames()) > 0 {
			return s.damaged(stateFile + " is missing")
		}
		return s.Save(New(source))
	} else if err != nil {
		return fmt.Errorf("cannot read the state: %w", err)
	}
	var outer envelope
	if err := json.Unmarshal(data, &outer); err != nil {
		return s.damaged(err)
	}
	if outer.Version > formatVersion {
		return fmt.Errorf("the state in %s has format %d, which needs a newer plainrow", s.dir, outer.Version)
	}
	if outer.Version != formatVersion || outer.Checksum != hash(outer.Body) {
		return s.damaged("its checksum does not match")
	}
	if err := json.Unmarshal(outer.Body, &s.saved); err != nil {
		return s.damaged(err)
	}
	if s.saved.Schemas, err = s.readPart(s.saved.SchemasHash); err != nil {
		return err
	}
	if s.saved.Decisions, err = s.readPart(s.saved.DecisionsHash); err != nil {
		return err
	}
	if s.saved.Position == nil {
		s.saved.Source = source
	}
	if s.saved.Source != source {
		return fmt.Errorf("the state in %s belongs to a pipeline that reads %s, not %s; correct the source, or use another --state", s.dir, s.saved.Source, source)
	}
	return nil
}

func partName(sum string) string { return partPrefix + sum + ".json" }

func (s *Store) partNames() []string {
	names, _ := fs.Glob(os.DirFS(s.dir), partName(strings.Repeat("?", 2*sha256.Size)))
	return names
}

func (s *Store) readPart(sum string) ([]byte, error) {
	if sum == "" {
		return nil, nil
	}
	data, err := os.ReadFile(filepath.Join(s.dir, partName(sum)))
	if err != nil {
		return nil, s.damaged(err)
	}
	if hash(data) != sum {
		return nil, s.damaged(partName(sum) + " has changed")
	}
	return data, nil
}

func (s *Store) writePart(data, before []byte, sumBefore string) (string, error) {
	if bytes.Equal(data, before) {
		return sumBefore, nil
	}
	sum := hash(data)
	return sum, durable.WriteFile(filepath.Join(s.dir, partName(sum)), data)
}

// Save replaces the stored state, all or nothing.
func (s *Store) Save(state State) error {
	if err := s.save(state); err != nil {
		return fmt.Errorf("cannot save the state: %w", err)
	}
	return nil
}

func (s *Store) save(state State) (err error) {
	next := body{State: state}
	if next.SchemasHash, err = s.writePart(state.Schemas, s.saved.Schemas, s.saved.SchemasHash); err != nil {
		return err
	}
	if next.DecisionsHash, err = s.writePart(state.Decisions, s.saved.Decisions, s.saved.DecisionsHash); err != nil {
		return err
	}
	inner, err := json.Marshal(next)
	if err != nil {
		return err
	}
	data, err := json.Marshal(envelope{formatVersion, hash(inner), inner})
	if err != nil {
		return err
	}
	if err := durable.WriteFile(filepath.Join(s.dir, stateFile), data); err != nil {
		return err
	}
	partsChanged := next.SchemasHash != s.saved.SchemasHash || next.DecisionsHash != s.saved.DecisionsHash
	s.saved = next
	if partsChanged {
		return s.removeUnusedParts()
	}
	return nil
}

func (s *Store) removeUnusedParts() error {
	for _, name := range s.partNames() {
		if name != partName(s.saved.SchemasHash) && name != partName(s.saved.DecisionsHash) {
			if err := os.Remove(filepath.Join(s.dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}
