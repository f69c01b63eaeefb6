package plainrow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/external/hive"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/debezium"
)

// Input describes Debezium's events for Convert. Each field is the flag of the
// same name. See docs/debezium.md.
type Input struct {
	// Files are read in order. None, or "-", means Stdin. One kafka:// URL stands for the topics that it names.
	Files []string
	// Stdin defaults to os.Stdin.
	Stdin            io.Reader
	Types, JSON, Key []string
	TrustCatalog     []string

	Databases      []string
	MergeDatabases bool
	SourceTable    string

	DecimalHandlingMode, TimePrecisionMode, BinaryHandlingMode string
}

// Convert writes Debezium's JSON events to the outputs of config, whose Source must be empty.
func Convert(ctx context.Context, input Input, config Config) error {
	for {
		r, err := prepare(config, input.kind)
		if err != nil {
			return &ConfigError{err}
		}
		// Nobody fences the member of a group, so its transaction has only timed out.
		if err = r.run(ctx); !errors.Is(err, kafka.ErrFenced) || r.config.topics == nil || r.config.topics.Group == nil {
			return err
		}
		r.config.Log.Warn("a transaction outlasted --timeout, so its events are read again")
	}
}

func (in Input) kind(c *Config, options source.Options) (sourceKind, error) {
	config, err := in.config()
	if config.QuoteDecimals = c.Decimals == "string"; err == nil && c.Source != "" {
		err = errors.New("convert takes files, and a database only as its catalog")
	}
	if err == nil && len(in.TrustCatalog) > 0 && c.Catalog == "" {
		err = errors.New("--trust-catalog needs a --catalog")
	}
	for _, text := range c.To {
		o, _ := c.parseOutput(text) // a mistake is reported when the outputs are made
		config.NeedsNames = config.NeedsNames || o.directory != "" || o.kafka != nil
		config.FixedColumns = config.FixedColumns || o.format != "flat" && o.format != "debezium"
	}
	identity := "Debezium's events"
	if err == nil && slices.ContainsFunc(in.Files, kafka.IsURL) {
		c.topics, err = in.topics(c)
		config.Topics, config.SkipTruncates, identity = c.topics, c.Truncates == "skip", "Debezium's topics"
	}
	if err == nil {
		config.CatalogSystem = c.catalogSystem()
		config.CatalogTables, err = hive.ParseRules(c.CatalogTables)
	}
	catalog, problem := c.eventCatalog(options)
	return sourceKind{
		identity: identity, details: debezium.Details, eventRules: in.rules(),
		open: func(ctx context.Context, options source.Options) source.Source {
			config.Catalog = catalog(ctx, options)
			return debezium.New(config, options)
		},
	}, cmp.Or(err, problem)
}

// rules returns the flags that the state remembers.
func (in Input) rules() map[string][]string {
	rules := map[string][]string{"--types": in.Types, "--json": in.JSON, "--key": in.Key}
	for flag, mode := range map[string]string{
		"--decimal-handling-mode": in.DecimalHandlingMode,
		"--time-precision-mode":   in.TimePrecisionMode,
		"--binary-handling-mode":  in.BinaryHandlingMode,
	} {
		if mode != "" {
			rules[flag] = []string{strings.ToLower(mode)}
		}
	}
	return rules
}

func (in Input) topics(c *Config) (*kafka.Input, error) {
	if len(in.Files) > 1 {
		return nil, errors.New("convert reads either files or one kafka:// URL, whose regular expression may match many topics")
	}
	origin, err := kafka.ParseOrigin(in.Files[0], c.KafkaPassword)
	return &kafka.Input{Origin: origin}, err
}

func (in Input) config() (config debezium.Config, err error) {
	config = debezium.Config{
		Files: in.Files, Stdin: in.Stdin, MergeDatabases: in.MergeDatabases, SourceTable: in.SourceTable,
	}
	if len(in.Files) == 0 {
		config.Files = []string{"-"}
	}
	if in.Stdin == nil {
		config.Stdin = os.Stdin
	}
	if in.SourceTable != "" && slices.Contains(strings.Split(in.SourceTable, "."), "") {
		err = fmt.Errorf("--source-table %s: write TABLE or DB.TABLE", in.SourceTable)
	}
	compile := func(flag string, texts []string) pattern.List {
		list, problem := pattern.Compile(flag, texts)
		err = cmp.Or(err, problem)
		return list
	}
	config.JSON = compile("--json", in.JSON)
	config.Trusted = compile("--trust-catalog", in.TrustCatalog)
	config.Databases = compile("--databases", in.Databases)
	for _, text := range in.Types {
		rule, problem := debezium.ParseTypeRule(text)
		config.Types, err = append(config.Types, rule), cmp.Or(err, problem)
	}
	for _, text := range in.Key {
		rule, problem := debezium.ParseKeyRule(text)
		config.Keys, err = append(config.Keys, rule), cmp.Or(err, problem)
	}
	var problems [3]error
	config.DecimalMode, problems[0] = debezium.DecimalModes.ParseOptional("--decimal-handling-mode", in.DecimalHandlingMode)
	config.BinaryMode, problems[1] = debezium.BinaryModes.ParseOptional("--binary-handling-mode", in.BinaryHandlingMode)
	config.TimeMode, problems[2] = debezium.TimeModes.ParseOptional("--time-precision-mode", in.TimePrecisionMode)
	return config, cmp.Or(err, problems[0], problems[1], problems[2])
}
