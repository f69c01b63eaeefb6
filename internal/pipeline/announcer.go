package pipeline

import (
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/transform/decisions"
	"github.com/plainrow/plainrow/internal/transform/route"
)

// mostVaryingColumns ends the announcements of a table whose events keep bringing new members.
const mostVaryingColumns = 256

// announcer decides which s records one output gets. It must be called in the order of the changes.
//
// What it has announced is a decision with a place in the log. So the checkpoint that keeps an s record also
// keeps it from coming again, and a crash that takes the record back also takes back the memory of it.
type announcer struct {
	output    int
	outputID  string
	encoding  sink.Announcer
	decisions *decisions.Store
	// router is nil if the pipeline has no routes.
	router *route.Router
}

// announcement is an s record that is yet to be encoded.
type announcement struct {
	output  int
	encoder sink.Encoder
}

func newAnnouncers(p *Pipeline) (all []announcer) {
	for i, branch := range p.Planner.Branches {
		if branch.Announcer != nil {
			id := p.Outputs[i].Writer.ID()
			all = append(all, announcer{i, id, branch.Announcer, p.Planner.Shaper.Decisions, branch.Router})
		}
	}
	return all
}

// appendLayout appends an announcement, unless the output's readers know the plan's layout.
func (a announcer) appendLayout(dst []announcement, p *plan) ([]announcement, error) {
	layout := p.branches[a.output].table
	if layout == nil {
		return dst, nil
	}
	known, repeat := a.decisions.AnnouncedInPlaceOf(layout, a.outputID)
	if known != nil && known.Varies && len(known.Columns) >= mostVaryingColumns {
		return dst, nil
	}
	step := nextChange(known, layout)
	if known != nil && step.After.Varies {
		settleVarying(step, layout)
	}
	a.decisions.SetAnnounced(a.outputID, step.After)
	if !repeat && isSameLayout(step, isSameWhenAnnounced) {
		return dst, nil
	}
	return a.append(dst, step)
}

func isSameWhenAnnounced(a, b change.Column) bool { return a.Name == b.Name && !isRetyped(a, b) }

// settleVarying makes a widened layout true of the next rows too, in ways that later rows cannot undo.
func settleVarying(step change.SchemaChange, next *change.Table) {
	for _, column := range next.Columns {
		held := &step.After.Columns[columnNamed(step.After, column.Name)]
		if !isSameType(held.Type, column.Type) {
			held.Type = change.Type{Kind: change.JSON, Form: change.Untyped}
			held.Native = ""
		}
	}
	// Some events may lack the key's members.
	if len(next.Key) == 0 {
		step.After.Key = slices.Clone(step.Before.Key)
	}
}

// appendDrop appends an announcement if the output's readers know the table.
func (a announcer) appendDrop(dst []announcement, table string) ([]announcement, error) {
	known, _ := a.decisions.Announced(table, a.outputID)
	if known == nil {
		return dst, nil
	}
	if a.router != nil && a.router.IsTaken(known) {
		return dst, nil // readers would drop the table that has taken its place
	}
	return a.append(dst, change.SchemaChange{Before: known})
}

func (a announcer) append(dst []announcement, step change.SchemaChange) ([]announcement, error) {
	encoder, err := a.encoding.Announce(describe(step))
	return append(dst, announcement{a.output, encoder}), err
}

// encodeAnnouncements gives them the time and the position of the run's first row, if it has one.
func (w *worker) encodeAnnouncements(into *encoded, r run) error {
	origin := &change.Origin{Millis: change.UnknownTime}
	if len(r.changes) > 0 {
		origin = r.changes[0].Origin
	}
	for _, a := range r.announcements {
		record := []change.Change{{Op: change.Define, Origin: origin, Seq: r.announcementSeq}}
		if err := w.encodeFor(into, a.output, a.encoder, record); err != nil {
			return err
		}
	}
	return nil
}
