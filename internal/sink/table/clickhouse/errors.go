package clickhouse

import (
	"errors"
	"fmt"

	client "github.com/plainrow/plainrow/internal/external/clickhouse"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// The server's error codes.
const (
	illegalColumn          = 44
	unknownIdentifier      = 47
	unknownTable           = 60
	unknownDatabase        = 81
	unknownSetting         = 115
	timeoutExceeded        = 159
	quotaExceeded          = 201
	tooManyQueries         = 202
	tableIsDropped         = 218
	aborted                = 236
	memoryLimitExceeded    = 241
	tableIsReadOnly        = 242
	notEnoughSpace         = 243
	tooManyParts           = 252
	unknownStatusOfInsert  = 319
	unfinished             = 341
	partIsTemporarilyInUse = 384
	queryWasCancelled      = 394
	cannotScheduleTask     = 439
	deadlockAvoided        = 473
	cannotAssignAlter      = 517
	alterIsForbidden       = 524
	serverOverloaded       = 745
	keeperException        = 999
)

// failure is an error of the server with what cures it.
type failure struct{ cause, class error }

func (f failure) Error() string { return f.cause.Error() }

func (f failure) Unwrap() []error { return []error{f.cause, f.class} }

// classify says whether a new session or another try may get past an error, which may be nil.
func classify(err error) error {
	switch {
	case err == nil:
		return nil
	// A session that was fenced finds its tables gone, and the next one learns why.
	case client.IsLost(err), isTableGone(err),
		client.HasCode(err, aborted, queryWasCancelled, unknownStatusOfInsert):
		return failure{err, database.ErrLost}
	case client.HasCode(err, timeoutExceeded, quotaExceeded, tooManyQueries, memoryLimitExceeded, tableIsReadOnly,
		notEnoughSpace, tooManyParts, unfinished, partIsTemporarilyInUse, cannotScheduleTask, deadlockAvoided,
		cannotAssignAlter, serverOverloaded, keeperException):
		return failure{err, database.ErrBusy}
	}
	return err
}

// explainAlter names the likely cause when the server refuses to change a column of a storage.
func explainAlter(storage string, err error) error {
	if !client.HasCode(err, illegalColumn, unknownIdentifier, alterIsForbidden) {
		return err
	}
	return fmt.Errorf("%w; if an index or a column of your own in %s needs that column, drop it there", err, storage)
}

func isTableGone(err error) bool { return client.HasCode(err, unknownTable, tableIsDropped) }

func isLost(err error) bool { return errors.Is(err, database.ErrLost) }

var errNotClaimed = fmt.Errorf("%w: another session has taken the tables of this one", database.ErrLost)

func isCurable(err error) bool { return isLost(err) || errors.Is(err, database.ErrBusy) }
