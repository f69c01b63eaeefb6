package folder

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/plainrow/plainrow/internal/base/durable"
	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
	"github.com/plainrow/plainrow/internal/external/iceberg/storage"
)

// errTaken says that another writer has made the version.
var errTaken = errors.New("the version is taken")

// javaCommitTimeout is the age at which a temporary file of Java's is taken for the remains of a crash.
const javaCommitTimeout = 10 * time.Second

// publish makes a table the version with a number.
func (f tableFolder) publish(ctx context.Context, table *metadata.Table, number int) error {
	data, err := table.Encode()
	if err != nil {
		return err
	}
	ours := version{number, "v" + strconv.Itoa(number) + versionEnding}
	table.File = versionLocation(table, ours.name)
	table.Checksum = sha256.Sum256(data)

	temporary := f.path(table.NewFileName(".tmp"))
	if err := (storage.Disk{}).Write(ctx, storage.LocationOf(temporary), data); err != nil {
		return err
	}
	defer func() { _ = os.Remove(temporary) }()
	// Over NFS a link that was made may be reported as failed, so only the files can tell.
	if err := os.Link(temporary, f.path(ours.name)); err != nil && !sameFile(temporary, f.path(ours.name)) {
		if errors.Is(err, fs.ErrExist) {
			return errTaken
		}
		return fmt.Errorf("%w; a lake needs a file system with hard links", err)
	}
	found, err := f.confirm(ctx, ours, temporary)
	if err != nil {
		return err
	}
	if err := f.updateHint(); err != nil {
		return err
	}
	if table.DeletesOldVersions() {
		f.removeBefore(found, number-table.OldVersions())
	}
	return nil
}

// confirm checks that a version that was linked is the table's latest, and stays.
func (f tableFolder) confirm(ctx context.Context, ours version, temporary string) (listing, error) {
	found, err := f.list()
	if err != nil {
		return found, err
	}
	// Java checks that the name is free and then renames its file, which would replace ours. Its file is there
	// from before the check, so ours is safe once those that are there have gone.
	for _, name := range found.javaCommits {
		if err := awaitRemoval(ctx, f.path(name)); err != nil {
			return found, err
		}
	}
	if len(found.javaCommits) > 0 {
		if found, err = f.list(); err != nil {
			return found, err
		}
	}
	if found.last().number > ours.number {
		// Either another writer has built on ours, or the name was free only because it is long out of date.
		hasPrevious := slices.ContainsFunc(found.versions, func(v version) bool { return v.number == ours.number-1 })
		if !hasPrevious && ours.number > 1 {
			_ = os.Remove(f.path(ours.name))
		}
		return found, errors.Join(metadata.ErrUnknown, f.updateHint())
	}
	if !sameFile(temporary, f.path(ours.name)) {
		return found, metadata.ErrUnknown
	}
	for _, other := range found.versions {
		if other.number == ours.number && other.name != ours.name { // a compressed file of Java's
			return found, errors.Join(errTaken, os.Remove(f.path(ours.name)))
		}
	}
	return found, nil
}

func awaitRemoval(ctx context.Context, path string) error {
	delays := retry.New(2*time.Millisecond, 200*time.Millisecond)
	for {
		info, err := os.Stat(path)
		if isMissing(err) {
			return nil
		}
		if err != nil {
			return err
		}
		if time.Since(info.ModTime()).Abs() > javaCommitTimeout {
			return nil
		}
		if err := delays.Wait(ctx); err != nil {
			return err
		}
	}
}

// updateHint makes the latest version durable, and the hint name it. It looks again after each write, so that a slow
// writer does not leave an old number behind.
func (f tableFolder) updateHint() error {
	for {
		found, err := f.list()
		if err != nil || found.last().number == 0 {
			return err
		}
		if err := durable.SyncDir(f.path("")); err != nil {
			return err
		}
		wanted := strconv.Itoa(found.last().number)
		if hint, _ := os.ReadFile(f.path(hintName)); string(hint) == wanted {
			return nil
		}
		if err := f.writeHint(wanted); err != nil {
			return err
		}
	}
}

func (f tableFolder) writeHint(number string) error {
	temporary := f.path(uuid.NewString() + "-version-hint.temp")
	err := storage.Disk{}.Write(context.Background(), storage.LocationOf(temporary), []byte(number))
	if err != nil {
		return err
	}
	storage.RemoveChecksum(f.path(hintName))
	if err := os.Rename(temporary, f.path(hintName)); err != nil {
		return errors.Join(err, os.Remove(temporary))
	}
	return nil
}

// removeBefore removes old versions. What stays is tried again at the next commit.
func (f tableFolder) removeBefore(found listing, number int) {
	for _, old := range found.versions {
		if old.number < number {
			storage.RemoveChecksum(f.path(old.name))
			_ = os.Remove(f.path(old.name))
		}
	}
}
