package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
)

// Object describes one version of an object.
type Object struct {
	Location
	Size     int64
	Modified time.Time
	ETag     string
	// Label is that of PutLabelled. Only Stat gives it.
	Label string
}

func describe(at Location, size *int64, modified *time.Time, etag *string) Object {
	return Object{Location: at, Size: aws.ToInt64(size), Modified: aws.ToTime(modified), ETag: aws.ToString(etag)}
}

// Reader is the content of an object. Its errors are like those of the Client.
type Reader struct {
	Object
	body    io.ReadCloser
	explain func(error) error
}

func (r *Reader) Read(data []byte) (int, error) {
	n, err := r.body.Read(data)
	if err == nil || err == io.EOF { // a wrapped EOF is a broken connection
		return n, err
	}
	return n, r.explain(err)
}

// Close may be called before all has been read.
func (r *Reader) Close() error {
	_ = r.body.Close() // nothing that was read depends on it
	return nil
}

// Open reads a whole object for as long as ctx lasts.
func (c *Client) Open(ctx context.Context, at Location) (*Reader, error) { return c.open(ctx, at, nil) }

func (c *Client) open(ctx context.Context, at Location, span *string) (*Reader, error) {
	var answer *sdk.GetObjectOutput
	err := c.send(ctx, "read", at, func(region option) (err error) {
		answer, err = c.api.GetObject(ctx, &sdk.GetObjectInput{Bucket: &at.Bucket, Key: &at.Key, Range: span}, region)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &Reader{
		Object:  describe(at, answer.ContentLength, answer.LastModified, answer.ETag),
		body:    answer.Body,
		explain: func(err error) error { return c.explain(ctx, "read", at, err) },
	}, nil
}

// Get returns a small object, and its ETag.
func (c *Client) Get(ctx context.Context, at Location) (data []byte, etag string, err error) {
	reader, err := c.Open(ctx, at)
	if err != nil {
		return nil, "", err
	}
	data, err = io.ReadAll(reader)
	return data, reader.ETag, errors.Join(err, reader.Close())
}

// Stat describes an object. It cannot tell a missing bucket from a missing object.
func (c *Client) Stat(ctx context.Context, at Location) (Object, error) {
	var answer *sdk.HeadObjectOutput
	err := c.send(ctx, "read", at, func(region option) (err error) {
		answer, err = c.api.HeadObject(ctx, &sdk.HeadObjectInput{Bucket: &at.Bucket, Key: &at.Key}, region)
		return err
	})
	if err != nil {
		return Object{}, err
	}
	object := describe(at, answer.ContentLength, answer.LastModified, answer.ETag)
	object.Label = answer.Metadata[labelKey]
	return object, nil
}

// ReaderAt reads an object of a known size for as long as ctx lasts. Each read is a request, so make them large.
func (c *Client) ReaderAt(ctx context.Context, at Location, size int64) io.ReaderAt {
	return io.NewSectionReader(readerAt(func(data []byte, offset int64) (int, error) {
		return c.readRange(ctx, at, data, offset)
	}), 0, size)
}

type readerAt func(data []byte, offset int64) (int, error)

func (f readerAt) ReadAt(data []byte, offset int64) (int, error) { return f(data, offset) }

func (c *Client) readRange(ctx context.Context, at Location, data []byte, offset int64) (n int, err error) {
	if len(data) == 0 {
		return 0, nil
	}
	span := fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(data))-1)
	reader, err := c.open(ctx, at, &span)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, reader.Close()) }()
	if reader.Size != int64(len(data)) {
		return 0, fmt.Errorf("cannot read %s: the store sent %d bytes for %s; "+
			"the object has changed, or the store does not support ranges", at, reader.Size, span)
	}
	return io.ReadFull(reader, data)
}

// List gives the objects whose keys begin with that of prefix. An error is the last thing that it gives.
func (c *Client) List(ctx context.Context, prefix Location) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		for page, err := range c.pages(ctx, prefix, nil) {
			if err != nil {
				yield(Object{}, err)
				return
			}
			for _, o := range page.Contents {
				at := Location{prefix.Bucket, aws.ToString(o.Key)}
				if !yield(describe(at, o.Size, o.LastModified, o.ETag), nil) {
					return
				}
			}
		}
	}
}

// Folders returns the keys that begin with that of prefix, each up to and with its next slash.
func (c *Client) Folders(ctx context.Context, prefix Location) ([]string, error) {
	var folders []string
	for page, err := range c.pages(ctx, prefix, aws.String("/")) {
		if err != nil {
			return nil, err
		}
		for _, common := range page.CommonPrefixes {
			folders = append(folders, aws.ToString(common.Prefix))
		}
	}
	return folders, nil
}

func (c *Client) pages(ctx context.Context, at Location, delimiter *string) iter.Seq2[*sdk.ListObjectsV2Output, error] {
	return func(yield func(*sdk.ListObjectsV2Output, error) bool) {
		request := &sdk.ListObjectsV2Input{Bucket: &at.Bucket, Prefix: &at.Key, Delimiter: delimiter}
		for {
			var page *sdk.ListObjectsV2Output
			err := c.send(ctx, "list", at, func(region option) (err error) {
				page, err = c.api.ListObjectsV2(ctx, request, region)
				return err
			})
			if !yield(page, err) || err != nil || !aws.ToBool(page.IsTruncated) {
				return
			}
			request.ContinuationToken = page.NextContinuationToken
		}
	}
}
