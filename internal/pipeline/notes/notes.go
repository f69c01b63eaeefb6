// Package notes holds what is written about a pipeline by others than the run that has its state: requests to read
// tables again, and what a run says when it cannot store that state.
//
// Taking a state fences its run. So the notes have a state.Home of their own, of the same kind and beside it.
// A run only peeks there, and tells in its state which requests it has taken up.
package notes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/pipeline/state"
)

const (
	formatVersion = 1
	fileName      = "notes.json"
)

// Notes are those of one pipeline.
type Notes struct {
	Version int `json:"version"`
	// Pipeline is the id of the state. The notes of an earlier one with the same name do not count.
	Pipeline string    `json:"pipeline"`
	Requests []Request `json:"requests,omitempty"`
	Failure  Failure   `json:"failure,omitzero"`
	// AliveAt is when a run last said that it is there, although it cannot store its state.
	AliveAt time.Time `json:"alive_at,omitzero"`
}

// Request asks for tables to be read again.
type Request struct {
	// Number is above those of all earlier requests.
	Number int64          `json:"number"`
	Tables []pattern.Name `json:"tables"`
	// Refresh says that no truncate is to come first.
	Refresh bool `json:"refresh,omitempty"`
}

// Failure is the error with which a run has ended.
type Failure struct {
	At time.Time `json:"at"`
	// Sealed replaces Message in a pipeline that masks columns, since an error may quote a value.
	Message string `json:"message,omitempty"`
	Sealed  []byte `json:"sealed,omitempty"`
}

// NewFailure takes a nil cipher if nothing is masked.
func NewFailure(cause error, cipher state.Cipher) (f Failure, err error) {
	const longest = 8 << 10
	message := fmt.Sprintf("%.*s", longest, cause.Error())
	f.At = time.Now().UTC()
	if cipher == nil {
		f.Message = message
		return f, nil
	}
	f.Sealed, err = cipher.Seal([]byte(message))
	return f, err
}

// Text is empty if the cipher cannot open it.
func (f Failure) Text(cipher state.Cipher) string {
	if f.Sealed == nil || cipher == nil {
		return f.Message
	}
	message, _ := cipher.Open(f.Sealed)
	return string(message)
}

// Of returns the notes if they are about a state, with only the requests that it has not taken up.
func (n Notes) Of(stored state.State) Notes {
	n.Adopt(stored)
	isTaken := func(r Request) bool { return r.Number <= stored.Request }
	n.Requests = slices.DeleteFunc(slices.Clone(n.Requests), isTaken)
	return n
}

// Last is the number of the newest request, or 0.
func (n Notes) Last() int64 {
	if len(n.Requests) == 0 {
		return 0
	}
	return n.Requests[len(n.Requests)-1].Number
}

// Add appends a request, and drops those that the state has taken up.
func (n *Notes) Add(stored state.State, r Request) {
	*n = n.Of(stored)
	r.Number = max(n.Last(), stored.Request) + 1
	n.Requests = append(n.Requests, r)
}

// Cancel takes tables out of all requests. Those stay, since the next number must be above theirs.
func (n *Notes) Cancel(tables []pattern.Name) {
	cancelled := pattern.Exactly(tables)
	isCancelled := func(table pattern.Name) bool { return cancelled.Match(table.Owner, table.Name) }
	for i, r := range n.Requests {
		n.Requests[i].Tables = slices.DeleteFunc(r.Tables, isCancelled)
	}
}

// Adopt makes the notes those of a state. Unlike Of, it keeps all requests that are about it.
func (n *Notes) Adopt(stored state.State) {
	if n.Pipeline != stored.Pipeline {
		*n = Notes{Pipeline: stored.Pipeline}
	}
}

// IsAsking reports whether any request has a table.
func (n Notes) IsAsking() bool {
	return slices.ContainsFunc(n.Requests, func(r Request) bool { return len(r.Tables) > 0 })
}

// Tables lists those of all requests of one kind.
func (n Notes) Tables(refresh bool) (tables []pattern.Name) {
	for _, r := range n.Requests {
		if r.Refresh == refresh {
			tables = append(tables, r.Tables...)
		}
	}
	return tables
}

// Peek disturbs nobody.
func Peek(ctx context.Context, home state.Home) (Notes, error) {
	view, err := home.Peek(ctx)
	if err != nil {
		return Notes{}, err
	}
	return read(view)
}

func read(files state.Files) (n Notes, err error) {
	data, err := files.Read(fileName)
	if errors.Is(err, fs.ErrNotExist) {
		return n, nil
	}
	if err != nil {
		return n, err
	}
	if err := json.Unmarshal(data, &n); err != nil {
		return Notes{}, fmt.Errorf("%s in %s is damaged: %w", fileName, files, err)
	}
	if n.Version > formatVersion {
		return Notes{}, fmt.Errorf("%s in %s has format %d, which needs a newer plainrow", fileName, files, n.Version)
	}
	return n, nil
}

// Reach returns the home of the notes, which lasts until it is released.
type Reach func() (_ state.Home, release func(), _ error)

// Edit changes the notes. Two processes that do so at once fence each other, so it tries a few times.
func Edit(ctx context.Context, reach Reach, edit func(*Notes)) error {
	const mostTries = 5
	backoff := retry.New(50*time.Millisecond, time.Second)
	for try := 1; ; try++ {
		err := editOnce(ctx, reach, edit)
		if err == nil || try == mostTries || backoff.Wait(ctx) != nil {
			return err
		}
	}
}

func editOnce(ctx context.Context, reach Reach, edit func(*Notes)) error {
	home, release, err := reach()
	if err != nil {
		return err
	}
	defer release()
	lease, err := home.Take(ctx)
	if err != nil {
		return err
	}
	defer lease.Release()
	n, err := read(lease)
	if err != nil {
		return err
	}
	edit(&n)
	n.Version = formatVersion
	data, err := json.Marshal(n)
	if err != nil {
		return err
	}
	if err := lease.Write(fileName, data); err != nil {
		return err
	}
	return lease.Commit()
}
