// Package verify replays an output and compares it with the database.
//
// For each table it reads the output, and then the database. Where they differ, it waits until the pipeline
// has passed that read, and reads on in the output: a row that was only on its way shows up there. What still
// differs is read from the database again. It is a real difference if that row has not changed, and the output
// has never had it although the pipeline has passed both reads.
//
// That is the type replay. The type rounds does the like for a destination that holds tables.
package verify

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/inspect/readback"
	"github.com/plainrow/plainrow/internal/transform/mask"
)

// Records is one table's part of an output.
type Records interface {
	// Read shows visit all records since the last Read.
	Read(ctx context.Context, reader *readback.Reader, visit Visit) error
}

// Visit is lent one record. stream numbers the run of records whose order it is in.
type Visit = func(stream int32, r *readback.Record) error

// Progress is how far a pipeline has come.
type Progress int

// Where a pipeline stands against a point of the log.
const (
	Passed Progress = iota
	Running
	Stopped
	// Failed is for a pipeline that an error or a kill has stopped.
	Failed
	// Unknown is for an output whose state is not at hand.
	Unknown
)

// Job is the parts of one verification.
type Job struct {
	readback.Options
	// Open finds the records of a table, by its layout.
	Open func(layout *change.Table) Records
	// Destination, if set, is compared instead of records.
	Destination Destination
	// Rows lends a table's rows from the database, after flags, masks and query.
	Rows func(ctx context.Context, table *change.Table, take func(*change.Batch, []change.Value) error) error
	// Mark returns a test of whether the pipeline has delivered all that the table has by now.
	Mark func(ctx context.Context, table *change.Table) (func() (Progress, error), error)
	// Keys is nil if nothing is masked.
	Keys     *mask.Keys
	Wait     time.Duration
	SpillDir string

	// gaveUp says that one wait has been in vain, which spares the other tables theirs.
	gaveUp bool
}

var encrypted = regexp.MustCompile(`enc1[a-z]:[\w-]+`)

// unmask makes equal what was encrypted from equal values, at random or under an earlier key.
func (j *Job) unmask(text string) string {
	if j.Keys == nil || !strings.Contains(text, "enc1") {
		return text
	}
	return encrypted.ReplaceAllStringFunc(text, func(token string) string {
		if plain, err := j.Keys.Decrypt([]byte(token)); err == nil {
			return "\x00" + string(plain) // so that a value which was left clear differs
		}
		return token
	})
}

// Table compares one table, whose records have the given layout. It fails only if ctx ends.
func (j *Job) Table(ctx context.Context, table, layout *change.Table) (Table, error) {
	compare := j.compareRecords
	if j.Destination != nil {
		compare = j.compareCopy
	}
	result, err := compare(ctx, table, layout)
	if err != nil {
		result = Table{Error: err.Error()}
	}
	result.Name = table.String()
	return result, ctx.Err()
}

func (j *Job) compareRecords(ctx context.Context, table, layout *change.Table) (Table, error) {
	c := &replay{
		comparison: j.newComparison(layout),
		reader:     readback.New(layout, j.Options),
		records:    j.Open(layout),
		streams:    map[int32]*stream{},
		moved:      map[place]*version{},
	}
	defer c.ledger.close()
	return c.compare(ctx, table)
}

func (c *replay) compare(ctx context.Context, table *change.Table) (Table, error) {
	if err := c.readOutput(ctx, firstOutput); err != nil {
		return Table{}, err
	}
	// If the key has just changed, a t record that voids the older ones is on its way.
	if c.checkReplay() != nil {
		if _, err := c.catchUp(ctx, table, firstOutput); err != nil {
			return Table{}, err
		}
	}
	if err := c.checkReplay(); err != nil {
		return Table{}, err
	}
	if err := c.readDatabase(ctx, table, firstRead); err != nil {
		return Table{}, err
	}
	if result, err := c.judge(ctx, 1); err != nil || result.differences() == 0 {
		return result, err
	}
	return c.settle(ctx, table)
}

func (j *Job) newComparison(layout *change.Table) *comparison {
	c := &comparison{
		Job:         j,
		layout:      layout,
		ledger:      newLedger(j.SpillDir, 0),
		shard:       layout.Destination().Shard,
		shardColumn: columnIndex(layout, change.ShardColumn),
		cells:       make([]readback.Cell, len(layout.Columns)),
	}
	for i, column := range layout.Columns {
		if !c.keyed() {
			c.identifying = append(c.identifying, i)
		}
		c.secret = append(c.secret, j.Keys == nil && mask.IsPersonal(column))
	}
	c.identifying = append(c.identifying, layout.Key...)
	return c
}

// settle tells rows in flight from real differences.
func (c *replay) settle(ctx context.Context, table *change.Table) (Table, error) {
	if _, err := c.catchUp(ctx, table, laterOutput); err != nil {
		return Table{}, err
	}
	if result, err := c.judge(ctx, 1); err != nil || result.differences() == 0 {
		return result, err
	}
	// MySQL sends a change before a query can see it, so the output may have been ahead of the first read.
	if err := c.readDatabase(ctx, table, secondRead); err != nil {
		return Table{}, err
	}
	if result, err := c.judge(ctx, 2); err != nil || result.differences() == 0 {
		return result, err
	}
	// A row may have changed and changed back between the reads. Then the output has yet to show it.
	progress, err := c.catchUp(ctx, table, laterOutput)
	if err != nil {
		return Table{}, err
	}
	result, err := c.judge(ctx, 2)
	if result.differences() > 0 {
		result.Doubt = doubts[progress]
	}
	return result, err
}

var doubts = map[Progress]string{
	Running: "the pipeline has not caught up, so these may still be on their way; give it time, or a longer --wait",
	Stopped: "the pipeline is stopped and the server has logged more since, " +
		"so these may be changes that it has yet to read; verify while it runs",
	Failed: "the pipeline is stopped, by an error or a kill, so these may be changes that it has yet to read; " +
		"see its log, start it again, and verify while it runs",
	Unknown: "nothing says how far the pipeline has come, so these may still be on their way; " +
		"give verify the --to and --state of the run",
}

// catchUp waits for the pipeline, and then reads on in the output.
func (c *replay) catchUp(ctx context.Context, table *change.Table, from side) (Progress, error) {
	progress, err := c.await(ctx, table)
	if err != nil {
		return Unknown, err
	}
	return progress, c.readOutput(ctx, from)
}

// restartWait is how long a pipeline may seem to have failed while it reconnects, or while it is started again.
const restartWait = 3 * time.Second

// await waits until the pipeline has passed the present end of the log, or cannot be waited for.
func (j *Job) await(ctx context.Context, table *change.Table) (Progress, error) {
	reached, err := j.Mark(ctx, table)
	if err != nil {
		return Unknown, err
	}
	polls := retry.New(200*time.Millisecond, time.Second)
	deadline := time.Now().Add(j.Wait)
	seenRunning := time.Now()
	for {
		progress, err := reached()
		if err != nil || progress != Running && progress != Failed {
			return progress, err
		}
		if progress == Running {
			seenRunning = time.Now()
		}
		if j.gaveUp || time.Now().After(deadline) || time.Since(seenRunning) > restartWait {
			j.gaveUp = true
			return progress, nil
		}
		if err := polls.Wait(ctx); err != nil {
			return progress, err
		}
	}
}
