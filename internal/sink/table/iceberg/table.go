package iceberg

import (
	"context"

	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/datafile"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/index"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/schema"
)

// liveTable is one Iceberg table that the pipeline keeps current.
type liveTable struct {
	*site
	// stored is as of the last commit, and schema includes the open batch.
	stored definition
	schema *schema.Table
	// remote stays the same during a batch. It is nil if the table is gone.
	remote *catalog.Table
	// users has the fields that others have added to remote.
	users []datafile.Field

	// files is nil until they are needed. It includes the open batch.
	files *fileSet
	// batch is nil while nothing has changed.
	batch *batch

	warnings map[string]bool
}

// batch is what has happened to a table since its last commit.
type batch struct {
	output *output
	spec   []catalog.PartitionField
	// replacesAll says that no committed file stays.
	replacesAll bool
	deletes     selection
	// keys has those of the deleted rows that are in committed files.
	keys keyLog

	// These are set by prepare. From then on the files may be a stored position's, and are never removed.
	commit      *pendingCommit
	deleteFiles []*deleteFile
}

func newLiveTable(shared *site, stored definition) *liveTable {
	return &liveTable{site: shared, stored: stored, schema: stored.Schema}
}

// isNew reports whether the table was taken on, and has had no commit since.
func (t *liveTable) isNew() bool { return len(t.stored.Schema.Replicas) == 0 }

func (t *liveTable) index() *index.Index { return t.indexes.Index(tableEntry(t.stored.Name)) }

func (t *liveTable) reload(ctx context.Context) error {
	remote, err := t.catalog.Load(ctx, t.stored.Name)
	if err != nil {
		return err
	}
	t.remote = remote
	return nil
}

func (t *liveTable) warnOnce(message string, details ...any) {
	if t.warnings[message] {
		return
	}
	if t.warnings == nil {
		t.warnings = map[string]bool{}
	}
	t.warnings[message] = true
	t.log.With("table", t.stored.Name.String()).Warn(message, details...)
}

// begin opens a batch, unless one is open.
func (t *liveTable) begin(ctx context.Context) error {
	if t.batch != nil {
		return nil
	}
	if err := t.reload(ctx); err != nil {
		return err
	}
	if err := t.beginAsLoaded(); err != nil {
		return err
	}
	if t.isNew() {
		// Its rows, if it has any, are from before it was lost.
		_, err := t.replaceAll(ctx)
		return err
	}
	return nil
}

func (t *liveTable) beginAsLoaded() (err error) {
	if loss := t.stored.lossIn(t.remote); loss != nil {
		return loss
	}
	if t.users, err = usersFields(t.remote, t.schema); err != nil {
		return err
	}
	t.batch = &batch{
		output:  &output{table: t},
		spec:    t.chooseSpec(t.schema, t.remote.Specs[t.remote.SpecID]),
		deletes: selection{},
	}
	return nil
}

// syncFiles lists the table's files, unless they are known.
func (t *liveTable) syncFiles(ctx context.Context) error {
	if t.knowsFiles() {
		return nil
	}
	known, err := t.indexedFiles()
	if err != nil {
		return err
	}
	files, err := listFiles(ctx, t.remote, t.index(), known)
	if err != nil {
		return err
	}
	t.files = files
	return nil
}

func (t *liveTable) knowsFiles() bool {
	return t.files != nil && t.files.snapshot == currentSnapshot(t.remote)
}

func (t *liveTable) indexedFiles() (stamp, error) {
	if t.files == nil {
		return storedStamp(t.index())
	}
	return t.files.stamp(), nil
}

// syncIndex adds the rows of the files that it lacks. It comes before a batch adds any of its own.
func (t *liveTable) syncIndex(ctx context.Context) error {
	if err := t.syncFiles(ctx); err != nil {
		return err
	}
	missing, rows := t.files.unindexed()
	if missing == nil {
		return nil
	}
	const worthALine = 100_000
	if rows >= worthALine {
		t.log.Info("reading the keys of a table into the local index", "table", t.stored.Name.String(), "rows", rows)
	}
	return t.files.addToIndex(ctx, t.remote, t.stored.Schema, missing)
}

// lastUsersID is the highest ID that a new field must not have. Files are written with it before the catalog knows
// of it, so room is left for the columns that others add meanwhile.
func (t *liveTable) lastUsersID() int {
	const room = 100
	return t.remote.LastColumnID + room
}

// remove deletes a live row. The key is one by which its index entry is found.
func (t *liveTable) remove(key []byte, file *dataFile, row uint32) error {
	t.markRemoved(file, row)
	if file.isStaged {
		return nil
	}
	return t.batch.keys.add(t.remote, key, oneRow)
}

func (t *liveTable) markRemoved(file *dataFile, row uint32) {
	file.deleted.Add(row)
	t.batch.deletes.add(file, row)
}

// replaceAll takes all files out of the table, and returns them. The caller discards those that are staged.
func (t *liveTable) replaceAll(ctx context.Context) (old []*dataFile, _ error) {
	if err := t.batch.output.finish(ctx); err != nil {
		return nil, err
	}
	if t.files != nil {
		old = t.files.sorted()
	}
	t.files = newFileSet(t.index(), currentSnapshot(t.remote))
	t.batch.replacesAll = true
	clear(t.batch.deletes)
	t.batch.keys.abort()
	return old, t.index().Clear(nil)
}

func (t *liveTable) discardStaged(ctx context.Context, files []*dataFile) {
	var paths []string
	for _, file := range files {
		if file.isStaged {
			paths = append(paths, file.Path)
		}
	}
	t.remote.Discard(ctx, paths)
}

// abort returns to the last commit. The index has run ahead of that, and is built again.
func (t *liveTable) abort(ctx context.Context) {
	if t.batch == nil {
		return
	}
	t.batch.output.abort()
	t.batch.keys.abort()
	if t.batch.commit == nil && t.files != nil {
		t.discardStaged(ctx, t.files.sorted())
	}
	t.schema, t.files, t.batch = t.stored.Schema, nil, nil
}

func (t *liveTable) close() error {
	if t.batch != nil {
		t.batch.output.abort()
		t.batch.keys.abort()
		return nil
	}
	if t.files == nil {
		return nil
	}
	return t.files.storeStamp()
}
