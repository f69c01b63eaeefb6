package catalog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/plainrow/plainrow/internal/base/durable"
	"github.com/plainrow/plainrow/internal/external/iceberg/folder"
	"github.com/plainrow/plainrow/internal/external/iceberg/outage"
	"github.com/plainrow/plainrow/internal/external/iceberg/rest"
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
	rest      *rest.Address
	options   Options
}

// Parse touches nothing.
func Parse(address string, options Options) (*Address, error) {
	scheme, _, isURL := strings.Cut(address, "://")
	if address != "" && !isURL {
		return &Address{directory: address}, nil
	}
	switch strings.ToLower(scheme) {
	case "http", "https":
		parsed, err := rest.Parse(address, options.Secret)
		if err != nil {
			return nil, err
		}
		return &Address{rest: parsed, options: options}, nil
	case "s3", "s3a", "s3n":
		return nil, errors.New("tables on S3 need a REST catalog; " +
			"write iceberg=https://host/path?warehouse=NAME")
	}
	return nil, errors.New("iceberg= takes the path of a folder, or the https:// address of a REST catalog")
}

// String has no secret.
func (a *Address) String() string {
	if a.rest != nil {
		return a.rest.String()
	}
	return a.directory
}

// Directory is empty for a REST catalog.
func (a *Address) Directory() string { return a.directory }

// Connect changes nothing. It fails if the folder could not be written, or the catalog refuses us.
func (a *Address) Connect(ctx context.Context, log *slog.Logger) (*Catalog, error) {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	c := &Catalog{directory: a.directory, log: log, outages: &outage.Policy{Log: log}}
	if a.rest != nil {
		options := rest.Options{Timeout: a.options.Timeout, SpillDir: a.options.SpillDir, Outages: c.outages}
		backend, err := a.rest.Connect(ctx, options)
		if err != nil {
			return nil, fmt.Errorf("cannot use the Iceberg catalog %s: %w", a, err)
		}
		c.backend = backend
		c.names = catalogName
		return c, nil
	}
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
	c.names = folderName
	return c, nil
}
