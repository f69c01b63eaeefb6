package catalog

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/plainrow/plainrow/internal/base/durable"
	"github.com/plainrow/plainrow/internal/external/iceberg/folder"
	"github.com/plainrow/plainrow/internal/external/iceberg/outage"
)

// Options are those of Parse.
type Options struct {
	// Secret is a token, or an OAuth2 client's secret, if the address has none.
	Secret  string
	Timeout time.Duration
	// SpillDir is for files on their way to a store. It may be empty.
	SpillDir string
}

// Address is what follows iceberg= in --to.
type Address struct {
	directory string
}

// Parse touches nothing.
func Parse(address string, options Options) (*Address, error) {
	_, _, isURL := strings.Cut(address, "://")
	if address == "" || isURL {
		return nil, errors.New("iceberg= takes a folder, or the https:// address of a REST catalog")
	}
	return &Address{directory: address}, nil
}

// String has no secret.
func (a *Address) String() string {
	return a.directory
}

// Directory is empty for a REST catalog.
func (a *Address) Directory() string { return a.directory }

// Connect changes nothing. It fails if the folder could not be written, or the catalog refuses us.
func (a *Address) Connect(ctx context.Context, log *slog.Logger) (*Catalog, error) {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	c := &Catalog{log: log, outages: &outage.Policy{Log: log}}
	root, err := filepath.Abs(a.directory)
	if err != nil {
		return nil, err
	}
	if !utf8.ValidString(root) {
		return nil, errors.New("the path of a lake must be valid UTF-8; choose another folder")
	}
	if err := durable.CheckWritable(root); err != nil {
		return nil, err
	}
	c.backend = folder.Catalog{Root: root}
	c.names = isFolderName
	return c, nil
}
