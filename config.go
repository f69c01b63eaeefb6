package plainrow

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/observe/deadletter"
	"github.com/plainrow/plainrow/internal/observe/status"
	"github.com/plainrow/plainrow/internal/source"
)

// Config describes a pipeline. Each field is the flag of the same name, and
// its zero value is the flag's default. See docs/configuration.md.
type Config struct {
	// Source is a URL, such as mysql://user:password@host:3306/db.
	Source string
	// Password is used if the URL has none.
	Password string
	Name     string

	Tables, ExcludeTables []string
	Start                 string
	Until                 string
	Resnapshot            []string
	Reconfigure           bool
	UnloggedChanges       string
	Parallelism           int
	ServerID              uint32
	Timeout               time.Duration
	SpillDir              string
	Slot, Publication     string
	NoReread              bool

	// Catalog is a Hive Metastore's URL, or for Convert also a source's.
	Catalog string
	// CatalogTables holds REGEX=DB.TABLE rules, which name a source table's twin in the catalog.
	CatalogTables  []string
	Where, Columns string
	Metrics        string

	To         []string
	State      string
	NewOutputs string
	FileSize   int64
	FileAge    time.Duration
	DeadLetter string
	// KafkaPassword is used where a kafka:// URL has a user and no password.
	KafkaPassword  string
	SchemaRegistry string

	MaskKey                string
	Mask, MaskJSON, NoMask []string

	Format              string
	Decimals            string
	Binary              string
	Boolean, NotBoolean []string
	OmitNulls           bool
	NoCSVGuard          bool
	Meta                []string
	MetaPrefix          string

	IncludeSchema, IncludeKeys, IncludeSchemaChanges bool
	Truncates                                        string

	// Stdout takes the records of the output "-". The default is os.Stdout.
	Stdout io.Writer
	// Terminal, if set, shows progress.
	Terminal io.Writer
	// Log defaults to slog.Default().
	Log *slog.Logger

	// topics is set for a Convert that reads Kafka.
	topics *kafka.Input
}

// ConfigError is a mistake in a Config, found before anything was read or written.
type ConfigError struct{ Err error }

func (e *ConfigError) Error() string { return e.Err.Error() }

func (e *ConfigError) Unwrap() error { return e.Err }

const mostParallelism = 64

// normalize fills in the defaults and checks the choices.
func (c *Config) normalize() error {
	c.Start = cmp.Or(c.Start, string(source.StartInitial))
	c.Parallelism = cmp.Or(c.Parallelism, 4)
	c.Timeout = cmp.Or(c.Timeout, 30*time.Second)
	c.FileSize = cmp.Or(c.FileSize, 128<<20)
	c.FileAge = cmp.Or(c.FileAge, time.Minute)
	c.Log = cmp.Or(c.Log, slog.Default())
	if c.Stdout == nil {
		c.Stdout = os.Stdout
	}
	if len(c.To) == 0 {
		c.To = []string{"-"}
	}
	switch {
	case c.Parallelism < 1 || c.Parallelism > mostParallelism:
		return fmt.Errorf("--parallelism %d: use 1 to %d", c.Parallelism, mostParallelism)
	case c.Timeout < 100*time.Millisecond:
		return fmt.Errorf("--timeout %s: use at least 100ms", c.Timeout)
	case c.FileSize < 0 || c.FileAge < 0:
		return errors.New("--file-size and --file-age cannot be negative")
	}
	return cmp.Or(
		choose("--until", &c.Until, "stopped", "caught-up"),
		choose("--unlogged-changes", &c.UnloggedChanges, "stop", "resnapshot", "ignore"),
		choose("--new-outputs", &c.NewOutputs, "refuse", "changes"),
		choose("--format", &c.Format, formats...),
		choose("--decimals", &c.Decimals, "number", "string", "double", "precise"),
		choose("--truncates", &c.Truncates, "stop", "emit", "skip"),
		choose("--binary", &c.Binary, "base64", "hex"),
	)
}

// choose takes the first choice as the default.
func choose(flag string, value *string, choices ...string) error {
	given := *value
	if *value = cmp.Or(strings.ToLower(given), choices[0]); !slices.Contains(choices, *value) {
		return fmt.Errorf("%s %s: use %s", flag, given, strings.Join(choices, " or "))
	}
	return nil
}

// commonUser lets an Oracle user such as C##CDC be typed as it is.
var commonUser = regexp.MustCompile(`(?i)^(oracle://c)##`)

// sourceURL never quotes the URL in an error, since it may hold a password.
func (c *Config) sourceURL() (*url.URL, error) {
	if c.Source == "" {
		return nil, errors.New("no source is given; name one as in mysql://user:password@host:3306/db")
	}
	text := commonUser.ReplaceAllString(c.Source, "${1}%23%23")
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || strings.Contains(u.EscapedPath()+u.RawQuery, "@") || strings.Contains(text, "#") {
		example := "mysql://user:password@host:3306/db"
		if strings.HasPrefix(strings.TrimPrefix(strings.ToLower(text), "jdbc:"), "oracle:") {
			example = "oracle://user:password@host:1521/service (or ?sid=SID)"
		}
		return nil, errors.New("the source is not a URL such as " + example + "; " +
			"percent-encode a password's spaces and punctuation, or give it in PLAINROW_PASSWORD")
	}
	if password, _ := u.User.Password(); password == "" && c.Password != "" {
		u.User = url.UserPassword(u.User.Username(), c.Password)
	}
	return u, nil
}

func (c *Config) sourceOptions() (o source.Options, err error) {
	o = source.Options{
		UntilCaughtUp: c.Until == "caught-up", Unlogged: source.Unlogged(c.UnloggedChanges), Parallelism: c.Parallelism,
		Timeout: c.Timeout, Details: len(c.Meta) > 0, SpillDir: c.SpillDir, Log: c.Log, Board: new(status.Board),
	}
	if c.DeadLetter != "" {
		o.DeadLetters = &deadletter.File{Path: c.DeadLetter, Board: o.Board}
	}
	compile := func(flag string, texts []string) pattern.List {
		list, problem := pattern.Compile(flag, texts)
		err = cmp.Or(err, problem)
		return list
	}
	o.Start, err = source.ParseStart(c.Start)
	o.Tables, o.ExcludeTables, o.Resnapshot = compile("--tables", c.Tables), compile("--exclude-tables", c.ExcludeTables), compile("--resnapshot", c.Resnapshot)
	o.Boolean, o.NotBoolean = compile("--boolean", c.Boolean), compile("--not-boolean", c.NotBoolean)
	return o, err
}
