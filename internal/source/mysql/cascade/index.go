package cascade

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/plainrow/plainrow/internal/base/kvstore"
)

// The first byte of a key says what it holds.
const (
	// dataSpace goes on with a generation. See rowKey and referenceKey.
	dataSpace = 'd'
	// journalSpace goes on with the number of a batch, and holds its undo.
	journalSpace = 'j'
	// runSpace goes on with a Mark.Run, whose batches the index has.
	runSpace = 'r'
)

var (
	// headKey holds the number of the last batch.
	headKey = []byte("head")
	// floorKey holds the lowest number to which the journal leads back.
	floorKey = []byte("low")
)

// batchBytes is the size at which a batch is written, also inside a transaction.
const batchBytes = 256 << 10

// Mark names one state of one index. It is part of the stored position.
type Mark struct {
	ID     string `json:"id"`
	Secret []byte `json:"secret"`
	// Run is new each time the index is opened. Copies of one index number their batches alike, and this tells
	// them apart. It is empty in early states.
	Run   string `json:"run,omitempty"`
	Batch uint64 `json:"batch"`
	// Generation is the last that was given out.
	Generation uint32 `json:"generation"`
}

// Index holds the rows of child tables. Sync and Trim may be called from any goroutine, and the rest from one.
type Index struct {
	path   string
	mark   Mark
	cipher *rowCipher
	watch  *kvstore.Watchdog

	batch *pebble.Batch
	// undo takes batch back. It is a list of fields: a key, and then its old value.
	undo []byte

	// mutex guards what follows, as far as Sync and Trim use it.
	mutex sync.Mutex
	db    *pebble.DB
	// retired holds the generations that are given up, each with the first batch that does without it.
	retired map[uint32]uint64
	floor   uint64
	// failure is the first error of a write. None follows it.
	failure error
}

// Create makes an empty index in a folder of its own under home, and removes the others there that are not in use.
func Create(home string) (*Index, error) {
	id, err := kvstore.NewFolder(home)
	if err != nil {
		return nil, err
	}
	mark := Mark{ID: id, Secret: make([]byte, secretSize)}
	_, _ = rand.Read(mark.Secret) // it never fails
	x, err := open(home, mark, false)
	if err != nil {
		return nil, err
	}
	if err := x.beginRun(x.db.NewBatch()); err != nil {
		return nil, errors.Join(err, x.Close())
	}
	return x, nil
}

// Open takes an index back to a mark, and keeps only the generations that are live.
// After an error the caller has to do without this index.
func Open(home string, mark Mark, live []uint32) (*Index, error) {
	x, err := open(home, mark, true)
	if err != nil {
		return nil, err
	}
	if err := x.restore(live); err != nil {
		return nil, errors.Join(err, x.Close())
	}
	kvstore.RemoveUnused(home)
	return x, nil
}

func open(home string, mark Mark, exists bool) (*Index, error) {
	cipher, err := newRowCipher(mark.Secret)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(home, mark.ID)
	db, watch, err := openStore(path, exists)
	if err != nil {
		return nil, err
	}
	return &Index{
		path: path, mark: mark, cipher: cipher, watch: watch,
		db: db, batch: db.NewIndexedBatch(), retired: map[uint32]uint64{},
	}, nil
}

func (x *Index) restore(live []uint32) error {
	head, err := x.number(headKey)
	if err != nil {
		return err
	}
	x.floor, err = x.number(floorKey)
	if err != nil {
		return err
	}
	run, err := x.get(runKey(x.mark.Run))
	if err != nil {
		return err
	}
	if x.mark.Batch < x.floor || x.mark.Batch > head || x.mark.Run != "" && run == nil {
		return errors.New("it belongs to another position")
	}
	for ; head > x.mark.Batch; head-- {
		if err := x.takeBack(head); err != nil {
			return err
		}
	}

	// Pebble's own batches fail only if they are misused, so here and below only their commit is checked.
	sweep := x.db.NewBatch()
	from := uint32(0)
	for _, generation := range append(slices.Sorted(slices.Values(live)), math.MaxUint32) {
		if from < generation {
			_ = sweep.DeleteRange(generationKey(nil, from), generationKey(nil, generation), nil)
		}
		from = generation + 1
	}
	return x.beginRun(sweep)
}

// beginRun keeps the run that the mark names, since a crash may leave that mark stored.
func (x *Index) beginRun(batch *pebble.Batch) error {
	_ = batch.DeleteRange([]byte{runSpace}, []byte{runSpace + 1}, nil)
	_ = batch.Set(runKey(x.mark.Run), nil, nil)
	x.mark.Run = rand.Text()
	_ = batch.Set(runKey(x.mark.Run), nil, nil)
	return x.writeOnce(batch, pebble.Sync)
}

func runKey(run string) []byte { return append([]byte{runSpace}, run...) }

func (x *Index) number(key []byte) (uint64, error) {
	value, err := x.get(key)
	if len(value) != 8 {
		return 0, err
	}
	return binary.BigEndian.Uint64(value), nil
}

