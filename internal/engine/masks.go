package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/base/textfile"
	"github.com/plainrow/plainrow/internal/engine/spec"
	"github.com/plainrow/plainrow/internal/format"
	"github.com/plainrow/plainrow/internal/format/csv"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// startTransforms builds those of a run. It checks the masks' rules before the first record if the source can list
// its columns, and else has them checked as they come. stale is that of the opening, and what the masks add to it.
func startTransforms(ctx context.Context, s *session, held *heldState, o opening) (*transforms, []pattern.Name, error) {
	if s.spec.Masks != nil && s.spec.Source.IsDatabase() {
		return surveyMasks(ctx, s, held, o)
	}
	t, err := newTransforms(s, held.made, o.stale)
	if err != nil {
		return nil, nil, err
	}
	if t.masker != nil {
		return t, o.stale, t.masker.WatchRules()
	}
	if len(held.made.Masks()) > 0 {
		return nil, nil, errors.New("this pipeline masks columns; give its --mask-key")
	}
	return t, o.stale, nil
}

func surveyMasks(ctx context.Context, s *session, held *heldState, o opening) (*transforms, []pattern.Name, error) {
	database := s.openDatabase(ctx, o)
	defer database.Close()
	tables, err := database.Tables(ctx)
	if err != nil {
		return nil, nil, err
	}
	again := tablesToMaskAgain(s, held.made, tables)
	stale := slices.Concat(o.stale, again)
	t, err := newTransforms(s, held.made, stale)
	if err != nil {
		return nil, nil, err
	}
	if err := t.masker.Survey(tables, held.state.Position != nil); err != nil {
		return nil, nil, err
	}
	// A filter that cannot work on the masked column must fail before the t record.
	if err := tryLayouts(ctx, t.planner(database), tables, again); err != nil {
		return nil, nil, err
	}
	for _, table := range again {
		s.log.Warn("a personal column that identified rows in the clear is now masked, so the table is read again",
			"table", table.String())
	}
	return t, stale, nil
}

// tablesToMaskAgain returns those whose rows were identified by a clear column that is now masked by default.
// Only after a t record can such a column be masked.
func tablesToMaskAgain(s *session, made *decisions.Store, tables []*change.Table) (again []pattern.Name) {
	// A registry may refuse the column's new type, and would do so after the t record.
	if !writesTruncates(s.spec) || s.spec.SchemaRegistry != "" {
		return nil
	}
	masker := newMasker(s, made, nil)
	for _, table := range tables {
		if masker.NeedsResnapshot(table) {
			again = append(again, nameOf(table))
		}
	}
	return again
}

// writesTruncates reports whether a t record reaches every output.
func writesTruncates(s *spec.Spec) bool {
	needsChoice := s.HasForeignFormat()
	for _, q := range s.Queries() {
		if q.AppendOnly {
			return false
		}
		needsChoice = needsChoice || q.Upserts
	}
	return !needsChoice || s.Records.Truncates == format.EmitTruncates
}

// checkMasksAtEnd fails on a rule that has matched no column of any event.
func (t *transforms) checkMasksAtEnd() error {
	if t.masker == nil || t.session.spec.Source.IsDatabase() || len(t.made.Masks()) == 0 {
		return nil
	}
	return t.masker.CheckRules(nil)
}

// Unmask copies lines to c.Stdout, with all that c.MaskKey encrypted in the clear.
func Unmask(input io.Reader, c spec.Config) error {
	keys, err := spec.Keys(c)
	if err != nil {
		return err
	}
	return keys.Unmask(stdout(c), textfile.Decode(input), csv.Encoding{NoGuard: c.NoCSVGuard}.AppendText)
}

func stdout(c spec.Config) io.Writer { return cmp.Or[io.Writer](c.Stdout, os.Stdout) }
