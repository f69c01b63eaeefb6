package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/gtid"
)

// CheckGTIDs reports whether text can be the argument of --start gtid, for MySQL or for MariaDB.
func CheckGTIDs(text string) error {
	const dashesInUUID = 4
	first, _, _ := strings.Cut(text, ",")
	_, err := parseGivenGTIDs(text, !strings.Contains(text, ":") && strings.Count(first, "-") < dashesInUUID)
	return err
}

// parseGivenGTIDs also takes a set as the mysql client prints it, with \n for its line breaks.
func parseGivenGTIDs(text string, mariaDB bool) (*gtid.Set, error) {
	set, err := gtid.Parse(strings.ReplaceAll(text, `\n`, ""), mariaDB)
	if err == nil && set.String() == "" {
		err = errors.New("the set is empty")
	}
	if err != nil {
		return nil, fmt.Errorf("--start: %w; MySQL's GTIDs look like 3e11fa47-71ca-11e1-9e33-c80aa9429562:1-23, "+
			"and MariaDB's like 0-1-23", err)
	}
	return set, nil
}

// locateGTIDs finds the first transaction that is not in a set.
func locateGTIDs(ctx context.Context, log *logReader, text string) (filePosition, error) {
	server := log.session.server
	if !server.hasGTIDs() {
		return filePosition{}, errors.New("--start gtid: needs gtid_mode=ON; start at a position or a time")
	}
	delivered, err := parseGivenGTIDs(text, server.MariaDB)
	if err != nil {
		return filePosition{}, err
	}
	if err := requireExecuted(log.session, delivered); err != nil {
		return filePosition{}, err
	}
	files, err := log.session.logFiles() // listed after that check, they reach the end of the set
	if err != nil {
		return filePosition{}, err
	}
	from, before, err := fileWithEndOf(ctx, log, files, delivered)
	if err != nil {
		return from, err
	}

	found := files[len(files)-1]
	find := func(e *binlog.Event, _ *binlog.Stream, start filePosition) (bool, error) {
		if !e.Type.BeginsTransaction() {
			return true, nil
		}
		begin, err := binlog.ParseBegin(e)
		switch {
		case err != nil:
			return false, err
		case delivered.DivergesAt(begin.ID, before):
			return false, lacksGTIDsError(delivered, begin.ID)
		case delivered.HasInLog(begin.ID, before):
			before.Add(begin.ID)
			return true, nil
		}
		found = start
		return false, nil
	}
	if err := log.scan(ctx, from, found, find); err != nil {
		return found, err
	}
	if !before.Contains(delivered) {
		log.options.Log.Warn("some transactions of the set follow one that is not in it, and are delivered again",
			"from", found.String(), "after", before.String())
	}
	return found, nil
}

func requireExecuted(s *session, wanted *gtid.Set) error {
	variable := "gtid_executed"
	if s.server.MariaDB {
		variable = "gtid_binlog_pos"
	}
	executed, err := s.gtidVariable(variable)
	if err == nil && !executed.Contains(wanted) {
		return lacksGTIDsError(wanted, executed)
	}
	return err
}

func lacksGTIDsError(wanted *gtid.Set, present fmt.Stringer) error {
	return fmt.Errorf("this server lacks transactions of the set %s, and has %q: "+
		"it is another server, or a replica that is behind", wanted, present)
}

// fileWithEndOf returns the start of the file in which the log leaves a set, and the transactions before that file.
func fileWithEndOf(
	ctx context.Context, log *logReader, files []filePosition, set *gtid.Set,
) (from filePosition, before *gtid.Set, err error) {
	var earlier *gtid.Set
	for _, file := range slices.Backward(files) {
		if earlier, err = gtidsBeforeFile(ctx, log, file); err != nil {
			return from, nil, err
		}
		if !set.Contains(earlier) {
			continue
		}
		from, before = file.fileStart(), earlier
		// A file that begins with all of the set may still follow transactions that have no GTID.
		if !earlier.Contains(set) {
			break
		}
	}
	if before == nil {
		return from, nil, fmt.Errorf("transactions that are not in the set %s are purged, so changes are missing: "+
			"the log begins after %s; use --start initial", set, earlier)
	}
	return from, before, nil
}

// gtidsBeforeFile takes the end of the file.
func gtidsBeforeFile(ctx context.Context, log *logReader, file filePosition) (*gtid.Set, error) {
	if log.session.server.MariaDB {
		set, err := log.session.gtidsAt(file.fileStart())
		if set == nil && err == nil {
			err = purgedError(file.fileStart())
		}
		return set, err
	}
	set, err := log.session.gtidVariable("gtid_purged")
	if err != nil {
		return nil, err
	}
	add := func(e *binlog.Event, _ *binlog.Stream, _ filePosition) (bool, error) {
		if e.Type == binlog.PreviousGTIDs {
			return false, set.AddEncoded(e.Body)
		}
		return !e.Type.BeginsTransaction(), nil
	}
	return set, log.scan(ctx, file.fileStart(), file, add)
}
