package folder

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/plainrow/plainrow/internal/external/iceberg/metadata"
)

const (
	versionEnding = ".metadata.json"
	hintName      = "version-hint.text"
)

// tableFolder is the absolute path of one table.
type tableFolder string

func (f tableFolder) path(name string) string { return filepath.Join(string(f), "metadata", name) }

type version struct {
	number int
	name   string
}

// listing is what a table's metadata folder has.
type listing struct {
	// versions has the oldest first.
	versions []version
	// javaCommits are the temporary files of commits that Java's library is making.
	javaCommits []string
	// hasOthers marks signs of a table other than its versions.
	hasOthers bool
}

// last has the number 0 if there is no version.
func (l listing) last() version {
	if len(l.versions) == 0 {
		return version{}
	}
	return l.versions[len(l.versions)-1]
}

func (f tableFolder) list() (listing, error) {
	var found listing
	dir, err := os.Open(f.path(""))
	if isMissing(err) {
		return found, nil
	}
	if err != nil {
		return found, err
	}
	defer func() { _ = dir.Close() }()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		stem, isMetadata := strings.CutSuffix(strings.TrimSuffix(name, ".gz"), versionEnding)
		stem = strings.TrimSuffix(stem, ".gz")
		number, _ := strconv.Atoi(strings.TrimPrefix(stem, "v"))
		switch {
		case !isMetadata:
			found.hasOthers = found.hasOthers || name == hintName
		case number > 0 && stem == "v"+strconv.Itoa(number):
			found.versions = append(found.versions, version{number, name})
		case uuid.Validate(stem) == nil:
			found.javaCommits = append(found.javaCommits, name)
		default:
			found.hasOthers = true
		}
	}
	slices.SortFunc(found.versions, func(a, b version) int { return cmp.Compare(a.number, b.number) })
	return found, err
}

// latest returns nil if there is no table. It returns known, which may be nil, if that is still the latest version.
func (f tableFolder) latest(ctx context.Context, known *metadata.Table) (*metadata.Table, int, error) {
	var missing version
	for {
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
		found, err := f.list()
		if err != nil {
			return nil, 0, err
		}
		last := found.last()
		if last.number == 0 && found.hasOthers {
			return nil, 0, fmt.Errorf("%s has no vN%s, so it is damaged or belongs to another kind of catalog",
				f.path(""), versionEnding)
		}
		if last.number == 0 {
			return nil, 0, nil
		}
		table, err := f.read(last.name, known)
		if !isMissing(err) || last == missing {
			return table, last.number, err
		}
		missing = last // another writer has gone on, and removed it
	}
}

func (f tableFolder) read(name string, known *metadata.Table) (*metadata.Table, error) {
	data, err := os.ReadFile(f.path(name))
	if err != nil {
		return nil, err
	}
	checksum := sha256.Sum256(data)
	if known != nil && known.Checksum == checksum && strings.HasSuffix(known.File, "/"+name) {
		return known, nil
	}
	if strings.Contains(name, ".gz") {
		if data, err = gunzip(data); err != nil {
			return nil, fmt.Errorf("%s: %w", f.path(name), err)
		}
	}
	table, err := metadata.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path(name), err)
	}
	table.File = versionLocation(table, name)
	table.Checksum = checksum
	return table, f.checkLocation(table.Location)
}

func versionLocation(table *metadata.Table, name string) string {
	return strings.TrimRight(table.Location, "/") + "/metadata/" + name
}

func gunzip(data []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}
