package database

import (
	"context"
	"errors"
	"net/url"

	"github.com/plainrow/plainrow/change"
)

// These are the contracts between this package and a kind of server. This package decides what is to be done, in
// which order, and what is tried again. A server supplies types, the text of statements, a bulk load and a commit.

// ParseURL reads the URL of a server, which has its password, and touches nothing. It returns nil, and no error,
// for another scheme. Its errors never quote the URL.
type ParseURL func(*url.URL) (Server, error)

// Server is one database that can be reached.
type Server interface {
	// System names the kind of server in messages.
	System() string
	// Database is the one that the URL names. It is empty for a source that reads a whole server.
	Database() string
	// Dial logs in, and sets the session up so that no setting of the server can alter a value or end a wait.
	// ctx bounds only the login.
	Dial(ctx context.Context) (Conn, error)
}

// Errors of a Conn wrap these. After any error, the caller rolls back or closes.
var (
	// ErrLost is cured by a new connection: the server is down, starting or full, or the link has broken.
	ErrLost = errors.New("the connection is lost")
	// ErrBusy is cured by another try: a deadlock, or a wait for a lock that has timed out.
	ErrBusy = errors.New("the server is busy")
	// ErrDuplicate is a row whose key, or whose value in a unique index, is taken.
	ErrDuplicate = errors.New("a unique value is taken")
)

// Conn is one session, for one goroutine at a time. It is always in a transaction, at READ COMMITTED, which begins
// with the first statement after a Commit or a Rollback. A call whose context ends breaks the connection.
// optional.go has what only some servers have.
type Conn interface {
	Dialect
	Sessions
	Ledger
	Catalog
	Loader

	// Commit returns once the transaction is durable.
	Commit(ctx context.Context) error
	Rollback(ctx context.Context) error
	Close()
}

// Dialect is what a server can hold. It may depend on the server's version and settings, but sends nothing.
// Types are spelled in SQL, in one way each, so that equal types have equal text.
type Dialect interface {
	// CommitsDDL says that Create and Alter commit the transaction, and cannot be rolled back.
	CommitsDDL() bool

	// Place returns where a table lands. Its parts are legal names, and equal if the server takes them to be.
	Place(namespace, table string) Name
	// ColumnName returns the name itself if it is legal, and else one that is. See Shorten.
	ColumnName(name string) string
	// Fold returns the same for two column names if the server takes them to be the same.
	Fold(name string) string

	// Design chooses the types of a layout's columns. It fails for a table that the server cannot hold.
	Design(layout *change.Table) (Design, error)
	// KeepKey is for a Design that hashes its key, in a table where a user has chosen types for the key's columns.
	// It returns types like those if an index compares them exactly, and else nil.
	KeepKey(key []KeyColumn) (types []string)
	// Union returns a type that holds every value of two types exactly, and to which Alter converts both exactly.
	// It is have itself if that will do, else want if that will, and text at worst.
	// If want tells all different values apart, as the type of a key does, so does the result.
	Union(have, want string) string
	// IsText reports whether a type compares values by how they are spelled.
	IsText(typeName string) bool
	// Fit returns the test of whether a field's column can hold a value exactly. It fails if it can hold none.
	Fit(field Field) (Fits, error)
	// KeyFits returns the test of whether the values of a key, which all fit, are short enough for its index.
	// It returns nil if they always are.
	KeyFits(key []Field) func(batch *change.Batch, values []change.Value) bool
}

// Design is how a layout lands.
type Design struct {
	// Types has one for each column.
	Types []string
	// HashesKey says that no index can hold the key, or compare it exactly. The table is then ByHash.
	HashesKey bool
}

// KeyColumn is a column of a key, as it is in a table.
type KeyColumn struct {
	Field
	// Designed is the type that the Design has for it.
	Designed string
	// IsUsers says that a user has chosen the Field's type.
	IsUsers bool
}

// Fits is asked about every value that is Present, List or Raw.
type Fits func(batch *change.Batch, v *change.Value) bool

// Sessions is how the processes that write to a server keep apart.
type Sessions interface {
	// Session returns the server's number for this one.
	Session() int64
	// Claim makes this session the only one that can commit for a pipeline. When it returns, each commit of an
	// earlier session has taken effect, or never will. A server with Locks uses ClaimByLock.
	Claim(ctx context.Context, pipeline string) error
	// IsClaimed reports whether another session seems to run a pipeline.
	IsClaimed(ctx context.Context, pipeline string) (bool, error)
	// IsWorking reports whether another session runs a statement or waits for a lock.
	// It is false for one that is gone, or waits for its client.
	IsWorking(ctx context.Context, session int64) (bool, error)
	// LockLayouts waits until no other session has called it in a transaction that is still open.
	// The lock outlasts DDL, until Commit or Rollback. It may be taken again.
	LockLayouts(ctx context.Context) error
}

