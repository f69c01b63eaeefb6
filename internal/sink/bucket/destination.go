// Package bucket writes records to S3, in the same files as a directory gets, exactly once.
//
// An object cannot grow, so files grow in a local cache. Under the prefix there is:
//
//	<namespace>.<table>/part-...  the complete files, which never change
//	.plainrow/pieces/             one object for each checkpoint, with what all files have gained since the last
//	.plainrow/state-<name>.json   the state, unless it has another home
//	.plainrow-owner               the pipeline that the prefix belongs to
//
// Each checkpoint names the unfinished files and their pieces, from which any machine can fill its cache.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/serverurl"
	"github.com/plainrow/plainrow/internal/external/s3"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/sink/files"
)

// commitEvery costs a busy pipeline about 17,000 writes a day, however many tables it has.
const commitEvery = 10 * time.Second

// Destination is a prefix in a bucket.
type Destination struct {
	sink.Records
	root    s3.Location
	options sink.Options
	files   files.Options
	// client is shared by all sessions, so that credentials are looked up once.
	client func() (*s3.Client, error)
}

// Parse implements sink.Parse for an address that begins with s3://.
func Parse(address string, o sink.Options) (sink.Destination, error) {
	place, query, _ := strings.Cut(address[len("s3://"):], "?")
	root, err := parseRoot(place)
	if err != nil {
		return nil, fmt.Errorf("--to: %w", err)
	}
	config, err := parseQuery(query)
	if err != nil {
		return nil, fmt.Errorf("--to %s: %w", root, err)
	}
	config.Timeout = o.Timeout
	d := &Destination{Records: sink.Records{Format: o.Format}, root: root, options: o}
	d.client = sync.OnceValues(func() (*s3.Client, error) { return s3.New(context.Background(), config) })
	if d.files, err = files.NewOptions(o); err != nil {
		return nil, err
	}
	return d, nil
}

func parseRoot(place string) (s3.Location, error) {
	root, err := s3.ParseLocation("s3://" + place)
	if err != nil {
		return root, err
	}
	root.Key = strings.TrimRight(root.Key, "/")
	isOdd := func(name string) bool { return name == "" || name == "." || name == ".." }
	if root.Key != "" && slices.ContainsFunc(strings.Split(root.Key, "/"), isOdd) {
		return root, fmt.Errorf("%s has an empty folder name, . or .., which readers cannot follow", root)
	}
	return root, nil
}

// parseQuery quotes no value, since a user may have put a secret there.
func parseQuery(query string) (config s3.Config, err error) {
	parameters, err := url.ParseQuery(query)
	if err != nil {
		return config, errors.New("what follows ? is not of the form name=value&name=value")
	}
	for name := range parameters {
		value := parameters.Get(name)
		switch name {
		case "endpoint":
			if err := s3.CheckEndpoint(value); err != nil {
				return config, err
			}
			config.Endpoint = value
		case "region":
			config.Region = value
		case "path-style":
			pathStyle, err := strconv.ParseBool(value)
			if err != nil {
				return config, errors.New("path-style is true or false")
			}
			config.PathStyle = &pathStyle
		default:
			if nearest := serverurl.Nearest(name, []string{"endpoint", "region", "path-style"}); nearest != "" {
				return config, fmt.Errorf("%q is unknown; did you mean %s?", name, nearest)
			}
			return config, fmt.Errorf("%q is unknown; the parameters are endpoint, region and path-style, "+
				"and keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", name)
		}
	}
	return config, nil
}

func (d *Destination) String() string { return strings.TrimSuffix(d.root.String(), "/") }

// Folder implements sink.Filer.
func (d *Destination) Folder(table *change.Table) string {
	return d.root.Join(files.FolderOf(table)).String()
}

// Needs implements sink.Destination.
func (d *Destination) Needs() sink.Needs {
	needs := d.Records.Needs()
	needs.TableNames = true
	needs.CommitEvery = commitEvery
	needs.CostlyCommits = true
	return needs
}

// Connect implements sink.Destination.
func (d *Destination) Connect(ctx context.Context, session *sink.Session) (sink.Connection, error) {
	s, err := d.storeFor(session)
	if err != nil {
		return nil, err
	}
	// A listing shows a wrong endpoint, bucket or key most clearly.
	if _, err := s.firstObject(ctx, d.root.Join(files.OwnerFile)); err != nil {
		return nil, err
	}
	return &connection{ctx: ctx, store: s, destination: d}, nil
}

type connection struct {
	// ctx is for ID, which is given none.
	ctx         context.Context
	store       *store
	destination *Destination
}

// ID implements sink.Connection.
func (c *connection) ID(pipeline string) (string, error) {
	owner, err := c.store.claim(c.ctx, pipeline)
	return owner.id, err
}

// Open implements sink.Connection.
func (c *connection) Open(ctx context.Context, run *sink.Run) (sink.Writer, error) {
	owner, err := c.store.claim(ctx, run.State.Pipeline)
	if err != nil {
		return nil, err
	}
	cache, err := c.destination.newCache()
	if err != nil {
		return nil, err
	}
	c.store.retriesForEver.Store(true)
	return newWriter(c.store, owner, cache, min(commitEvery, c.destination.files.MaxAge)), nil
}