// takeBack undoes the last batch, in one write.
func (x *Index) takeBack(number uint64) error {
	undo, err := x.get(journalKey(number))
	if err != nil {
		return err
	}
	fields, err := splitFields(undo)
	if err != nil || undo == nil || len(fields)%2 != 0 {
		return errors.New("its journal is damaged")
	}
	batch := x.db.NewBatch()
	for i := len(fields) - 2; i >= 0; i -= 2 {
		key, old := fields[i], fields[i+1]
		if len(old) == 0 {
			_ = batch.Delete(key, nil)
		} else {
			_ = batch.Set(key, old, nil)
		}
	}
	_ = batch.Delete(journalKey(number), nil)
	_ = batch.Set(headKey, binary.BigEndian.AppendUint64(nil, number-1), nil)
	return x.writeOnce(batch, pebble.NoSync)
}

func journalKey(number uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{journalSpace}, number)
}

func generationKey(dst []byte, generation uint32) []byte {
	return binary.BigEndian.AppendUint32(append(dst, dataSpace), generation)
}

// get returns a copy, or nil if there is no such key.
func (x *Index) get(key []byte) ([]byte, error) {
	value, closer, err := x.batch.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, x.unreadable(err)
	}
	kept := append([]byte{}, value...)
	return kept, closer.Close()
}

func (x *Index) unreadable(cause error) error {
	return fmt.Errorf("cannot read the index of cascades: %w; remove %s and run again", cause, x.path)
}

// replace changes a key from one value to another. An empty value stands for no key.
func (x *Index) replace(key, old, value []byte) {
	x.undo = appendField(appendField(x.undo, key), old)
	if len(value) == 0 {
		_ = x.batch.Delete(key, nil)
	} else {
		_ = x.batch.Set(key, value, nil)
	}
}

func (x *Index) commitIfFull() error {
	if x.batch.Len()+len(x.undo) < batchBytes {
		return nil
	}
	return x.commit()
}

func (x *Index) commit() error {
	x.mark.Batch++
	_ = x.batch.Set(journalKey(x.mark.Batch), x.undo, nil)
	_ = x.batch.Set(headKey, binary.BigEndian.AppendUint64(nil, x.mark.Batch), nil)
	x.mutex.Lock()
	defer x.mutex.Unlock()
	err := x.writeOnce(x.batch, pebble.NoSync)
	x.batch, x.undo = x.db.NewIndexedBatch(), x.undo[:0]
	return err
}

// writeOnce commits a batch and gives it up.
func (x *Index) writeOnce(batch *pebble.Batch, options *pebble.WriteOptions) error {
	if x.failure != nil {
		return x.failure
	}
	if err := x.watch.Call(func() error { return batch.Commit(options) }); err != nil {
		x.failure = fmt.Errorf("cannot write the index of cascades in %s: %w", x.path, err)
		return x.failure
	}
	return batch.Close()
}

// NewGeneration returns a generation with no rows.
func (x *Index) NewGeneration() uint32 {
	x.mark.Generation++
	return x.mark.Generation
}

// Retire frees a generation's room once no stored mark can need it.
func (x *Index) Retire(generation uint32) {
	_ = x.batch.Set(headKey, nil, nil) // so that the next mark has a batch of its own
	x.mutex.Lock()
	defer x.mutex.Unlock()
	x.retired[generation] = x.mark.Batch + 1
}

// Mark names the present state.
func (x *Index) Mark() (Mark, error) {
	if x.batch.Empty() {
		return x.mark, nil
	}
	err := x.commit()
	return x.mark, err
}

// Sync makes all marks so far outlast a crash. It may follow Close, which has then done that.
func (x *Index) Sync() error {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	return x.sync()
}

func (x *Index) sync() error {
	if x.db == nil {
		return x.failure
	}
	batch := x.db.NewBatch()
	_ = batch.LogData(nil, nil)
	return x.writeOnce(batch, pebble.Sync)
}

// Trim says that no mark before this one will be opened. The next write reports its failure.
func (x *Index) Trim(mark Mark) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if x.db == nil || mark.Batch <= x.floor {
		return
	}
	batch := x.db.NewBatch()
	// Many deleted ranges would slow every read, so the journal goes key by key.
	for ; x.floor < mark.Batch; x.floor++ {
		_ = batch.Delete(journalKey(x.floor+1), nil)
	}
	_ = batch.Set(floorKey, binary.BigEndian.AppendUint64(nil, x.floor), nil)
	for generation, since := range x.retired {
		if since <= mark.Batch {
			_ = batch.DeleteRange(generationKey(nil, generation), generationKey(nil, generation+1), nil)
			delete(x.retired, generation)
		}
	}
	_ = x.writeOnce(batch, pebble.NoSync)
}

// Close keeps all marks so far.
func (x *Index) Close() error {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if x.db == nil {
		return nil
	}
	err := x.sync()
	db := x.db
	x.db = nil
	if err != nil {
		return err // after a failed write, Pebble may hold locks that closing would wait for
	}
	return x.watch.Call(db.Close)
}
