package plainrow

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/transform/sql/expr"
	"github.com/plainrow/plainrow/internal/transform/sql/query"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// addQuery gives every output --where and --columns.
func (r *prepared) addQuery() (err error) {
	c, q := &r.config, &query.Query{Zone: time.UTC}
	if c.Where == "" && c.Columns == "" {
		return nil
	}
	if c.Where != "" {
		if q.Where, err = syntax.ParseExpression(c.Where); err == nil {
			err = expr.CheckCalls(q.Where)
		}
		if err != nil {
			return flagError("--where", c.Where, err)
		}
	}
	if c.Columns != "" {
		q.Items, err = syntax.ParseItems(c.Columns)
		for i := 0; i < len(q.Items) && err == nil; i++ {
			err = expr.CheckCalls(q.Items[i].Value)
		}
		if err != nil {
			return flagError("--columns", c.Columns, err)
		}
	}
	r.serve(q)
	for i := range r.pipeline.Outputs {
		r.pipeline.Outputs[i].Query = q
	}
	return nil
}

// serve connects queries to the pipeline, and asks the source for the old rows that they need.
func (r *prepared) serve(queries ...*query.Query) {
	for _, q := range queries {
		q.SourceName, q.Truncates, q.Memory, q.KeepBefore = r.config.Name, format.Truncates(r.config.Truncates), r.pipeline.Shaper.Decisions, r.options.Before
		q.Masker = r.pipeline.Masker
	}
	r.options.Before = true
}

func flagError(flag, text string, err error) error {
	if mistake, ok := errors.AsType[*syntax.Error](err); ok && !strings.Contains(text, "\n") {
		return fmt.Errorf("%s: %s", flag, mistake.Message)
	}
	return fmt.Errorf("%s: %w", flag, err)
}
