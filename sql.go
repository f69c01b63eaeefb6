package plainrow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/format/jsonvalue"
	"github.com/plainrow/plainrow/internal/sink/grid"
	"github.com/plainrow/plainrow/internal/transform/sql/query"
	"github.com/plainrow/plainrow/internal/transform/sql/script"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// Script is Flink SQL: tables of Flink CDC's connectors, and queries on them. See docs/sql.md.
type Script struct {
	Text string
	// Name is that of its file, for errors.
	Name string
	// AsTable shows what goes to Config.Stdout as a table instead of flat JSON.
	AsTable bool
}

// SQL runs a script as Run does a pipeline. The script names the source, the
// tables and the outputs of INSERT INTO. The results of a SELECT go to config.To.
func SQL(ctx context.Context, s Script, config Config) error {
	r, err := s.prepare(config)
	if err != nil {
		if syntax.NeedsFlink(err) {
			err = fmt.Errorf("%w; add --for flink to get a pipeline and a Flink job that run this script", err)
		}
		return &ConfigError{s.named(err)}
	}
	return r.run(ctx)
}

// named adds the file to an error that has a line.
func (s Script) named(err error) error {
	if _, hasLine := errors.AsType[*syntax.Error](err); hasLine && s.Name != "" {
		return fmt.Errorf("%s, %w", s.Name, err)
	}
	return err
}

func (s Script) parse(c Config) (*script.Script, error) {
	if c.Source != "" || c.Where != "" || c.Columns != "" || len(c.Tables)+len(c.Boolean)+len(c.NotBoolean) > 0 {
		return nil, errors.New("the script says what to read, so sql takes no source, --tables, --where, --columns, --boolean or --not-boolean")
	}
	return script.Parse(s.Text)
}

// reading returns c for a database of a script. What c says wins, but for the password.
func (c Config) reading(d *script.Database) Config {
	c.Source, c.Password, c.Tables = d.URL(), cmp.Or(d.Password, c.Password), d.Patterns()
	c.Start, c.Slot, c.Publication = cmp.Or(c.Start, d.Start), cmp.Or(c.Slot, d.Slot), cmp.Or(c.Publication, d.Publication)
	return c
}

// leaveFlags turns the flag rule off, since a script declares its booleans.
func (r *prepared) leaveFlags() (err error) {
	r.pipeline.Shaper.NotBoolean, err = pattern.Compile("", []string{".*"})
	return err
}

func (r *prepared) reportUnused(s *script.Script) {
	for _, unused := range s.Unused {
		details := []any{"options", strings.Join(unused.Keys, ", ")}
		if unused.Table != "" {
			details = append(details, "table", unused.Table)
		}
		if unused.Matter {
			r.config.Log.Warn("these options have no effect here, so the results may differ from Flink's", details...)
		} else {
			r.config.Log.Info("these options are not needed", details...)
		}
	}
}

func (s Script) prepare(c Config) (r prepared, err error) {
	parsed, err := s.parse(c)
	if err != nil {
		return r, err
	}
	plan, err := parsed.Plan()
	if err != nil {
		return r, err
	}
	showsTable := s.AsTable && c.Format == ""
	byOutput, err := c.route(plan.Queries)
	if err != nil {
		return r, err
	}
	if r, err = prepare(c.reading(plan.Database), (*Config).database); err != nil {
		return r, err
	}
	r.serve(slices.Concat(byOutput...)...)
	for i, to := range c.To {
		output := &r.pipeline.Outputs[i]
		if output.Query = byOutput[i]; to == "-" && showsTable {
			output.Format, output.Sink = grid.Format{Style: jsonvalue.Style{HexBinary: r.config.Binary == "hex"}}, grid.NewSink(r.config.Stdout)
		}
	}
	r.reportUnused(parsed)
	return r, r.leaveFlags()
}

// route checks the queries, sets c.To, and returns the queries of each of its outputs.
// Unless the user chooses the metadata, a field that all queries select is not written twice.
func (c *Config) route(queries []script.Query) (byOutput []query.Several, err error) {
	given, meta := c.To, query.MetadataFields()
	if c.To = nil; len(given) == 0 {
		given = []string{"-"}
	} else if !slices.ContainsFunc(queries, func(q script.Query) bool { return q.To == "" }) {
		return nil, errors.New("--to takes the results of a SELECT, and the script has only INSERT INTO")
	}
	selected := map[string]int{}
	for _, q := range queries {
		columns, err := q.Check()
		if err != nil {
			return nil, err
		}
		for _, field := range meta {
			if slices.ContainsFunc(columns, func(c change.Column) bool { return c.Name == field }) {
				selected[field]++
			}
		}
		destinations := given
		if q.To != "" {
			destinations = []string{q.To}
		}
		for _, to := range destinations {
			if !slices.Contains(c.To, to) {
				c.To, byOutput = append(c.To, to), append(byOutput, nil)
			}
			i := slices.Index(c.To, to)
			byOutput[i] = append(byOutput[i], q.Query)
		}
	}
	// A column of the database may be called op, and a record must still say what happened.
	delete(selected, "op")
	if len(c.Meta) == 0 && c.MetaPrefix == "" && len(selected) > 0 {
		c.Meta = slices.DeleteFunc(meta, func(field string) bool { return selected[field] == len(queries) })
	}
	return byOutput, nil
}
