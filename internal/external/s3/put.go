package s3

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/plainrow/plainrow/internal/base/grace"
)

const (
	// An object above largestSingle is sent in parts, so that a lost connection costs only one of them.
	largestSingle = 32 << 20
	smallestPart  = 16 << 20
	mostParts     = 10_000
	partsAtOnce   = 4
)

// Condition must hold for a write to take effect. Its zero value always does.
type Condition struct {
	// Absent asks that there be no object.
	Absent bool
	// ETag asks that the object be this version.
	ETag string
}

func (c Condition) ifMatch() *string {
	if c.ETag == "" {
		return nil
	}
	return &c.ETag
}

func (c Condition) ifNoneMatch() *string {
	if !c.Absent {
		return nil
	}
	return aws.String("*")
}

// once keeps the SDK from repeating a conditional write, which its own first try could make fail.
func (c Condition) once(o *sdk.Options) {
	if c != (Condition{}) {
		o.Retryer = aws.NopRetryer{}
	}
}

// Put stores the first size bytes of body, all or nothing, and returns the object's ETag.
// It fails with ErrCondition only if this call has written nothing.
func (c *Client) Put(ctx context.Context, at Location, body io.ReaderAt, size int64, when Condition) (string, error) {
	return c.PutLabelled(ctx, at, body, size, when, "")
}

// labelKey names an entry of an object's metadata.
const labelKey = "plainrow"

// PutLabelled is Put with a short text in ASCII, by which Stat can tell who has written the object.
func (c *Client) PutLabelled(
	ctx context.Context, at Location, body io.ReaderAt, size int64, when Condition, label string,
) (string, error) {
	u := &upload{Client: c, at: at, when: when}
	if label != "" {
		u.metadata = map[string]string{labelKey: label}
	}
	put := u.putSingle
	if size > largestSingle {
		put = u.putParts
	}
	etag, err := put(ctx, io.NewSectionReader(body, 0, size))
	if when.ETag != "" && errors.Is(err, fs.ErrNotExist) {
		return "", &failure{text: err.Error(), kind: ErrCondition}
	}
	return etag, err
}

// PutBytes is Put for data in memory.
func (c *Client) PutBytes(ctx context.Context, at Location, data []byte, when Condition) (string, error) {
	return c.Put(ctx, at, bytes.NewReader(data), int64(len(data)), when)
}

// upload is an object that is being sent.
type upload struct {
	*Client
	at       Location
	when     Condition
	metadata map[string]string
	// id is set if it goes in parts.
	id *string
}

func (u *upload) putSingle(ctx context.Context, body *io.SectionReader) (string, error) {
	var answer *sdk.PutObjectOutput
	err := u.send(ctx, "write", u.at, func(region option) (err error) {
		answer, err = u.api.PutObject(ctx, &sdk.PutObjectInput{
			Bucket:        &u.at.Bucket,
			Key:           &u.at.Key,
			Body:          io.NewSectionReader(body, 0, body.Size()),
			ContentLength: aws.Int64(body.Size()),
			Metadata:      u.metadata,
			IfMatch:       u.when.ifMatch(),
			IfNoneMatch:   u.when.ifNoneMatch(),
		}, region, u.when.once)
		return err
	})
	if err != nil {
		return "", err
	}
	return aws.ToString(answer.ETag), nil
}

func (u *upload) putParts(ctx context.Context, body *io.SectionReader) (string, error) {
	var begun *sdk.CreateMultipartUploadOutput
	err := u.send(ctx, "write", u.at, func(region option) (err error) {
		request := &sdk.CreateMultipartUploadInput{Bucket: &u.at.Bucket, Key: &u.at.Key, Metadata: u.metadata}
		begun, err = u.api.CreateMultipartUpload(ctx, request, region)
		return err
	})
	if err != nil {
		return "", err
	}
	u.id = begun.UploadId
	parts, err := u.sendParts(ctx, body)
	if err != nil {
		u.abort(ctx)
		return "", err
	}
	etag, err := u.complete(ctx, parts)
	if err != nil {
		u.abort(ctx)
	}
	return etag, err
}

func (u *upload) sendParts(ctx context.Context, body *io.SectionReader) ([]types.CompletedPart, error) {
	partSize := max(smallestPart, body.Size()/mostParts+1)
	parts := make([]types.CompletedPart, (body.Size()+partSize-1)/partSize)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(partsAtOnce)
	for i := range parts {
		start := int64(i) * partSize
		part := io.NewSectionReader(body, start, min(partSize, body.Size()-start))
		group.Go(func() (err error) {
			parts[i], err = u.sendPart(ctx, int32(i+1), part)
			return err
		})
	}
	return parts, group.Wait()
}

func (u *upload) sendPart(ctx context.Context, number int32, part *io.SectionReader) (types.CompletedPart, error) {
	var answer *sdk.UploadPartOutput
	err := u.send(ctx, "write", u.at, func(region option) (err error) {
		answer, err = u.api.UploadPart(ctx, &sdk.UploadPartInput{
			Bucket:        &u.at.Bucket,
			Key:           &u.at.Key,
			UploadId:      u.id,
			PartNumber:    &number,
			Body:          io.NewSectionReader(part, 0, part.Size()),
			ContentLength: aws.Int64(part.Size()),
		}, region)
		return err
	})
	if err != nil {
		return types.CompletedPart{}, err
	}
	grace.Renew(ctx)
	return types.CompletedPart{PartNumber: &number, ETag: answer.ETag}, nil
}

func (u *upload) complete(ctx context.Context, parts []types.CompletedPart) (string, error) {
	var answer *sdk.CompleteMultipartUploadOutput
	err := u.send(ctx, "write", u.at, func(region option) (err error) {
		answer, err = u.api.CompleteMultipartUpload(ctx, &sdk.CompleteMultipartUploadInput{
			Bucket:          &u.at.Bucket,
			Key:             &u.at.Key,
			UploadId:        u.id,
			MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
			IfMatch:         u.when.ifMatch(),
			IfNoneMatch:     u.when.ifNoneMatch(),
		}, region, u.when.once)
		return err
	})
	if err != nil {
		return "", err
	}
	return aws.ToString(answer.ETag), nil
}

// abort frees the parts. If it cannot, only a lifecycle rule of the bucket does.
func (u *upload) abort(ctx context.Context) {
	const longest = 2 * time.Second // the caller may be stopping
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longest)
	defer cancel()
	_ = u.send(ctx, "abort the upload of", u.at, func(region option) error {
		request := &sdk.AbortMultipartUploadInput{Bucket: &u.at.Bucket, Key: &u.at.Key, UploadId: u.id}
		_, err := u.api.AbortMultipartUpload(ctx, request, region)
		return err
	})
}

// Delete succeeds also if there is no such object.
func (c *Client) Delete(ctx context.Context, at Location) error {
	err := c.send(ctx, "delete", at, func(region option) error {
		_, err := c.api.DeleteObject(ctx, &sdk.DeleteObjectInput{Bucket: &at.Bucket, Key: &at.Key}, region)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