// Ledger is plainrow's own table in the database, which all pipelines share. Its key is the pipeline, the name and
// the part, compared by their bytes.
type Ledger interface {
	// MakeLedger makes the table if it is missing, and commits. Two sessions may do so at once.
	MakeLedger(ctx context.Context) error
	// CheckRights fails, with the statement that grants it, if a right is missing that MakeLedger, the ledger
	// or the Loader needs, or if the server is read-only. It changes nothing.
	CheckRights(ctx context.Context) error
	// Entries returns those whose names begin with prefix, in the order of their keys, as of one moment.
	// An empty pipeline stands for all. With no table there are none.
	Entries(ctx context.Context, pipeline, prefix string) ([]Entry, error)
	// Put adds entries, or replaces those with their keys.
	Put(ctx context.Context, entries []Entry) error
	// Remove removes the entries whose names begin with prefix.
	Remove(ctx context.Context, pipeline, prefix string) error
	// Swap replaces the data of an entry if it is old, and reports whether it was. The new data differ.
	Swap(ctx context.Context, entry Entry, old []byte) (swapped bool, err error)
}

// Entry is a row of the Ledger.
type Entry struct {
	// Pipeline is UTF-8 of at most 255 bytes, and Name is ASCII of at most 255.
	Pipeline, Name string
	Part           int
	// Data has at most 256 KiB.
	Data []byte
}

// Catalog reads and changes the definitions of tables. Where shard is not empty, a call concerns only the rows
// that have it in change.ShardColumn.
type Catalog interface {
	// Open returns a table as it is, or nil, and keeps other sessions from altering it until the transaction ends.
	// It is called for each table in each transaction, so it must be cheap. While the definition stays the same,
	// so does the pointer.
	Open(ctx context.Context, name Name) (*Table, error)
	// CheckTable fails, with the statement that grants it, if a right is missing to make a table, or to write and
	// alter the one that is there. It changes nothing.
	CheckTable(ctx context.Context, name Name) error
	// Create makes a table with its Identity, and its namespace if that is missing.
	// Columns has only the source's columns, and maybe DeletedColumn.
	Create(ctx context.Context, table *Table) error
	// Alter makes the changes all at once, or none of them.
	Alter(ctx context.Context, table *Table, alteration Alteration) error

	// HasValues reports whether any row is not NULL in a column. With no column, it is whether there is a row.
	HasValues(ctx context.Context, table *Table, column, shard string) (bool, error)
	// Converts reports whether Alter would give a column a narrower type with every present value unchanged.
	// It leaves the transaction usable, and is false when in doubt.
	Converts(ctx context.Context, table *Table, column, toType string) (bool, error)
	// IsUnique reports whether the present rows differ in some columns, and have no NULL in them.
	IsUnique(ctx context.Context, table *Table, columns []string) (bool, error)
}

// Loader changes rows, in bulk. Every value that it gets is Null or fits, and it is written exactly or the call
// fails. It takes a few rows about as fast as one statement would, and many as fast as the server can.
//
// Some calls match stored rows by the first n fields, whose values are not NULL. These fields may be a key, the
// hash of one, or a key and the shard. Unless a call says otherwise, no two of its rows match the same stored one.
//
// RawColumn, if it is among the fields, is the last. Its value is Null or a compact JSON object of strings, with
// sorted names. Where a stored row is changed, only its members for the other fields are replaced, and an object
// with no members is NULL.
type Loader interface {
	// Insert adds rows. In a table that is ByContent, it also sets ContentColumn.
	Insert(ctx context.Context, table *Table, rows Rows) error
	// Upsert sets the fields of the stored rows that match, and adds the other rows. All other columns stay.
	// No unique index but the one that is matched has a say in which row is changed.
	Upsert(ctx context.Context, table *Table, rows Rows, n int) error
	// Delete removes the stored rows that match all fields.
	Delete(ctx context.Context, table *Table, rows Rows) error
	// Move gives stored rows new keys. The first n fields match a row, the next m are its new identity, and all but
	// the first n are set. If a row matches, any other row that has the new identity is removed first.
	// No row's new identity is another's old one. RawColumn is not among the fields.
	Move(ctx context.Context, table *Table, rows Rows, n, m int) error

	// Empty removes all rows, or those of a shard. Until the commit, readers see the rows as they were.
	Empty(ctx context.Context, table *Table, shard string) error
	// Fill sets the fields of all rows, or those of a shard, to the values of the only row.
	Fill(ctx context.Context, table *Table, shard string, row Rows) error
	// RenameRaw renames a member of RawColumn in all rows, or removes it if to is empty.
	// Members stay sorted wherever that would change ContentColumn.
	RenameRaw(ctx context.Context, table *Table, from, to string) error

	// DeleteEqual is for a table that is ByContent. For each of the rows, which may repeat, it finds one stored row
	// that is equal, through the index. It removes that row. With mark it looks only at rows that are not
	// marked in DeletedColumn, and marks it. It returns how many it has found, or all if Rehash would find no more.
	DeleteEqual(ctx context.Context, table *Table, rows Rows, mark bool) (found int, err error)
	// Rehash sets ContentColumn anew in all rows, from some columns.
	Rehash(ctx context.Context, table *Table, columns []string) error
}

// Field is a column of some Rows.
type Field struct {
	// Column is the one in the table. Its type may be wider than Design's for From, or one that a user has chosen.
	Column
	// From describes the values, and System is the change.Table.System that they come from.
	From   change.Column
	System string
}

// Rows is a list of rows that can be read more than once.
type Rows struct {
	Fields []Field
	Count  int
	// At lends the values of a row, one for each field, until it is called again.
	At func(i int) []change.Value
	// Batch holds the items of arrays.
	Batch *change.Batch
	// Shard is the one that they belong to. It is empty unless the table is merged.
	Shard string
}
