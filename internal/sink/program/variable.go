package program

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
)

// variable is that of WithState. The pipeline stores it as the program's share of the checkpoint.
type variable struct {
	// pointer is nil for a stream with no state.
	pointer any
	stored  json.RawMessage
	loaded  bool
	// changed says that the variable may differ from stored.
	changed bool
}

// storedVariable is part of the state's format.
type storedVariable struct {
	Value json.RawMessage `json:"value"`
}

func (s *variable) adopt(pointer any) (err error) {
	if pointer == nil {
		return nil
	}
	v := reflect.ValueOf(pointer)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return fmt.Errorf("WithState needs a pointer to a variable, not this %T", pointer)
	}
	if err := survivesJSON(v.Type(), false, nil); err != nil {
		return fmt.Errorf("WithState: %w", err)
	}
	s.pointer = pointer
	return s.capture()
}

// restore touches the variable only at the start, since at the end a parallel handler may still have it.
func (s *variable) restore(stored json.RawMessage) error {
	isStart := !s.loaded
	s.loaded = true
	switch {
	case stored == nil:
		return nil
	case s.pointer == nil:
		return errors.New("the state holds a program's variable, which would fall behind the position; " +
			"call WithState, or use another Config.State")
	case isStart:
		if err := s.load(stored); err != nil {
			return fmt.Errorf("the stored state does not fit %T: %w", s.pointer, err)
		}
	}
	s.changed = s.changed || !isStart && !bytes.Equal(stored, s.stored)
	s.stored = stored
	return nil
}

func (s *variable) marshal() (json.RawMessage, error) {
	value, err := json.Marshal(s.pointer)
	// The escape is what stands in for bytes that are not UTF-8, so most states need no second look.
	if bytes.Contains(value, []byte(`\ufffd`)) && !isAllUTF8(reflect.ValueOf(s.pointer)) {
		err = errors.New("JSON would alter a string or a key in it that is not UTF-8; " +
			"keep such bytes in a []byte, or in hex")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot store the program's state: %w", err)
	}
	return json.Marshal(storedVariable{value})
}

func (s *variable) capture() error {
	if s.pointer == nil {
		return nil
	}
	stored, err := s.marshal()
	if err == nil {
		s.stored, s.changed = stored, false
	}
	return err
}

// load empties the variable first, since encoding/json would merge into it.
func (s *variable) load(stored json.RawMessage) error {
	var outer storedVariable
	if err := json.Unmarshal(stored, &outer); err != nil {
		return err
	}
	v := reflect.ValueOf(s.pointer).Elem()
	if v.Kind() != reflect.Struct || marshalsItself(reflect.TypeOf(s.pointer)) {
		v.SetZero()
	} else {
		for field, value := range v.Fields() {
			if isStored(field) {
				value.SetZero()
			}
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(outer.Value))
	decoder.DisallowUnknownFields()
	return decoder.Decode(s.pointer)
}

// rollBack lets a program run the stream again with the same variable.
func (s *variable) rollBack() {
	if s.pointer != nil && s.changed {
		_ = s.load(s.stored) // it came from this variable, and the run's own result matters more
	}
}
