// Plugins has a deserializer, a sink and a format of its own, which work on any table.
//
//	go run ./examples/plugins mysql://cdc:password@localhost/shop audit ./state    # prints each changed cell
//	go run ./examples/plugins mysql://cdc:password@localhost/shop text ./changes   # writes .txt files, exactly once
package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"reflect"

	"github.com/plainrow/plainrow"
	"github.com/plainrow/plainrow/change"
)

type cell struct {
	Table, Column string
	Key           *plainrow.Row
	Value         any
}

// changedCells is a plainrow.Deserializer. Where the log lacks the old row, all cells count as changed.
type changedCells struct{}

func (changedCells) Deserialize(c plainrow.Change[plainrow.Row], emit func(cell) error) error {
	if c.Op != change.Update {
		return nil
	}
	for name, now := range c.After.All() {
		if now.State == change.Missing {
			continue
		}
		if c.Before != nil {
			before, err := plainrow.Get[plainrow.Value[any]](c.Before, name)
			if err != nil {
				return err
			}
			if reflect.DeepEqual(before, now) {
				continue
			}
		}
		if now.State == change.Raw {
			now.V = now.Raw
		}
		if err := emit(cell{c.Table.String(), name, c.Key, now.V}); err != nil {
			return err
		}
	}
	return nil
}

// jsonLines is a plainrow.Sink, whose Flush is that of its buffer.
type jsonLines struct{ *bufio.Writer }

func (l jsonLines) Write(c cell) error { return json.NewEncoder(l.Writer).Encode(c) }

// text is a plainrow.Format.
type text struct{}

func (text) Extension() string { return ".txt" }

func (text) Append(dst []byte, c plainrow.Change[plainrow.Row]) ([]byte, error) {
	row, err := json.Marshal(cmp.Or(c.After, c.Before))
	return fmt.Appendf(dst, "%s %s\n", c.Op, row), err
}

func main() {
	err := errors.New("usage: plugins SOURCE audit|text DIRECTORY")
	if len(os.Args) == 4 {
		config := plainrow.Config{Source: os.Args[1], Until: plainrow.UntilCaughtUp}
		switch os.Args[2] {
		case "audit":
			config.State = os.Args[3]
			sink := jsonLines{bufio.NewWriter(os.Stdout)}
			err = plainrow.Deserialize(config, changedCells{}).To(context.Background(), sink)
		case "text":
			config.To = os.Args[3:]
			err = plainrow.RunWithFormat(context.Background(), config, text{})
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}
