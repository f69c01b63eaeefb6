package spec

import (
	"context"
	"net/url"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/source"
)

// Source is a database or Debezium's events, configured but not connected.
type Source struct {
	// Identity is what a state remembers of its source.
	Identity string
	// Details are the source's own metadata fields.
	Details []change.Column

	// URL and OpenDatabase are set for a database.
	URL          *url.URL
	OpenDatabase func(context.Context, source.Options) source.Database

	// OpenEvents is set for events. topics is nil unless Topics is set.
	OpenEvents func(ctx context.Context, o source.Options, needs sink.Needs, topics *kafka.Input) source.Source
	// Topics is set for events that come from Kafka.
	Topics *kafka.Origin

	defaultName string
	// eventRules holds the flags that say how events are read.
	eventRules map[string][]string
}

// IsDatabase is false for events.
func (s Source) IsDatabase() bool { return s.OpenDatabase != nil }

func readingOptions(c Config, chosen choices) (o source.Options, err error) {
	o = source.Options{
		UntilCaughtUp: chosen.until == UntilCaughtUp,
		Unlogged:      chosen.unlogged,
		Rewrites:      chosen.rewrites,
		Parallelism:   c.Parallelism,
		Timeout:       c.Timeout,
		SpillDir:      c.SpillDir,
	}
	if o.Start, err = source.ParseStart(c.Start); err != nil {
		return o, err
	}
	err = compilePatterns(
		patternFlag{"--tables", c.Tables, &o.Tables},
		patternFlag{"--exclude-tables", c.ExcludeTables, &o.ExcludeTables},
		patternFlag{"--resnapshot", c.Resnapshot, &o.Resnapshot},
		patternFlag{"--boolean", c.Boolean, &o.Boolean},
		patternFlag{"--not-boolean", c.NotBoolean, &o.NotBoolean},
	)
	return o, err
}

// patternFlag is a flag that takes regular expressions, and the place for them once they are compiled.
type patternFlag struct {
	name  string
	texts []string
	into  *pattern.List
}

func compilePatterns(flags ...patternFlag) (err error) {
	for _, flag := range flags {
		if *flag.into, err = pattern.Compile(flag.name, flag.texts); err != nil {
			return err
		}
	}
	return nil
}
