package oracle

import (
	"errors"
	"fmt"

	"github.com/plainrow/plainrow/internal/source/oracle/miner"
)

var errMismatch = errors.New("LogMiner reports a dictionary mismatch, " +
	"since the table was altered or dropped after this change; " +
	"with ?dictionary=redo in the URL it can follow DDL, if a dictionary was written to the logs before; otherwise")

// unreadable is a row of a captured table that cannot be read exactly.
type unreadable struct {
	table name
	scn   int64
	cause error
}

func (e unreadable) Error() string {
	return fmt.Sprintf("cannot read the change to %s at SCN %d: %v; "+
		"run with --resnapshot %s to read the table again and go on", e.table, e.scn, e.cause, e.table.asArgument())
}

// blame makes an error that of a row, unless it is passed on or already another row's.
func blame(n name, row *miner.Row, err error) error {
	if err == nil || errors.As(err, new(passedOn)) || errors.As(err, new(unreadable)) {
		return err
	}
	return unreadable{n, row.SCN, err}
}

// passedOn is a failure of the output or of a question to the server.
type passedOn struct{ error }

func (e passedOn) Unwrap() error { return e.error }

func passOn(err error) error {
	if err == nil {
		return nil
	}
	return passedOn{err}
}
