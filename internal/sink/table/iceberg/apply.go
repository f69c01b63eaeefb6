package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/index"
)

// applier deletes the stored rows of collapsed changes, and writes their new ones. It keeps its memory between calls.
type applier struct {
	table   *liveTable
	binding *binding
	index   *index.Index
	cursor  *index.Cursor

	// lookups has the entries in the order of their index keys, which are in keys.
	lookups []lookup
	keys    []byte
	// partial has the rows that take values from a stored row.
	partial []partialRow
	found   []storedRow
	marked  []byte
}

type lookup struct {
	entry      *table.Entry
	start, end int
}

// storedRow is where a row is. Its zero value stands for none.
type storedRow struct {
	file     *dataFile
	position uint32
}

type partialRow struct {
	storedRow
	packed   []byte
	isMarked bool
}

func (a *applier) apply(ctx context.Context, t *liveTable, changes *table.Changes) (err error) {
	if len(changes.Entries) == 0 {
		return nil
	}
	if err := t.begin(ctx); err != nil {
		return err
	}
	if err := t.requireDeletedField(ctx); err != nil {
		return err
	}
	if err := t.syncIndex(ctx); err != nil {
		return err
	}
	if a.binding, err = newBinding(t, changes.Layout); err != nil {
		return err
	}
	a.table, a.index = t, t.index()
	if a.cursor, err = a.index.Read(); err != nil {
		return err
	}
	defer a.cursor.Close()

	a.sort(changes.Entries)
	a.partial = a.partial[:0]
	if len(changes.Layout.Key) == 0 {
		err = a.applyKeyless(ctx, changes.Entries)
	} else {
		err = a.applyKeyed(ctx)
	}
	if err != nil {
		return err
	}
	return a.writePartial(ctx)
}

func (a *applier) sort(entries []table.Entry) {
	a.lookups, a.keys = a.lookups[:0], a.keys[:0]
	for i := range entries {
		start := len(a.keys)
		a.keys = a.binding.appendKey(a.keys, entries[i].Key)
		a.lookups = append(a.lookups, lookup{&entries[i], start, len(a.keys)})
	}
	slices.SortFunc(a.lookups, func(x, y lookup) int { return bytes.Compare(a.key(x), a.key(y)) })
}

func (a *applier) key(l lookup) []byte { return a.keys[l.start:l.end:l.end] }

func (a *applier) find(key []byte) (storedRow, error) {
	at, isThere, err := a.cursor.Find(key)
	if !isThere {
		return storedRow{}, err
	}
	return storedRow{a.table.files.live(at), at.Row}, nil
}

func (a *applier) applyKeyed(ctx context.Context) error {
	// A row that moves is looked up before its old key is removed.
	moved := map[*table.Entry]storedRow{}
	for _, l := range a.lookups {
		if l.entry.From == nil {
			continue
		}
		stored, err := a.find(a.binding.appendKey(nil, l.entry.From))
		if err != nil {
			return err
		}
		moved[l.entry] = stored
	}

	for _, l := range a.lookups {
		e := l.entry
		stored, err := a.removeKeyed(a.key(l), e.IsDeleted)
		if err != nil {
			return err
		}
		switch {
		case e.IsDeleted && !a.table.options.KeepsDeleted:
			continue
		case e.From != nil:
			stored = moved[e]
		case e.IsReplaced:
			stored = storedRow{}
		}
		if err := a.write(ctx, partialRow{stored, e.Row, e.IsDeleted}, e.IsPartial); err != nil {
			return err
		}
	}
	return nil
}

