package spec

import (
	"io"
	"log/slog"
	"time"
)

// Config is plainrow.Config, which documents it. The one converts to the other, so they cannot drift apart.
type Config struct {
	Source          string
	Password        string
	PasswordCommand string
	Name            string

	Tables, ExcludeTables []string
	Start                 string
	Until                 string
	Resnapshot            []string
	Reconfigure           bool
	Parallelism           int
	ServerID              uint32
	Timeout               time.Duration
	SpillDir              string
	Slot, Publication     string
	NoReread              bool
	SetReplicaIdentity    bool

	UnloggedChanges   string
	UnloggedChangesIn []string
	Rewrites          []string

	Catalog        string
	CatalogTables  []string
	Where, Columns string
	Metrics        string

	PerTable  []TableSettings
	Routes    []Route
	MergeKeys string

	To                []string
	State             string
	NewOutputs        string
	FileSize          int64
	FileAge           time.Duration
	DeadLetter        string
	KafkaPassword     string
	SchemaRegistry    string
	ToPassword        string
	ToPasswordCommand string
	Deletes           string
	CommitEvery       time.Duration
	KeepSnapshots     time.Duration

	MaskKey                string
	Mask, MaskJSON, NoMask []string

	Format              string
	Compression         string
	Decimals            string
	Binary              string
	ZeroDates           string
	Boolean, NotBoolean []string
	OmitNulls           bool
	NoCSVGuard          bool
	Meta                []string
	MetaPrefix          string

	IncludeBefore, IncludeTransactions bool

	IncludeSchema, IncludeKeys, IncludeSchemaChanges bool
	Truncates                                        string

	Stdout   io.Writer
	Terminal io.Writer
	Log      *slog.Logger
}

// Route is plainrow.Route.
type Route struct {
	Tables, To string
	Merge      bool
}

// TableSettings is plainrow.TableSettings.
type TableSettings struct {
	Tables                    []string
	Where, Columns            string
	UnloggedChanges, Rewrites string
	PartitionBy, OrderBy      string
}

// Input is plainrow.Input, in the same way.
type Input struct {
	Files            []string
	Stdin            io.Reader
	Types, JSON, Key []string
	TrustCatalog     []string

	Databases      []string
	MergeDatabases bool
	SourceTable    string

	Flattened bool
	TimeZone  string

	DecimalHandlingMode, TimePrecisionMode, BinaryHandlingMode string
}

// ConfigError is a mistake in a Config, found before anything was read or written.
type ConfigError struct{ Err error }

func (e *ConfigError) Error() string { return e.Err.Error() }

func (e *ConfigError) Unwrap() error { return e.Err }
