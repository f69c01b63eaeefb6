package plainrow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/base/textfile"
	"github.com/plainrow/plainrow/internal/format/csv"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/transform/mask"
	"github.com/plainrow/plainrow/internal/transform/sql/query"
)

// GenerateKey makes a file for Config.MaskKey. It never replaces one.
func GenerateKey(path string) error { return mask.Generate(path) }

// RotateKey gives a key file new keys, which later runs use. What the old ones encrypted can still be unmasked.
func RotateKey(path string) error { return mask.Rotate(path) }

// Unmask copies lines of JSON, CSV, dead letters or bare encrypted values to config.Stdout, with
// all that config.MaskKey encrypted in the clear.
func Unmask(input io.Reader, config Config) error {
	if err := config.normalize(); err != nil || config.MaskKey == "" {
		return &ConfigError{cmp.Or(err, errors.New("name the key file with --mask-key"))}
	}
	keys, err := mask.Load(config.MaskKey)
	if err != nil {
		return &ConfigError{fmt.Errorf("--mask-key: %w", err)}
	}
	return keys.Unmask(config.Stdout, textfile.Decode(input), csv.Encoding{NoGuard: config.NoCSVGuard}.AppendText)
}

func (r *prepared) addMasks(c *Config) (err error) {
	switch {
	case c.MaskKey == "" && len(c.Mask)+len(c.MaskJSON)+len(c.NoMask) > 0:
		return errors.New("--mask, --mask-json and --no-mask need --mask-key FILE; make one with plainrow keygen FILE")
	case c.MaskKey == "":
		return nil
	case c.IncludeSchemaChanges:
		return errors.New("--include-schema-changes writes SQL text, whose values cannot be masked; leave it out, or --mask-key")
	}
	m := &mask.Masker{Flags: r.options.Boolean, Resnapshot: r.options.Resnapshot, Details: r.kind.details, Memory: r.pipeline.Shaper.Decisions, Log: c.Log}
	if m.Keys, err = mask.Load(c.MaskKey); err != nil {
		return fmt.Errorf("--mask-key: %w", err)
	}
	var problems [3]error
	m.Columns, problems[0] = mask.ParseRules("--mask", c.Mask)
	m.Members, problems[1] = mask.ParseRules("--mask-json", c.MaskJSON)
	m.Clear, problems[2] = pattern.Compile("--no-mask", c.NoMask)
	if r.pipeline.Masker = m; r.options.DeadLetters != nil {
		r.options.DeadLetters.Seal = m.Keys.SealEvent
	}
	return cmp.Or(problems[:]...)
}

// runMasked checks the rules before the first record if the source can list its columns, and else as they come.
func (r *prepared) runMasked(ctx context.Context) error {
	p := &r.pipeline
	if p.Masker == nil {
		if len(p.Shaper.Decisions.Masks()) > 0 {
			return errors.New("this pipeline masks columns; give its --mask-key")
		}
		return p.Run(ctx)
	}
	database, canList := p.Source.(source.Database)
	if !canList {
		if err := p.Masker.WatchRules(); err != nil {
			return err
		}
		if err := p.Run(ctx); err != nil || len(p.Shaper.Decisions.Masks()) == 0 {
			return err
		}
		return p.Masker.CheckRules(nil)
	}
	tables, err := database.Tables(ctx)
	if ctx.Err() != nil {
		return nil // a stop that was asked for is no failure
	} else if err != nil {
		return err
	}
	p.Masker.DeclaredKeys = r.declaredKeys()
	again := r.tablesToReadAgain(tables)
	if len(again) > 0 {
		r.reopenToReadAgain(ctx, again)
		defer p.Source.Close()
	}
	if err := p.Masker.Survey(tables, p.Saved() != nil); err != nil {
		return err
	}
	for _, table := range again {
		// A filter that cannot work on the masked column must fail before the t record.
		if _, err := p.Layouts(ctx, table); err != nil {
			return err
		}
		r.config.Log.Warn("a personal column that identified rows in the clear is now masked, so the table is read again",
			"table", table.String())
	}
	return p.Run(ctx)
}

// tablesToReadAgain returns those whose rows were identified by a clear column that is now masked by default.
// Only after a t record can such a column be masked.
func (r *prepared) tablesToReadAgain(tables []*change.Table) (again []*change.Table) {
	// A registry may refuse the column's new type, and would do so after the t record.
	if !r.writesTruncates() || r.config.SchemaRegistry != "" {
		return nil
	}
	for _, table := range tables {
		if r.pipeline.Masker.NeedsResnapshot(table) {
			again = append(again, table)
		}
	}
	return again
}

// reopenToReadAgain opens a second source, since a source takes its options when it is opened.
func (r *prepared) reopenToReadAgain(ctx context.Context, tables []*change.Table) {
	var names []pattern.Name
	for _, table := range tables {
		names = append(names, pattern.Name{Owner: table.Namespace(), Name: table.Name})
	}
	r.readAgain(names)
	r.pipeline.Source = r.kind.open(ctx, r.options)
	r.pipeline.Shaper.HoldsOtherThanFlags = sampler(r.pipeline.Source)
}

// writesTruncates reports whether a t record reaches every output.
func (r *prepared) writesTruncates() bool {
	needsChoice := slices.ContainsFunc(r.outputs, func(o output) bool { return o.format == "debezium" })
	for _, q := range r.outputQueries() {
		if q.AppendOnly {
			return false
		}
		needsChoice = needsChoice || q.Upserts
	}
	return !needsChoice || r.config.Truncates == "emit"
}

func (r *prepared) declaredKeys() (keys []string) {
	for _, q := range r.outputQueries() {
		if q.Source != nil {
			keys = append(keys, q.Source.Key...)
		}
		if q.Target != nil {
			keys = append(keys, q.Target.Key...)
		}
	}
	return keys
}

func (r *prepared) outputQueries() (queries []*query.Query) {
	for _, output := range r.pipeline.Outputs {
		switch q := output.Query.(type) {
		case *query.Query:
			queries = append(queries, q)
		case query.Several:
			queries = append(queries, q...)
		}
	}
	return queries
}
