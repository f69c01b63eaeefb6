package spec

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/decimal"
	"github.com/plainrow/plainrow/internal/external/hive"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/external/registry"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/debezium"
)

func eventSource(in Input, c Config, chosen choices, start source.Start) (s Source, err error) {
	config, err := eventConfig(in)
	if err != nil {
		return s, err
	}
	if c.Source != "" {
		return s, errors.New("convert takes files, and a database only as its catalog")
	}
	if len(in.TrustCatalog) > 0 && c.Catalog == "" {
		return s, errors.New("--trust-catalog needs a --catalog")
	}
	config.QuoteDecimals = chosen.decimals == decimal.AsString

	s = Source{Identity: "Debezium's events", Details: debezium.Details, eventRules: eventRules(in)}
	if slices.ContainsFunc(in.Files, kafka.IsURL) {
		if s.Topics, err = parseTopics(in.Files, c.KafkaPassword); err != nil {
			return s, err
		}
		s.Identity = "Debezium's topics"
		config.SkipTruncates = chosen.truncates == format.SkipTruncates
	}

	if c.SchemaRegistry != "" {
		if config.Registry, err = registry.New(c.SchemaRegistry, c.Timeout, c.Log); err != nil {
			return s, err
		}
	}

	config.CatalogSystem = catalogSystem(c.Catalog)
	if config.CatalogTables, err = hive.ParseRules(c.CatalogTables); err != nil {
		return s, err
	}
	openCatalog, err := eventCatalog(c, start)
	if err != nil {
		return s, err
	}

	s.OpenEvents = func(ctx context.Context, o source.Options, needs sink.Needs, topics *kafka.Input) source.Source {
		config := config
		config.Topics = topics
		config.Catalog = openCatalog(ctx, o)
		config.NeedsNames = needs.TableNames
		config.FixedColumns = needs.FixedColumns
		return debezium.New(config, o)
	}
	return s, nil
}

func parseTopics(files []string, password string) (*kafka.Origin, error) {
	if len(files) > 1 {
		return nil, errors.New("convert reads either files or one kafka:// URL, " +
			"whose regular expression may match many topics")
	}
	origin, err := kafka.ParseOrigin(files[0], password)
	return &origin, err
}

// eventRules returns the flags that the state remembers.
func eventRules(in Input) map[string][]string {
	rules := map[string][]string{"--types": in.Types, "--json": in.JSON, "--key": in.Key}
	modes := map[string]string{
		"--decimal-handling-mode": in.DecimalHandlingMode,
		"--time-precision-mode":   in.TimePrecisionMode,
		"--binary-handling-mode":  in.BinaryHandlingMode,
	}
	for flag, mode := range modes {
		if mode != "" {
			rules[flag] = []string{strings.ToLower(mode)}
		}
	}
	if in.Flattened {
		rules["--flattened"] = []string{"true"}
	}
	if in.TimeZone != "" {
		rules["--time-zone"] = []string{in.TimeZone}
	}
	return rules
}

func eventConfig(in Input) (c debezium.Config, err error) {
	c = debezium.Config{
		Files:          in.Files,
		Stdin:          in.Stdin,
		MergeDatabases: in.MergeDatabases,
		SourceTable:    in.SourceTable,
		Flattened:      in.Flattened,
	}
	if len(in.Files) == 0 {
		c.Files = []string{"-"}
	}
	if in.Stdin == nil {
		c.Stdin = os.Stdin
	}
	if in.SourceTable != "" && slices.Contains(strings.Split(in.SourceTable, "."), "") {
		return c, fmt.Errorf("--source-table %s: write TABLE or DB.TABLE", in.SourceTable)
	}
	if in.TimeZone != "" {
		if c.TimeZone, err = debezium.ParseTimeZone(in.TimeZone); err != nil {
			return c, err
		}
	}
	err = compilePatterns(
		patternFlag{"--json", in.JSON, &c.JSON},
		patternFlag{"--trust-catalog", in.TrustCatalog, &c.Trusted},
		patternFlag{"--databases", in.Databases, &c.Databases},
	)
	if err != nil {
		return c, err
	}
	if c.Types, err = parseEach(in.Types, debezium.ParseTypeRule); err != nil {
		return c, err
	}
	if c.Keys, err = parseEach(in.Key, debezium.ParseKeyRule); err != nil {
		return c, err
	}
	c.DecimalMode, err = debezium.DecimalModes.ParseOptional("--decimal-handling-mode", in.DecimalHandlingMode)
	if err != nil {
		return c, err
	}
	c.BinaryMode, err = debezium.BinaryModes.ParseOptional("--binary-handling-mode", in.BinaryHandlingMode)
	if err != nil {
		return c, err
	}
	c.TimeMode, err = debezium.TimeModes.ParseOptional("--time-precision-mode", in.TimePrecisionMode)
	return c, err
}

func parseEach[T any](texts []string, parse func(string) (T, error)) (all []T, err error) {
	for _, text := range texts {
		one, err := parse(text)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}
