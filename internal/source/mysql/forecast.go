package mysql

import (
	"cmp"
	"context"
	"fmt"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

// checkForecast finds DDL that was not logged on a table that the log ahead changes too: the logged DDL
// then does not lead to the server's definition. With named, the log has the names of the table's columns.
func (r *reader) checkForecast(ctx context.Context, name schema.Name, named bool) error {
	const attempts = 5
	if !r.at.reached(r.ahead.foreseen[name]) {
		return nil
	}
	for range attempts {
		end := r.ahead.until
		forecast := r.forecast(name)
		finalName, expected := forecast.Result()
		if expected == nil {
			return nil
		}
		today, _, err := r.describeForComparison(finalName)
		if err != nil {
			return err
		}
		if today == nil {
			break
		}
		conflict := expected.Reinterpreted(today)
		if !named {
			conflict = cmp.Or(expected.Conflict(today), conflict, expected.Moved(today))
		}
		if conflict == "" {
			if forecast.Stayed {
				r.ahead.foreseen[name] = end
			}
			return nil
		}
		// The server's answer may hold DDL that was logged after end.
		if err := r.lookAhead(ctx); err != nil {
			return err
		}
		if !r.ahead.touches(finalName, end) {
			return r.doubtColumns(name, conflict)
		}
	}
	r.comparisons.overdue[name] = true
	return nil
}

func (r *reader) forecast(name schema.Name) *schema.Forecast {
	forecast := r.tables.known.Forecast(name)
	for _, s := range r.ahead.statements {
		if !forecast.Apply(s.Statement) {
			break
		}
	}
	return forecast
}

// doubtColumns acts on a conflict, if there is one, in which neither the stored definition nor the server's
// is sure to be that of the next rows. So it stops the run under --unlogged-changes ignore too.
func (r *reader) doubtColumns(name schema.Name, conflict string) error {
	if conflict == "" {
		return nil
	}
	cause := "DDL (" + conflict + ") that was not logged but was found"
	if r.options.Unlogged == source.UnloggedResnapshot {
		return r.unlogged(name, cause, r.at.filePosition)
	}
	err := fmt.Errorf("cannot tell the columns of %s at %s, because of %s; run with --unlogged-changes "+
		"resnapshot to read the table again", name, r.at.filePosition, cause)
	return tableError(name, err, source.UnloggedResnapshot)
}
