package clickhouse

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/plainrow/plainrow/internal/base/grace"
	client "github.com/plainrow/plainrow/internal/external/clickhouse"
)

// session sends statements, and names the tables that are its own.
type session struct {
	config *client.Config
	client *client.Client
	// prefix begins the names of its tables. It is empty until the session claims a pipeline.
	prefix string
	made   int
	// answers also counts failures.
	answers atomic.Int64
}

func newSession(config *client.Config) *session {
	return &session{config: config, client: client.NewClient(config)}
}

func (s *session) Session() int64 { return s.client.ID() }

// Answers implements database.Counted.
func (s *session) Answers() int64 { return s.answers.Load() }

// answered follows each statement.
func (s *session) answered(err error) error {
	s.answers.Add(1)
	return classify(err)
}

// exec stops at the first statement that fails.
func (s *session) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if err := s.answered(s.client.Exec(ctx, statement)); err != nil {
			return err
		}
		grace.Renew(ctx) // a commit of many tables takes many statements
	}
	return nil
}

// mostAtOnce is the statements that execEach has under way.
const mostAtOnce = 8

// execEach sends statements that do not depend on each other, several at once. It returns the outcome of each,
// and sends no more after the connection is lost.
func (s *session) execEach(ctx context.Context, statements []string) []error {
	outcomes := make([]error, len(statements))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(mostAtOnce)
	for i, statement := range statements {
		group.Go(func() error {
			if outcomes[i] = context.Cause(running); outcomes[i] == nil {
				outcomes[i] = s.exec(ctx, statement)
			}
			if isLost(outcomes[i]) {
				return outcomes[i]
			}
			return nil
		})
	}
	_ = group.Wait() // its error is among the outcomes
	return outcomes
}

func (s *session) rows(ctx context.Context, query string) ([][]string, error) {
	rows, err := s.client.Query(ctx, query)
	return rows, s.answered(err)
}

func (s *session) row(ctx context.Context, query string) ([]string, error) {
	rows, err := s.rows(ctx, query)
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 {
		return nil, fmt.Errorf("the server has answered with %d rows in place of one", len(rows))
	}
	return rows[0], nil
}

func (s *session) isTrue(ctx context.Context, query string) (bool, error) {
	row, err := s.row(ctx, query)
	return err == nil && row[0] == "1", err
}

func (s *session) hasRows(ctx context.Context, query string) (bool, error) {
	return s.isTrue(ctx, "SELECT toString(count()) FROM ("+query+" LIMIT 1)")
}

// insert takes a block that has the named columns.
func (s *session) insert(ctx context.Context, table string, block []byte, columns []string) error {
	statement := "INSERT INTO " + quote(table) + " (" + quoteAll(columns) + ") FORMAT Native"
	if err := s.answered(s.client.Insert(ctx, statement, block)); err != nil {
		return err
	}
	grace.Renew(ctx)
	return nil
}

// drop is for a table that only this session uses, so its disk space can be freed at once.
func (s *session) drop(ctx context.Context, table string) error {
	return s.exec(ctx, dropStatement(table)+" SYNC")
}

// dropLater does not wait for the queries that may still use the table.
func (s *session) dropLater(ctx context.Context, table string) error {
	return s.exec(ctx, dropStatement(table))
}

func dropStatement(table string) string { return "DROP TABLE IF EXISTS " + quote(table) }

func (s *session) IsWorking(ctx context.Context, other int64) (bool, error) {
	prefix := literal(client.QueryPrefix(other))
	return s.hasRows(ctx, "SELECT 1 FROM system.processes WHERE startsWith(query_id, "+prefix+")")
}

// A session's table is named by the pipeline, the session, its role and a number. Sessions of later releases
// finish this one's commits, so these names must not change.
type role string

const (
	// claimRole is a stage of the ledger.
	claimRole role = "state"
	stageRole role = "rows"
	// inputRole has rows that a statement is to be joined with.
	inputRole role = "input"
	lockRole  role = "lock"
	// draftRole is a storage or a view in the making.
	draftRole role = "draft"
)

func pipelinePrefix(pipeline string) string {
	sum := sha256.Sum256([]byte(pipeline))
	return fmt.Sprintf("%s%x_", sessionPrefix, sum[:8])
}

var errNoClaim = errors.New("the session has claimed no pipeline")

// newName returns one that no table has had.
func (s *session) newName(r role) string {
	s.made++
	return fmt.Sprintf("%s%s_%d", s.prefix, r, s.made)
}

// sessionTable is a table of any session.
type sessionTable struct {
	name, uuid string
	// prefix is that of its session.
	prefix string
	role   role
	// age is the seconds since its definition was last changed.
	age uint64
}

// list returns the sessions' tables whose names begin with a prefix.
func (s *session) list(ctx context.Context, prefix string) (tables []sessionTable, err error) {
	rows, err := s.rows(ctx, `SELECT name, toString(uuid), toString(greatest(now() - metadata_modification_time, 0))
		FROM system.tables WHERE database = currentDatabase() AND startsWith(name, `+literal(prefix)+")")
	for _, row := range rows {
		parts := strings.SplitAfter(strings.TrimPrefix(row[0], sessionPrefix), "_")
		if len(parts) != 4 {
			continue
		}
		tables = append(tables, sessionTable{
			name:   row[0],
			uuid:   row[1],
			prefix: sessionPrefix + parts[0] + parts[1],
			role:   role(strings.TrimSuffix(parts[2], "_")),
			age:    number(row[2]),
		})
	}
	return tables, err
}

// ownUUIDs gives those of this session's tables, by their names.
func (s *session) ownUUIDs(ctx context.Context) (map[string]string, error) {
	tables, err := s.list(ctx, s.prefix)
	uuids := map[string]string{}
	for _, table := range tables {
		uuids[table.name] = table.uuid
	}
	return uuids, err
}

// require fails if another session has taken one of this one's tables.
func (s *session) require(ctx context.Context, table string) error {
	exists, err := s.isTrue(ctx, "EXISTS TABLE "+quote(table))
	if err == nil && !exists {
		return errNotClaimed
	}
	return err
}
