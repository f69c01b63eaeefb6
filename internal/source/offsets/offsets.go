// Package offsets reads how far a Debezium connector has come, in the forms in which Kafka Connect shows that.
package offsets

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// Offset has the members of one kind of connector.
type Offset struct {
	// File and Pos are MySQL's and MariaDB's. They may lie inside a transaction, which GTIDs then lacks.
	File  string `json:"file"`
	Pos   uint64 `json:"pos"`
	GTIDs string `json:"gtids"`

	// LSN is that of PostgreSQL's last change, and CommitLSN the end of the last whole transaction, if there was one.
	LSN       uint64 `json:"lsn"`
	CommitLSN uint64 `json:"lsn_commit"`

	// SCN is where Oracle's log must be mined from.
	SCN json.Number `json:"scn"`
}

// Parse takes the answer of Kafka Connect's REST API, messages of its offsets topic, or the embedded engine's file.
// It refuses an offset before which Debezium has not delivered everything.
func Parse(data []byte) (Offset, error) {
	read := readJSON
	if bytes.HasPrefix(data, []byte(javaMagic)) {
		read = readJavaMap
	}
	messages, err := read(data)
	if err != nil {
		return Offset{}, err
	}
	value, err := latest(messages)
	if err != nil {
		return Offset{}, err
	}
	return decode(value)
}

// message is an offset with the key that names its connector. The key may be empty.
type message struct{ key, value []byte }

// wrapper has the members of all that may stand around an offset.
type wrapper struct {
	// Offsets, Partition and Offset are the REST API's.
	Offsets   []wrapper       `json:"offsets"`
	Partition json.RawMessage `json:"partition"`
	Offset    json.RawMessage `json:"offset"`
	// Key and Payload are those of kcat -J. Kafka's JSON converter writes a Payload too.
	Key     string          `json:"key"`
	Payload json.RawMessage `json:"payload"`
}

// readJSON reads values that follow each other. An array is the key of the value after it.
func readJSON(data []byte) (messages []message, _ error) {
	const separators = " \t\r\n|:;=" // as people put between a key and its value
	var key []byte
	for {
		data = bytes.TrimLeft(data, separators)
		decoder := json.NewDecoder(bytes.NewReader(data))
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) && key == nil {
			return messages, nil
		} else if err != nil {
			return nil, fmt.Errorf("the offset is not JSON: %w", err)
		}
		data = data[decoder.InputOffset():]

		var outer wrapper
		_ = json.Unmarshal(value, &outer) // a value of another shape is judged later
		switch value = withoutSchema(value); {
		case outer.Offsets != nil:
			for _, entry := range outer.Offsets {
				messages = append(messages, message{entry.Partition, entry.Offset})
			}
		case outer.Key != "":
			var text string
			_ = json.Unmarshal(outer.Payload, &text) // it stays empty for a deleted offset
			messages = append(messages, message{[]byte(outer.Key), []byte(text)})
		case bytes.HasPrefix(outer.Offset, []byte("{")):
			messages = append(messages, message{outer.Partition, outer.Offset})
		case value[0] == '[':
			key = value
		default:
			messages, key = append(messages, message{key, value}), nil
		}
	}
}

func withoutSchema(value []byte) []byte {
	var outer wrapper
	if json.Unmarshal(value, &outer) == nil && outer.Payload != nil {
		return outer.Payload
	}
	return value
}

// latest never chooses between connectors, since the offset of another could skip changes.
func latest(messages []message) ([]byte, error) {
	byKey := map[string][]byte{}
	for _, m := range messages {
		if len(m.key) == 0 && len(messages) > 1 {
			return nil, errors.New("there are several offsets with no key; give only the last one of your connector")
		}
		key := string(withoutSchema(m.key))
		byKey[key] = withoutSchema(m.value)
		if len(m.value) == 0 || string(byKey[key]) == "null" {
			delete(byKey, key)
		}
	}
	keys := slices.Sorted(maps.Keys(byKey))
	switch len(keys) {
	case 0:
		return nil, errors.New("there is no offset: the connector has stored none, or it was deleted")
	case 1:
		return byKey[keys[0]], nil
	}
	return nil, fmt.Errorf("there are offsets of several connectors; give only those of one: %.500s",
		strings.Join(keys, " "))
}

// snapshotMarks tell of rows that are still owed. Releases differ in whether they quote the flags.
type snapshotMarks struct {
	Snapshot    any    `json:"snapshot"`
	Completed   any    `json:"snapshot_completed"`
	LastRecord  any    `json:"last_snapshot_record"`
	Incremental string `json:"incremental_snapshot_collections"`
}

func isSet(flag any) bool { return flag != nil && flag != false && flag != "false" }

func (m snapshotMarks) check() error {
	completed := isSet(m.Completed) || m.Completed == nil && isSet(m.LastRecord)
	switch {
	case isSet(m.Snapshot) && !completed:
		return errors.New("the connector had not finished its snapshot, so rows are missing; " +
			"take the offset again once it has written a change, or use --start initial")
	case m.Incremental != "" && m.Incremental != "[]":
		return errors.New("the connector had not finished an incremental snapshot, so rows are missing; let it " +
			"finish, or remove incremental_snapshot_collections from the offset and give --resnapshot for its tables")
	}
	return nil
}

func decode(value []byte) (Offset, error) {
	var members struct {
		Offset
		snapshotMarks
	}
	if err := json.Unmarshal(value, &members); err != nil {
		return Offset{}, fmt.Errorf("the offset is not one of Debezium's: %w", err)
	}
	if members.File == "" && members.LSN == 0 && members.SCN == "" {
		return Offset{}, errors.New("the offset has no file, lsn or scn, " +
			"so it is not of Debezium's connector for MySQL, MariaDB, PostgreSQL or Oracle's LogMiner")
	}
	return members.Offset, members.check()
}
