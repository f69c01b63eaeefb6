package database

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/plainrow/plainrow/internal/base/grace"
	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/base/serverurl"
	"github.com/plainrow/plainrow/internal/sink"
)

var (
	// errRestart asks for the batch to be applied again, now that more is known of it.
	errRestart = errors.New("the batch is applied again")
	errFenced  = errors.New("another process has taken this pipeline over")
)

// link is a pipeline's connection to its destination. It outlasts a lost Conn, and it holds the right to write.
// It is for one goroutine at a time.
type link struct {
	name     string
	pipeline string
	server   Server
	log      *slog.Logger
	watchdog watchdog
	options  sink.Options

	// conn is closed, but still a Dialect, while isLost.
	conn   Conn
	isLost bool
	// mark is the last that this process has committed. Its Owner is empty until take.
	mark     storedMark
	isFenced bool
	// isRetrying says that something has failed since the last commit.
	isRetrying bool
}

func dialLink(ctx context.Context, d *Destination, log *slog.Logger) (*link, error) {
	l := &link{name: d.String(), pipeline: d.options.Name, server: d.server, log: log, options: d.options}
	l.watchdog = watchdog{name: l.name, server: d.server, timeout: d.options.Timeout, log: log}
	l.watchdog.runsCommand = serverurl.PasswordCommand(d.url).IsSet()
	conn, err := l.watchdog.dial(ctx)
	if err != nil {
		if !serverurl.HasPassword(d.url) && !errors.Is(err, ErrLost) {
			err = fmt.Errorf("%w; no password was given, in the URL, PLAINROW_TO_PASSWORD or --to-password-file", err)
		}
		return nil, l.explain(err)
	}
	l.conn = conn
	return l, nil
}

func (l *link) close() {
	if !l.isLost {
		l.conn.Close()
		l.isLost = true
	}
}

func (l *link) ledger() ledger { return ledger{l.conn, l.pipeline} }

func (l *link) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", l.name, err)
}

// watch runs calls of the connection, and breaks it if the server has fallen silent.
func (l *link) watch(ctx context.Context, calls func(context.Context) error) error {
	if l.isRetrying {
		ctx = grace.Unrenewable(ctx)
	}
	return l.watchdog.watch(ctx, l.conn, calls)
}

// look runs calls that change nothing, and ends their transaction. It waits for no server that is down.
func (l *link) look(ctx context.Context, calls func(context.Context) error) error {
	try := func() error {
		if err := l.reconnect(ctx); err != nil {
			return err
		}
		err := l.watch(ctx, calls)
		l.abort(ctx, err)
		return err
	}
	err := try()
	if errors.Is(err, ErrLost) {
		err = try() // the server may have ended an idle session
	}
	return l.explain(err)
}

// retry runs an attempt until it has succeeded, or has failed in a way that no time will cure.
func (l *link) retry(ctx context.Context, attempt func() error) error {
	backoff := retry.New(50*time.Millisecond, 5*time.Second)
	for {
		err := l.reconnect(ctx)
		if err == nil {
			err = attempt()
		}
		if err == nil {
			return nil
		}
		l.abort(ctx, err)
		if errors.Is(err, errRestart) {
			continue
		}
		if err := l.pause(ctx, backoff, err); err != nil {
			return l.explain(err)
		}
	}
}

// pause returns the failure unless it is worth another try.
func (l *link) pause(ctx context.Context, backoff *retry.Backoff, failure error) error {
	if ctx.Err() != nil || !errors.Is(failure, ErrLost) && !errors.Is(failure, ErrBusy) {
		return failure
	}
	l.isRetrying = true
	delay := backoff.Next().Round(time.Millisecond)
	l.log.Warn("the destination is tried again", "output", l.name, "cause", failure, "in", delay)
	if retry.Sleep(ctx, delay) != nil {
		return failure
	}
	return nil
}

// abort ends the transaction. cause may be nil.
func (l *link) abort(ctx context.Context, cause error) {
	if l.isLost {
		return
	}
	if errors.Is(cause, ErrLost) || l.watch(ctx, l.conn.Rollback) != nil {
		l.close()
	}
}

// reconnect fails if the destination is no longer as this process has left it.
func (l *link) reconnect(ctx context.Context) error {
	if l.isFenced {
		return errFenced
	}
	if !l.isLost {
		return nil
	}
	found, err := l.redial(ctx)
	if err != nil {
		return err
	}
	return l.requireOwn(found)
}

// redial returns the mark, as it is once no earlier session of this process can commit.
func (l *link) redial(ctx context.Context) (found storedMark, err error) {
	conn, err := l.watchdog.dial(ctx)
	if err != nil {
		return found, err
	}
	l.conn, l.isLost = conn, false
	if l.mark.Owner == "" {
		return found, nil
	}
	err = l.watch(ctx, func(ctx context.Context) error {
		// A process that was taken over must not end the session of its successor.
		found, err = readMark(ctx, l.ledger())
		if err != nil || found.Owner != l.mark.Owner {
			return err
		}
		if err := l.conn.Claim(ctx, l.pipeline); err != nil {
			return err
		}
		found, err = readMark(ctx, l.ledger())
		return err
	})
	if err != nil {
		l.close()
	}
	return found, err
}

func (l *link) requireOwn(found storedMark) error {
	if bytes.Equal(found.data, l.mark.data) {
		return nil
	}
	l.close()
	if found.Owner != l.mark.Owner && found.Commits > l.mark.Commits {
		l.isFenced = true
		return errFenced
	}
	return errors.New("the database has lost commits of this run, as after a restore or a failover; " +
		"run again, to go on from what it holds")
}

// commit commits with a new mark. It returns nil if and only if that took effect, unless ctx has ended.
func (l *link) commit(ctx context.Context, m mark) error {
	m.Commits = l.mark.Commits + 1
	next := newStoredMark(m)
	isSent := false
	err := l.watch(ctx, func(ctx context.Context) error {
		swapped, err := l.conn.Swap(ctx, Entry{Pipeline: l.pipeline, Name: markName, Data: next.data}, l.mark.data)
		if err != nil {
			return err
		}
		if !swapped {
			return fmt.Errorf("%w: the pipeline's mark has changed", ErrLost) // the next connection tells why
		}
		isSent = true
		return l.conn.Commit(ctx)
	})
	if isSent && errors.Is(err, ErrLost) {
		err = l.learnOutcome(ctx, next, err)
	}
	if err == nil {
		l.mark = next
		l.watchdog.silences, l.isRetrying = 0, false
	}
	return err
}

// learnOutcome is for a commit whose answer was lost.
func (l *link) learnOutcome(ctx context.Context, sent storedMark, failure error) error {
	backoff := retry.New(50*time.Millisecond, 5*time.Second)
	for {
		l.close()
		if err := l.pause(ctx, backoff, failure); err != nil {
			return fmt.Errorf("it is not known whether the last commit took effect, "+
				"and the next run will find out: %s", err.Error())
		}
		found, err := l.redial(ctx)
		if err != nil {
			failure = err
			continue
		}
		if bytes.Equal(found.data, sent.data) {
			l.abort(ctx, nil)
			return nil
		}
		if err := l.requireOwn(found); err != nil {
			return err
		}
		return errRestart
	}
}
