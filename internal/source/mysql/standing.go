package mysql

import (
	"context"
	"errors"

	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/source"
)

// Standing implements source.Database.
func (*Source) Standing(saved *source.Saved) (source.Standing, error) {
	var stored checkpoint
	tables := newTables()
	if err := saved.Load(&stored, &tables.known); err != nil {
		return source.Standing{}, err
	}
	tables.pending.Restore(stored.Pending)
	phases := map[pattern.Name]source.Phase{}
	for name := range tables.known.Captured {
		phases[patternName(name)] = tables.pending.Phase(name)
	}
	for _, name := range tables.known.toRepair() {
		if !tables.pending.Has(name) {
			phases[patternName(name)] = source.Waiting
		}
	}
	return source.Standing{Position: stored.String(), Phases: phases}, nil
}

// Backlog implements source.Backlogger.
func (s *Source) Backlog(ctx context.Context, saved *source.Saved) (bytes int64, err error) {
	r, err := s.visit(ctx)
	if err != nil {
		return 0, err
	}
	defer r.disconnect()
	if err := restoreCheckpoint(saved, r.log, r.tables); err != nil {
		return 0, err
	}
	files, err := r.log.filesWithPosition(ctx)
	if err != nil {
		return 0, err
	}
	at := r.log.at.filePosition
	for _, end := range files {
		if end.reached(at) {
			bytes += int64(end.Offset)
		}
	}
	return bytes - int64(at.Offset), nil
}

// filesWithPosition returns the end of each file of the log. It fails unless the position is in one of them.
func (l *logReader) filesWithPosition(ctx context.Context) ([]filePosition, error) {
	errOtherServer := errors.New("the stored position is from another server")
	if l.at.Server != l.session.server.identity || l.at.ByGTID {
		return nil, errOtherServer
	}
	files, err := l.session.logFiles()
	if err != nil {
		return nil, err
	}
	if !l.at.isWithin(files) {
		return nil, errors.New("the server's log no longer has the stored position " + l.at.String())
	}
	created, err := l.fileCreated(ctx, l.at.filePosition)
	if created != 0 && l.at.FileCreated != 0 && created != l.at.FileCreated {
		return nil, errOtherServer
	}
	return files, err
}
