package database

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"

	"github.com/plainrow/plainrow/internal/base/serverurl"
	"github.com/plainrow/plainrow/internal/external/jdbc"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/table"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

// Destination is a database that holds tables.
type Destination struct {
	url     *url.URL
	server  Server
	parse   ParseURL
	options sink.Options
}

// Parser returns the sink.Parse for a kind of server, and the schemes of its URLs.
func Parser(parse ParseURL, schemes ...string) sink.Parse {
	return func(address string, options sink.Options) (sink.Destination, error) {
		for _, scheme := range schemes {
			if strings.HasPrefix(strings.ToLower(jdbc.TrimPrefix(address)), scheme+"://") {
				return newDestination(address, scheme, parse, options)
			}
		}
		return nil, nil
	}
}

// longestName is the bytes of a pipeline's name that the ledger can hold.
const longestName = 255

func newDestination(address, scheme string, parse ParseURL, options sink.Options) (sink.Destination, error) {
	example := scheme + "://user:password@host/db"
	address, err := jdbc.Translate(address, options.Log)
	if err != nil {
		return nil, fmt.Errorf("--to: %w", err)
	}
	u, ok := serverurl.ParseWithCommand(address, options.Password, options.PasswordCommand)
	if !ok {
		return nil, errors.New("--to is not a URL such as " + example + "; " +
			"percent-encode a password's spaces and punctuation, or give it in PLAINROW_TO_PASSWORD")
	}
	if strings.Trim(u.Path, "/") == "" {
		return nil, errors.New("--to needs a database, as in " + example)
	}
	server, err := parse(u)
	if err != nil {
		return nil, fmt.Errorf("--to: %w", err)
	}
	if options.Name == "" {
		options.Name = "plainrow"
	}
	if len(options.Name) > longestName {
		return nil, fmt.Errorf("--name has more than %d bytes, which %s cannot keep", longestName, server.System())
	}
	return &Destination{url: u, server: server, parse: parse, options: options}, nil
}

// String implements sink.Destination.
func (d *Destination) String() string { return d.url.Scheme + "://" + d.url.Host + d.url.Path }

// URL has the password.
func (d *Destination) URL() *url.URL {
	clone := *d.url
	return &clone
}

// System implements sink.StateHolder.
func (d *Destination) System() string { return d.server.System() }

// KeepsDeleted says whether rows are marked in DeletedColumn, and not removed.
func (d *Destination) KeepsDeleted() bool { return d.options.KeepsDeleted }

// Needs implements sink.Destination.
func (d *Destination) Needs() sink.Needs {
	// A commit waits for up to two segments.
	const readAhead = 2 * fullSegment
	needs := sink.Needs{HoldsTables: true, Layouts: true, TableNames: true, FixedColumns: true, ReadAhead: readAhead}
	if paced, isPaced := d.server.(Paced); isPaced {
		needs.CommitEvery, needs.CommitsOnTime = paced.CommitEvery(), true
	}
	return needs
}

// Encoding implements sink.Destination.
func (d *Destination) Encoding(*decisions.Store, *slog.Logger) (sink.Encoding, error) {
	return table.Encoding{KeepsDeleted: d.options.KeepsDeleted}, nil
}

// Connect implements sink.Destination.
func (d *Destination) Connect(ctx context.Context, session *sink.Session) (sink.Connection, error) {
	return d.connect(ctx, session)
}

// connections lets a destination's home and its writer share one transaction.
type connections map[*Destination]*connection

func (d *Destination) connect(ctx context.Context, session *sink.Session) (*connection, error) {
	shared := sink.Shared[connections](session)
	if known := (*shared)[d]; known != nil {
		return known, nil
	}
	l, err := dialLink(ctx, d, session.Log)
	if err != nil {
		return nil, err
	}
	session.OnClose(l.close)
	if *shared == nil {
		*shared = connections{}
	}
	(*shared)[d] = &connection{destination: d, link: l, ctx: ctx}
	return (*shared)[d], nil
}
