package bucket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/plainrow/plainrow/internal/external/s3"
	"github.com/plainrow/plainrow/internal/sink/files"
)

// owner is the pipeline that a prefix belongs to, and the id by which its state knows the prefix.
type owner struct {
	pipeline, id string
	// isMarked says that the bucket has it.
	isMarked bool
}

// readOwner fails with fs.ErrNotExist if there is none.
func (s *store) readOwner(ctx context.Context) (owner, error) {
	content, _, err := s.client.Get(ctx, s.root.Join(files.OwnerFile))
	pipeline, id, _ := strings.Cut(strings.TrimSpace(string(content)), " ")
	return owner{pipeline: pipeline, id: id, isMarked: true}, err
}

// claim finds the prefix's id, or makes one. It fails if the prefix is another's, or cannot be written.
func (s *store) claim(ctx context.Context, pipeline string) (owner, error) {
	found, err := s.readOwner(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		found = owner{pipeline: pipeline, id: files.NewID(s.client.Endpoint() + " " + s.root.String())}
		err = s.requireNoRecords(ctx)
	}
	if err != nil {
		return owner{}, err
	}
	if found.pipeline != pipeline {
		return owner{}, fmt.Errorf("%s belongs to another pipeline, or its state is lost; give that pipeline's "+
			"--name, --state and other outputs, which decide where the state is, or write to an empty prefix", s.root)
	}
	return found, s.checkWrites(ctx)
}

func (s *store) requireNoRecords(ctx context.Context) error {
	folders, err := s.client.Folders(ctx, s.root.Join(""))
	if err != nil {
		return err
	}
	for _, folder := range folders {
		if !strings.Contains(path.Base(folder), ".") {
			continue // it is no table's
		}
		found, err := s.firstObject(ctx, s3.Location{Bucket: s.root.Bucket, Key: folder + files.PartPrefix})
		if err != nil {
			return err
		}
		if found != nil {
			return fmt.Errorf("%s already holds records that this pipeline did not write, such as %s; "+
				"write to an empty prefix", s.root, found.Key)
		}
	}
	return nil
}

// mark waits for the first checkpoint, so that a run which is refused claims nothing.
func (s *store) mark(ctx context.Context, o *owner) error {
	if o.isMarked {
		return nil
	}
	content := []byte(o.pipeline + " " + o.id + "\n")
	err := s.try(ctx, func() error {
		_, err := s.client.PutBytes(ctx, s.root.Join(files.OwnerFile), content, s3.Condition{Absent: true})
		if !errors.Is(err, s3.ErrCondition) {
			return err
		}
		found, err := s.readOwner(ctx)
		if err == nil && (found.pipeline != o.pipeline || found.id != o.id) {
			return fmt.Errorf("another process has just begun to write to %s; end one of the two", s.root)
		}
		return err
	})
	o.isMarked = err == nil
	return err
}
