package plainrow

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/external/kafka"
	"github.com/plainrow/plainrow/internal/pipeline/settings"
	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// comparison is how a start differs from the pipeline's earlier runs.
type comparison struct {
	// before is nil on a first run.
	before, now *settings.Settings
	// ids are those of this run's outputs, in order.
	ids []string
	// staying is the captured tables that are still selected. Events do not list theirs.
	staying     []pattern.Name
	topics      topicCounts
	differences []settings.Difference
	// givenStart is --start, or empty if the user has left it out.
	givenStart string
}

func (r *prepared) compare(ctx context.Context, clusters []*kafka.Cluster, decisions *decisions.Store) (*comparison, error) {
	before, err := settings.Unmarshal(decisions.Settings(), r.cipher())
	if err != nil {
		return nil, err
	}
	c := &comparison{before: before, givenStart: r.givenStart}
	if before == nil && r.pipeline.Saved() == nil {
		return c, nil
	}
	if c.ids, err = r.outputIDs(clusters); err != nil {
		return nil, err
	}
	c.now = r.settings(c.ids)
	if before == nil {
		c.before = r.assumedSettings(c.now)
	}
	if r.config.Source == "" {
		c.add(settings.OfEvents(c.before, c.now)...)
	} else if err := r.compareTables(ctx, c, decisions); err != nil {
		return nil, err
	}
	c.add(settings.OfRecords(c.before, c.now, c.staying)...)
	if err := r.compareTopics(c, clusters, decisions); err != nil {
		return nil, err
	}
	r.compareOutputs(c)
	return c, nil
}

func (c *comparison) add(found ...settings.Difference) {
	c.differences = append(c.differences, found...)
}

// outputIDs claims nothing.
func (r *prepared) outputIDs(clusters []*kafka.Cluster) (ids []string, _ error) {
	for i, o := range r.outputs {
		if o.kafka != nil {
			ids, clusters = append(ids, o.kafka.ID(clusters[0])), clusters[1:]
			continue
		}
		id, err := r.tryClaim(o, r.pipeline.Outputs[i].Sink)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// assumedSettings stands in for those of a state of format 1, which knows only its tables and its outputs.
func (r *prepared) assumedSettings(now *settings.Settings) *settings.Settings {
	assumed := *now
	assumed.Start, assumed.Outputs = "", map[string]settings.Output{}
	for _, o := range r.pipeline.State.Outputs {
		assumed.Outputs[o.ID] = settings.Output{Name: o.Name, Values: now.Outputs[o.ID].Values}
	}
	return &assumed
}

func (r *prepared) compareTables(ctx context.Context, c *comparison, decisions *decisions.Store) error {
	r.options.Pipeline = r.pipeline.State.Pipeline
	database := r.kind.open(ctx, r.options).(source.Database)
	defer database.Close()
	captured, err := database.Captured(r.pipeline.Saved())
	if err != nil {
		return fmt.Errorf("cannot read the stored position: %w", err)
	}
	var leaving []settings.Difference
	c.staying, leaving = settings.Leaving(captured, r.options.Tables, r.options.ExcludeTables)
	c.add(leaving...)
	if leaving != nil {
		if err := r.refuseMistypedTables(ctx, database, captured); err != nil {
			return err
		}
	}
	return r.compareColumns(ctx, c, database, decisions)
}

// refuseMistypedTables keeps a typo from being taken for the wish to leave tables out.
func (r *prepared) refuseMistypedTables(ctx context.Context, database source.Database, captured []pattern.Name) error {
	selected, err := database.Tables(ctx)
	if err != nil {
		return err
	}
	names := slices.Clone(captured)
	for _, table := range selected {
		names = append(names, pattern.Name{Owner: table.Namespace(), Name: table.Name})
	}
	return r.options.Tables.RequireMatches("--tables", "table", names)
}

func (r *prepared) compareOutputs(c *comparison) {
	if r.options.Resnapshot.MatchesAll() || r.config.NewOutputs == "changes" {
		return // these are the ways to change outputs
	}
	for _, id := range slices.Sorted(maps.Keys(c.before.Outputs)) {
		// Standard output holds nothing that could fall behind. Unfinished files get an error of their own.
		isUnfinished := func(o state.Output) bool { return o.ID == id && o.Unfinished != nil }
		if !slices.Contains(c.ids, id) && id != "-" && !slices.ContainsFunc(r.pipeline.State.Outputs, isUnfinished) {
			c.add(settings.Difference{Text: "the output " + c.before.Outputs[id].Name + " would be left out"})
		}
	}
	// By itself, a new output gets the pipeline's own error, which names more ways on.
	if len(c.differences) == 0 && !r.config.Reconfigure {
		return
	}
	for _, id := range c.ids {
		if _, known := c.before.Outputs[id]; !known {
			text := c.now.Outputs[id].Name + " is new to this state and lacks the earlier rows " +
				"(--new-outputs changes gives it only new changes)"
			c.add(settings.Difference{Text: text, Stale: c.staying})
		}
	}
}

// ignoredStart tells that --start has no effect. That is a warning unless the first run had the same.
func (c *comparison) ignoredStart() (_ source.Finding, ignored bool) {
	if c.before == nil || c.givenStart == "" {
		return source.Finding{}, false
	}
	notice := source.Finding{
		Severity: source.Fine,
		Subject:  "start",
		Message:  "--start " + c.givenStart + " is for a first run, and this one goes on from the stored position",
	}
	if !strings.EqualFold(c.givenStart, c.before.Start) {
		notice.Severity = source.Warning
		notice.Fix = "use --resnapshot to read tables again, or a new state to start elsewhere"
	}
	return notice, true
}
