package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
)

// locate turns --start into a position of the log.
func locate(ctx context.Context, log *logReader, start source.Start) (filePosition, error) {
	if start.ReadsRows() || start.Mode == source.StartLatest {
		return log.session.logEnd()
	}
	files, err := log.session.logFiles()
	if err != nil {
		return filePosition{}, err
	}
	switch start.Mode {
	case source.StartPosition:
		return locatePosition(files, start.Position)
	case source.StartTimestamp:
		return locateTime(ctx, log, files, start.Time)
	case source.StartGTID:
		return locateGTIDs(ctx, log, start.Position)
	case source.StartDebezium:
		return locateOffset(ctx, log, files, start)
	default:
		return files[0].fileStart(), nil
	}
}

func locatePosition(files []filePosition, text string) (filePosition, error) {
	at, err := parseFilePosition(text)
	if err != nil {
		return at, err
	}
	if !at.isWithin(files) {
		return at, fmt.Errorf("the position %s is purged or not of this server, whose log runs from %s to %s",
			at, files[0].fileStart(), files[len(files)-1])
	}
	return at, nil
}

// locateTime finds the first transaction that was committed at or after t.
func locateTime(ctx context.Context, log *logReader, files []filePosition, t time.Time) (filePosition, error) {
	if t.After(time.Now()) {
		return filePosition{}, fmt.Errorf("--start timestamp: %s is in the future", t.Format(time.RFC3339))
	}
	from, err := lastFileBefore(ctx, log, files, t)
	if err != nil {
		return from, err
	}
	end := files[len(files)-1]
	found := end
	find := func(e *binlog.Event, _ *binlog.Stream, start filePosition) (bool, error) {
		if !e.Type.BeginsTransaction() {
			return true, nil
		}
		begin, err := binlog.ParseBegin(e)
		// Servers that log whole seconds must not skip the rest of t's second.
		if begin.Millis >= t.UnixMilli() || begin.Millis == t.Truncate(time.Second).UnixMilli() {
			found = start
			return false, err
		}
		return true, err
	}
	err = log.scan(ctx, from, end, find)
	return found, err
}

// lastFileBefore returns the start of the last file that was begun before t, or else of the server's very first.
func lastFileBefore(ctx context.Context, log *logReader, files []filePosition, t time.Time) (filePosition, error) {
	var from filePosition
	var created time.Time
	for _, file := range slices.Backward(files) {
		from = file.fileStart()
		seconds, err := log.fileCreated(ctx, file)
		if err != nil {
			return from, err
		}
		if seconds != 0 {
			created = time.Unix(int64(seconds), 0)
		}
		if created.Before(t.Truncate(time.Second)) {
			break
		}
	}
	if created.After(t) && !strings.HasSuffix(from.File, ".000001") {
		return from, fmt.Errorf("the log before %s is purged; use --start earliest or --start initial",
			created.UTC().Format(time.RFC3339))
	}
	return from, nil
}
