package files

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/plainrow/plainrow/internal/base/durable"
)

const (
	// mostOpenFiles stay open between two checkpoints: the first that are written. Closing the least recently used
	// would gain nothing, since many tables tend to be written in turn.
	mostOpenFiles = 32
	// bufferBytes gathers the records of all other files, which are then opened for one write each.
	bufferBytes = 4 << 20
	// mostSyncs run at once, so that the file system can commit them together. Each may open one more file.
	mostSyncs = 16
)

func (w *Writer) writeNow(p *Part, data []byte) error {
	if p.file == nil {
		if err := w.open(p); err != nil {
			return err
		}
	}
	p.unsynced = true
	_, err := p.file.Write(data)
	if w.openFiles > mostOpenFiles {
		err = errors.Join(err, w.close(p))
	}
	return err
}

func (w *Writer) writeLater(p *Part, data []byte) error {
	if len(w.buffer)+len(data) > bufferBytes {
		if err := w.emptyBuffer(); err != nil {
			return err
		}
	}
	if len(data) > bufferBytes {
		return w.writeNow(p, data)
	}
	if w.buffer == nil {
		w.buffer = make([]byte, 0, bufferBytes)
	}
	start := len(w.buffer)
	w.buffer = append(w.buffer, data...)
	p.buffered = append(p.buffered, w.buffer[start:])
	return nil
}

func (w *Writer) emptyBuffer() error {
	var scratch []byte // w.joined may be in use
	for _, p := range w.parts {
		if len(p.buffered) == 0 {
			continue
		}
		if err := w.writeNow(p, join(&scratch, p.buffered)); err != nil {
			return err
		}
		p.buffered = p.buffered[:0]
	}
	w.buffer = w.buffer[:0]
	return nil
}

func (w *Writer) open(p *Part) error {
	flags := os.O_WRONLY | os.O_APPEND
	if !p.created {
		if err := os.MkdirAll(filepath.Join(w.options.Path, p.Folder), 0o777); err != nil {
			return err
		}
		flags |= os.O_CREATE | os.O_EXCL
		p.created = true
		w.renamed[p.Folder] = true
		w.renamed["."] = true
	}
	file, err := os.OpenFile(w.hiddenPath(p), flags, 0o666)
	if err != nil {
		return err
	}
	p.file = file
	w.openFiles++
	return nil
}

func (w *Writer) close(p *Part) error {
	file := p.file
	p.file = nil
	w.openFiles--
	return file.Close()
}

func (w *Writer) closeFiles() (err error) {
	for _, p := range w.parts {
		if p.file != nil {
			err = errors.Join(err, w.close(p))
		}
	}
	return err
}

// syncFiles makes all that was written durable, and closes the files.
func (w *Writer) syncFiles() error {
	if err := w.emptyBuffer(); err != nil {
		return err
	}
	var syncs errgroup.Group
	syncs.SetLimit(mostSyncs)
	for _, p := range w.parts {
		if p.unsynced {
			syncs.Go(func() error { return w.sync(p) })
		}
	}
	return errors.Join(syncs.Wait(), w.closeFiles())
}

// sync may use a new descriptor, since it is the file that is synced, whoever wrote to it.
func (w *Writer) sync(p *Part) (err error) {
	if p.file != nil {
		err = syncFile(p.file)
	} else {
		err = syncPath(w.hiddenPath(p))
	}
	p.unsynced = err != nil
	return err
}

// syncFile is replaced by a test.
var syncFile = (*os.File).Sync

func syncPath(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(syncFile(file), file.Close())
}

// syncFolders makes the names of new and of published files durable.
func (w *Writer) syncFolders() error {
	var syncs errgroup.Group
	syncs.SetLimit(mostSyncs)
	for folder := range w.renamed {
		syncs.Go(func() error {
			err := durable.SyncDir(filepath.Join(w.options.Path, folder))
			if os.IsNotExist(err) {
				return nil // a consumer may remove a folder once it has taken the files
			}
			return err
		})
	}
	if err := syncs.Wait(); err != nil {
		return err
	}
	clear(w.renamed)
	return nil
}
