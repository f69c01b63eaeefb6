package source

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/plainrow/plainrow/internal/base/choice"
	"github.com/plainrow/plainrow/internal/base/pattern"
)

// Unlogged is what to do about a change that the log does not carry.
type Unlogged string

// The choices of --unlogged-changes.
const (
	UnloggedStop       Unlogged = "stop"
	UnloggedResnapshot Unlogged = "resnapshot"
	UnloggedIgnore     Unlogged = "ignore"
)

// UnloggedPolicies are the choices of --unlogged-changes.
var UnloggedPolicies = choice.Set[Unlogged]{UnloggedStop, UnloggedResnapshot, UnloggedIgnore}

// TableError stops a run at a point of the log where every later run would stop too,
// unless it reads the table again or leaves it out.
type TableError struct {
	// Table is a qualified name.
	Table string
	Err   error
	// PassedBy lists the choices of --unlogged-changes that also get past it.
	PassedBy []Unlogged
}

func (e *TableError) Error() string { return e.Err.Error() }

func (e *TableError) Unwrap() error { return e.Err }

// OnUnlogged reports whether a table is to be read again after such a change, or stops the run.
func (o *Options) OnUnlogged(table pattern.Name, cause string) (resnapshot bool, err error) {
	policy := o.Unlogged.For(table)
	if policy == UnloggedStop {
		// For all tables, ignore would also turn off the following of cascades.
		err := fmt.Errorf("%s may have changed rows of %s that the log does not show; "+
			"run with --unlogged-changes resnapshot to read the table again, "+
			"or --unlogged-changes '%s=ignore' to leave the output as it is",
			cause, table, regexp.QuoteMeta(table.String()))
		return false, &TableError{table.String(), err, []Unlogged{UnloggedResnapshot, UnloggedIgnore}}
	}
	o.Log.Warn("rows changed that the log does not show", "table", table.String(), "cause", cause, "action", policy)
	return policy == UnloggedResnapshot, nil
}

// UnusableError says that the log cannot be continued from the position.
type UnusableError struct{ cause string }

func (e UnusableError) Error() string {
	return e.cause + "; run with --resnapshot '.*' to read all tables again and go on from there"
}

// Unusable makes an UnusableError.
func Unusable(format string, arguments ...any) error {
	return UnusableError{fmt.Sprintf(format, arguments...)}
}

// CheckPatterns fails on a pattern that matches none of the tables.
func (o *Options) CheckPatterns(candidates, selected []pattern.Name, resumed bool) error {
	if err := o.Tables.RequireMatches("--tables", "table", candidates); err != nil {
		return err
	}
	if len(selected) == 0 && len(candidates) > 0 && len(o.ExcludeTables) > 0 {
		return errors.New("--exclude-tables leaves no table to capture")
	}
	for _, err := range []error{
		o.ExcludeTables.RequireMatches("--exclude-tables", "table", candidates),
		o.Unlogged.patterns().RequireMatches("--unlogged-changes", "table", candidates),
		o.Rewrites.patterns().RequireMatches("--rewrites", "table", candidates),
	} {
		if err := o.forgiveIf(resumed, err); err != nil {
			return err
		}
	}
	return o.Resnapshot.RequireMatches("--resnapshot", "table", selected)
}

// CheckColumns fails on a pattern for flags that matches none of the integer columns.
func (o *Options) CheckColumns(columns []pattern.Name, resumed bool) error {
	if err := o.Boolean.RequireMatches("--boolean", "integer column", columns); err != nil {
		return o.forgiveIf(resumed, err)
	}
	return o.forgiveIf(resumed, o.NotBoolean.RequireMatches("--not-boolean", "integer column", columns))
}

// forgiveIf lets a pipeline restart after what a pattern matched is dropped.
func (o *Options) forgiveIf(resumed bool, err error) error {
	if err != nil && resumed {
		o.Log.Warn(err.Error())
		return nil
	}
	return err
}
