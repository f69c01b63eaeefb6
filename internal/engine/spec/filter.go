package spec

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/transform/sql/expr"
	"github.com/plainrow/plainrow/internal/transform/sql/query"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// parseFilter reads --where and --columns. It returns nil if neither is given.
func parseFilter(where, columns string) (q *query.Query, err error) {
	if where == "" && columns == "" {
		return nil, nil
	}
	q = &query.Query{Zone: time.UTC}
	if where != "" {
		if err := parseWhere(q, where); err != nil {
			return nil, flagError("--where", where, err)
		}
	}
	if columns != "" {
		if err := parseColumns(q, columns); err != nil {
			return nil, flagError("--columns", columns, err)
		}
	}
	return q, nil
}

func parseWhere(into *query.Query, text string) (err error) {
	if into.Where, err = syntax.ParseExpression(text); err != nil {
		return err
	}
	return expr.CheckCalls(into.Where)
}

func parseColumns(into *query.Query, text string) (err error) {
	if into.Items, err = syntax.ParseItems(text); err != nil {
		return err
	}
	for _, item := range into.Items {
		if err := expr.CheckCalls(item.Value); err != nil {
			return err
		}
	}
	return nil
}

// flagError leaves out the number of the line if there is only one.
func flagError(flag, text string, err error) error {
	if mistake, ok := errors.AsType[*syntax.Error](err); ok && !strings.Contains(text, "\n") {
		return fmt.Errorf("%s: %s", flag, mistake.Message)
	}
	return fmt.Errorf("%s: %w", flag, err)
}
