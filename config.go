package plainrow

import (
	"io"
	"log/slog"
	"time"

	"github.com/plainrow/plainrow/internal/engine/spec"
)

// Config describes a pipeline. Each field is the flag of the same name, and
// its zero value is the flag's default. See docs/configuration.md.
type Config struct {
	// Source is a URL, such as mysql://user:password@host:3306/db.
	Source string
	// Password is used if the URL has none.
	Password string
	// PasswordCommand is a shell command that prints the password. It runs at each connect, in place of Password.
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

	// UnloggedChanges holds for all tables, and UnloggedChangesIn has TABLE=POLICY rules for some.
	UnloggedChanges   string
	UnloggedChangesIn []string
	Rewrites          []string

	// Catalog is a Hive Metastore's URL, or for Convert also a source's.
	Catalog string
	// CatalogTables holds REGEX=DB.TABLE rules, which name a source table's counterpart in the catalog.
	CatalogTables  []string
	Where, Columns string
	Metrics        string

	// PerTable is the YAML file's per-table. For each setting, the first entry wins that matches a table and has it.
	PerTable []TableSettings
	// Routes holds both --route and --merge, since the first that matches a table wins.
	Routes    []Route
	MergeKeys string

	To         []string
	State      string
	NewOutputs string
	FileSize   int64
	FileAge    time.Duration
	DeadLetter string
	// KafkaPassword is used where a kafka:// URL has a user and no password.
	KafkaPassword  string
	SchemaRegistry string
	// ToPassword is used where the URL of a database in To has none. For an Iceberg catalog it is the secret.
	ToPassword string
	// ToPasswordCommand is to ToPassword what PasswordCommand is to Password.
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

	// Stdout takes the records of the output "-". The default is os.Stdout.
	Stdout io.Writer
	// Terminal, if set, shows progress.
	Terminal io.Writer
	// Log defaults to slog.Default().
	Log *slog.Logger
}

// Route is one --route, or one --merge if its field Merge is true. Its field Tables is the REGEX,
// and To is the NAMESPACE.TABLE. See docs/routes.md.
type Route = spec.Route

// TableSettings has the fields Where, Columns, UnloggedChanges and Rewrites. They replace those of a Config
// for the tables that match a pattern in its field Tables. Its field PartitionBy is for Iceberg and ClickHouse tables,
// and OrderBy is for those of ClickHouse.
type TableSettings = spec.TableSettings

// ConfigError is a mistake in a Config, found before anything was read or written. Its field Err is the cause.
type ConfigError = spec.ConfigError

func (c Config) request() spec.Request { return spec.Request{Config: spec.Config(c)} }
