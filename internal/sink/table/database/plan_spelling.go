package database

import (
	"context"
	"fmt"
	"slices"

	"github.com/plainrow/plainrow/change"
)

// A row is found by its key, or by all its columns. Where one of those is text, 1.5 does not find 1.50.

// retyping is a column by which rows are found, whose type changes in the source or in the table.
type retyping struct {
	// before has no From if the column is new to the replica.
	before, after replicaColumn
	// have and next are its types in the table.
	have, next string
}

// requireRowsStayFound fails if stored values would be spelled otherwise than the rows that are to find them.
func (p *plan) requireRowsStayFound(ctx context.Context, r retyping) error {
	name := r.after.Name
	var problem error
	if shard := p.shardThatDiffers(r); shard != nil {
		problem = fmt.Errorf("rows are found by the column %s, and %s has another kind of value in it; "+
			"give it one type in all shards, and --resnapshot them", name, shard)
	}
	comeAgain := p.step.has(followsRewrites) || p.step.has(isReadAgain)
	if !comeAgain && p.conn.IsText(r.next) && hasOtherDigits(r.before.From.Type, r.after.From.Type) {
		problem = fmt.Errorf("rows are found by the column %s, which %s holds as text, and it now has other digits "+
			"of fraction; use --resnapshot, or else empty that table or --route to another", name, p.editable())
	}
	if problem == nil {
		return nil
	}
	hasValues, err := p.conn.HasValues(ctx, p.table, name, "")
	if hasValues {
		return refusal{problem}
	}
	return err
}

// shardThatDiffers returns one whose stored values the server would spell in another way than it does, or nil.
func (p *plan) shardThatDiffers(r retyping) *replica {
	if !p.hasShards() || r.next == r.have {
		return nil
	}
	becomesText := p.conn.IsText(r.next) && !p.conn.IsText(r.have)
	holders := append(activeOnes(p.neighbours), p.replica)
	var first *change.Type
	for _, shard := range holders {
		held := shard.columnFrom(r.after.From.Name)
		if held == nil {
			continue
		}
		if shard != p.replica && !haveCommonSpelling(held.From.Type.Kind, r.after.From.Type.Kind) {
			return shard
		}
		if first == nil {
			first = &held.From.Type
		}
		// The server gives all values the scale of the table's column.
		if becomesText && (!isCastAsSpelled(held.From.Type.Kind) || held.From.Type.Scale != first.Scale) {
			return shard
		}
	}
	return nil
}

func haveCommonSpelling(a, b change.Kind) bool {
	areBoth := func(kinds ...change.Kind) bool { return slices.Contains(kinds, a) && slices.Contains(kinds, b) }
	return a == b ||
		areBoth(change.Bool, change.Int, change.Uint, change.Decimal) ||
		areBoth(change.Int, change.Uint, change.Text) ||
		areBoth(change.Float32, change.Float64)
}

// isCastAsSpelled reports whether every server turns a value of the kind into the text that a record has.
func isCastAsSpelled(kind change.Kind) bool {
	return slices.Contains([]change.Kind{change.Int, change.Uint, change.Decimal, change.Text}, kind)
}

// hasOtherDigits reports whether two types spell one value with fractions of different lengths.
func hasOtherDigits(a, b change.Type) bool {
	isFree := func(t change.Type) bool { return t.Kind == change.Decimal && t.Precision == 0 }
	return a.Kind == b.Kind && a.Scale != b.Scale && !isFree(a) && !isFree(b)
}
