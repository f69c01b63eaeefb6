package iceberg

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/datafile"
	"github.com/plainrow/plainrow/internal/sink/table/iceberg/index"
)

// dataFile is a file of rows. While it is open, it has no Path, and its Rows counts those so far.
type dataFile struct {
	catalog.File
	// number stands for it in the index.
	number  uint32
	deleted *roaring.Bitmap
	// isStaged says that it is part of the open batch.
	isStaged  bool
	isIndexed bool
	isOpen    bool
}

func (f *dataFile) liveCount() int64 { return f.Rows - int64(f.deleted.GetCardinality()) }

func (f *dataFile) liveRows() *roaring.Bitmap { return roaring.Flip(f.deleted, 0, uint64(f.Rows)) }

// deleteFile is a file of position deletes.
type deleteFile struct {
	catalog.File
	// counts has its deletes in each data file, by path.
	counts map[string]int64
}

func newDeleteFile(file catalog.File, deletes datafile.Deletes) *deleteFile {
	made := &deleteFile{File: file, counts: map[string]int64{}}
	for path, rows := range deletes {
		made.counts[path] = int64(rows.GetCardinality())
	}
	return made
}

// selection is some rows of each of some files.
type selection map[*dataFile]*roaring.Bitmap

func liveRowsOf(files []*dataFile) selection {
	rows := selection{}
	for _, file := range files {
		rows[file] = file.liveRows()
	}
	return rows
}

func (s selection) add(file *dataFile, row uint32) {
	if s[file] == nil {
		s[file] = roaring.New()
	}
	s[file].Add(row)
}

func (s selection) committedPaths() (paths []string) {
	for file := range s {
		if !file.isStaged {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// fileSet is the files of a table, which of their rows are deleted, and the index that finds the others.
type fileSet struct {
	index *index.Index
	// snapshot is the one that the committed files are of.
	snapshot int64
	byPath   map[string]*dataFile
	byNumber map[uint32]*dataFile
	deletes  map[string]*deleteFile
	// lastNumber is the highest that the index may know.
	lastNumber uint32
}

// unknownSnapshot has the files listed again.
const unknownSnapshot = -1

func newFileSet(entries *index.Index, snapshot int64) *fileSet {
	return &fileSet{
		index:    entries,
		snapshot: snapshot,
		byPath:   map[string]*dataFile{},
		byNumber: map[uint32]*dataFile{},
		deletes:  map[string]*deleteFile{},
	}
}

func currentSnapshot(remote *catalog.Table) int64 {
	if len(remote.History) == 0 {
		return 0
	}
	return remote.History[0].ID
}

// add gives a file a number if it has none.
func (s *fileSet) add(file *dataFile) {
	if file.number == 0 {
		s.lastNumber++
		file.number = s.lastNumber
	}
	file.deleted = roaring.New()
	s.byNumber[file.number] = file
	if !file.isOpen {
		s.byPath[file.Path] = file
	}
}

// finish is for an open file that has been written.
func (s *fileSet) finish(file *dataFile, written catalog.File) {
	file.File, file.isOpen = written, false
	s.byPath[file.Path] = file
}

func (s *fileSet) drop(path string) {
	if file := s.byPath[path]; file != nil {
		delete(s.byNumber, file.number)
	}
	delete(s.byPath, path)
	delete(s.deletes, path)
}

// live returns nil if the row at a location is gone.
func (s *fileSet) live(at index.Location) *dataFile {
	file := s.byNumber[at.File]
	if file == nil || file.deleted.Contains(at.Row) {
		return nil
	}
	return file
}

func (s *fileSet) hasRows() bool {
	for _, file := range s.byNumber {
		if file.liveCount() > 0 {
			return true
		}
	}
	return false
}

// sorted leaves out the open files.
func (s *fileSet) sorted() []*dataFile { return slices.SortedFunc(maps.Values(s.byPath), compareFiles) }

func compareFiles(a, b *dataFile) int { return cmp.Compare(a.number, b.number) }

// listFiles reads those of the current snapshot. What the index has of the known ones remains in use.
func listFiles(ctx context.Context, remote *catalog.Table, entries *index.Index, known stamp) (*fileSet, error) {
	listed, err := remote.Files(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(listed, func(a, b catalog.File) int {
		return cmp.Or(cmp.Compare(a.Content, b.Content), cmp.Compare(a.Sequence, b.Sequence))
	})

	files := newFileSet(entries, currentSnapshot(remote))
	files.lastNumber = known.LastNumber
	usesIndex := false
	for _, file := range listed {
		switch file.Content {
		case catalog.Data:
			number, isIndexed := known.Numbers[file.Path]
			usesIndex = usesIndex || isIndexed
			files.add(&dataFile{File: file, number: number, isIndexed: isIndexed})
		case catalog.PositionDeletes:
			if err := files.readDeletes(ctx, remote, file); err != nil {
				return nil, err
			}
		default:
			return nil, errors.New("another program has written equality deletes to it; " +
				"compact the table with that program, so that none is left")
		}
	}
	if usesIndex {
		return files, nil
	}
	return files, entries.Clear(nil)
}

func (s *fileSet) readDeletes(ctx context.Context, remote *catalog.Table, file catalog.File) error {
	deletes, err := datafile.ReadDeletes(ctx, remote, file)
	if err != nil {
		return err
	}
	for path, rows := range deletes {
		if target := s.byPath[path]; target != nil {
			target.deleted.Or(rows)
		}
	}
	s.deletes[file.Path] = newDeleteFile(file, deletes)
	return nil
}

// writeDeletes makes one file for each partition, since a delete applies only within its own.
func writeDeletes(ctx context.Context, remote *catalog.Table, rows selection) (files []*deleteFile, _ error) {
	byPartition := map[catalog.Partition]datafile.Deletes{}
	for file, positions := range rows {
		if byPartition[file.Partition] == nil {
			byPartition[file.Partition] = datafile.Deletes{}
		}
		byPartition[file.Partition][file.Path] = positions
	}
	for partition, deletes := range byPartition {
		written, err := datafile.WriteDeletes(ctx, remote, partition, deletes)
		if err != nil {
			return nil, err
		}
		files = append(files, newDeleteFile(written, deletes))
	}
	return files, nil
}