// removeKeyed deletes the row with a key, and any marked ones. It returns the first of those.
func (a *applier) removeKeyed(key []byte, isDeleted bool) (storedRow, error) {
	stored, err := a.find(key)
	if err != nil {
		return stored, err
	}
	if stored.file != nil {
		if err := a.table.remove(key, stored.file, stored.position); err != nil {
			return stored, err
		}
	}
	// Otherwise the new row's entry replaces the old one.
	if stored.file != nil && isDeleted {
		if err := a.index.Delete(key); err != nil {
			return stored, err
		}
	}
	if a.binding.form.deleted < 0 {
		return stored, nil
	}

	a.marked = append(a.marked[:0], key...)
	a.binding.keys.mark(a.marked)
	marked, err := a.removeEqual(a.marked, -1)
	if stored.file == nil && len(marked) > 0 {
		stored = marked[0]
	}
	return stored, err
}

// removeEqual deletes so many rows that share a key, or all for -1. It lends the list of them.
func (a *applier) removeEqual(key []byte, count int) ([]storedRow, error) {
	a.found = a.found[:0]
	var failure error
	err := a.cursor.Scan(key, func(entry []byte, at index.Location) bool {
		if failure = a.index.Delete(entry); failure != nil {
			return false
		}
		if file := a.table.files.live(at); file != nil {
			a.found = append(a.found, storedRow{file, at.Row})
			failure = a.table.remove(key, file, at.Row)
		}
		return failure == nil && len(a.found) != count
	})
	return a.found, errors.Join(err, failure)
}

func (a *applier) applyKeyless(ctx context.Context, entries []table.Entry) error {
	keepsDeleted := a.table.options.KeepsDeleted
	for _, l := range a.lookups {
		e := l.entry
		if e.Deletes == 0 {
			continue
		}
		removed, err := a.removeEqual(a.key(l), e.Deletes)
		if err != nil {
			return err
		}
		if len(removed)+e.Inserts < e.Deletes {
			a.table.warnOnce("a table has no key, and a delete matches none of its rows; " +
				"if the source has a key, name it, on convert with --key")
		}
		if !keepsDeleted {
			continue
		}
		// The other deletes are of rows that came with them.
		newlyGone := min(e.Deletes-len(removed), e.Inserts)
		e.Inserts -= newlyGone
		for _, stored := range append(removed, make([]storedRow, newlyGone)...) {
			if err := a.write(ctx, partialRow{stored, e.Row, true}, false); err != nil {
				return err
			}
		}
	}
	for i := range entries {
		for range entries[i].Inserts {
			if err := a.write(ctx, partialRow{packed: entries[i].Row}, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// write leaves a row for later if it needs values of the stored one.
func (a *applier) write(ctx context.Context, row partialRow, isPartial bool) error {
	if row.file != nil && (isPartial || a.binding.keepsValues) {
		a.partial = append(a.partial, row)
		return nil
	}
	return a.table.batch.output.write(ctx, &a.binding.batch, a.binding.unpack(row.packed, row.isMarked))
}

// writePartial reads each file once, and holds one stored row at a time.
func (a *applier) writePartial(ctx context.Context) error {
	if len(a.partial) == 0 {
		return nil
	}
	output := a.table.batch.output
	for _, row := range a.partial {
		if err := output.makeReadable(ctx, row.file); err != nil {
			return err
		}
	}
	slices.SortFunc(a.partial, func(x, y partialRow) int {
		return cmp.Or(compareFiles(x.file, y.file), cmp.Compare(x.position, y.position))
	})
	needed := selection{}
	for _, row := range a.partial {
		needed.add(row.file, row.position)
	}
	rest := a.partial
	complete := func(at index.Location, batch *change.Batch, stored []change.Value) error {
		for len(rest) > 0 && rest[0].file.number == at.File && rest[0].position == at.Row {
			row := a.binding.unpack(rest[0].packed, rest[0].isMarked)
			a.binding.fill(batch, stored)
			if err := output.write(ctx, &a.binding.batch, row); err != nil {
				return err
			}
			rest = rest[1:]
		}
		return nil
	}
	// The table may have gained the field of raw values since the binding was made.
	return readRows(ctx, a.table.remote, needed, a.table.wholeForm(), complete)
}
