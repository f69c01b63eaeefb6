package source

import (
	"fmt"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/base/choice"
	"github.com/plainrow/plainrow/internal/base/textfile"
	"github.com/plainrow/plainrow/internal/source/offsets"
)

// StartMode is where a first run begins.
type StartMode string

// The choices of --start.
const (
	StartInitial   StartMode = "initial"
	StartSnapshot  StartMode = "snapshot"
	StartEarliest  StartMode = "earliest"
	StartLatest    StartMode = "latest"
	StartTimestamp StartMode = "timestamp"
	StartPosition  StartMode = "position"
	StartGTID      StartMode = "gtid"
	StartDebezium  StartMode = "debezium"
)

// StartChoices are those of --start, with the form of each argument.
var StartChoices = choice.Set[StartMode]{
	StartInitial, StartSnapshot, StartEarliest, StartLatest, StartTimestamp + ":RFC3339", StartPosition + ":P",
	StartGTID + ":SET", StartDebezium + ":OFFSET",
}

// Start is a mode with its argument.
type Start struct {
	Mode StartMode
	Time time.Time
	// Position is a position, a set of GTIDs, or Debezium's offset or the path of its file.
	Position string
}

// ReadsRows reports whether existing rows are read first.
func (s Start) ReadsRows() bool { return s.Mode == StartInitial || s.Mode == StartSnapshot }

// DebeziumOffset reads the argument of StartDebezium. Only a first run asks for it, so later ones need no file.
func (s Start) DebeziumOffset() (offset offsets.Offset, err error) {
	text := s.Position
	if !s.holdsJSON() {
		text, err = textfile.ReadSecret(s.Position) // the engine's file is not text
	}
	if err == nil {
		offset, err = offsets.Parse([]byte(text))
	}
	if err != nil {
		return offset, fmt.Errorf("--start debezium: %w", err)
	}
	return offset, nil
}

func (s Start) holdsJSON() bool {
	return strings.HasPrefix(s.Position, "{") || strings.HasPrefix(s.Position, "[")
}

// ParseStart reads the value of --start.
func ParseStart(text string) (Start, error) {
	name, argument, hasArgument := strings.Cut(text, ":")
	start := Start{Mode: StartMode(strings.ToLower(name))}
	switch start.Mode {
	case StartInitial, StartSnapshot, StartEarliest, StartLatest:
		if !hasArgument {
			return start, nil
		}
	case StartTimestamp:
		var err error
		if start.Time, err = time.Parse(time.RFC3339, argument); err != nil {
			return start, fmt.Errorf("--start %s: write the time as in timestamp:2024-01-02T03:04:05Z", text)
		}
		return start, nil
	case StartPosition:
		start.Position = argument
		if argument != "" {
			return start, nil
		}
	case StartGTID, StartDebezium:
		start.Position = strings.TrimSpace(argument)
		if start.Mode == StartDebezium && start.holdsJSON() {
			_, err := start.DebeziumOffset()
			return start, err
		}
		if start.Position != "" {
			return start, nil
		}
	}
	names := StartChoices.Names()
	last := len(names) - 1
	return start, fmt.Errorf("--start %s: use %s or %s", text, strings.Join(names[:last], ", "), names[last])
}
