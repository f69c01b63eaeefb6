package clickhouse

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// claim fences the earlier sessions of a pipeline, and finishes their commit.
func (t *transaction) claim(ctx context.Context, pipeline string) error {
	if t.isClaimed() {
		return t.session.require(ctx, t.claimName)
	}
	t.session.prefix = fmt.Sprintf("%s%x_", pipelinePrefix(pipeline), t.session.Session())
	t.claimName = t.session.newName(claimRole)
	t.isInDoubt = true
	err := t.session.exec(ctx, "CREATE TABLE "+quote(t.claimName)+" AS "+ledgerName)
	if err == nil {
		err = t.takeOver(ctx, pipeline)
	}
	if isCurable(err) {
		return failure{err, database.ErrLost} // half a claim is of no use
	}
	if err != nil {
		return err
	}
	t.isInDoubt = false
	return t.exceedVersions(ctx, ledgerName)
}

func (t *transaction) takeOver(ctx context.Context, pipeline string) error {
	taken, err := t.takeTables(ctx, pipeline)
	if err != nil {
		return err
	}
	// Until it was renamed, a stage could still be exchanged with its storage. Only now is it sure which one it is.
	uuids, err := t.session.ownUUIDs(ctx)
	if err != nil {
		return err
	}
	for i := range taken {
		taken[i].uuid = uuids[taken[i].name]
	}
	for _, table := range taken {
		if table.role != claimRole {
			continue
		}
		if err := t.finishCommit(ctx, table.name, taken); err != nil {
			return err
		}
		// This fails if a later session has taken the claim, and may then need its stages.
		if err := t.session.exec(ctx, "DROP TABLE "+quote(table.name)); err != nil {
			return err
		}
	}
	for _, table := range taken {
		if err := t.session.dropLater(ctx, table.name); err != nil {
			return err
		}
	}
	return nil
}

// takeTables gives the tables of the pipeline's other sessions names of this one, their claims first.
// It drops those that no commit needs.
func (t *transaction) takeTables(ctx context.Context, pipeline string) (taken []sessionTable, _ error) {
	for {
		all, err := t.session.list(ctx, pipelinePrefix(pipeline))
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(all, func(table sessionTable) bool { return table.name == t.claimName }) {
			return nil, errNotClaimed
		}
		others := slices.DeleteFunc(all, func(table sessionTable) bool { return table.prefix == t.session.prefix })
		isNoClaim := func(table sessionTable) bool { return table.role != claimRole }
		claims := slices.DeleteFunc(slices.Clone(others), isNoClaim)
		if len(claims) == 0 {
			return t.rename(ctx, taken, others)
		}
		// Until its claim is gone, a session may still make stages and commit them.
		if taken, err = t.rename(ctx, taken, claims); err != nil {
			return nil, err
		}
	}
}

// rename appends the tables under their new names.
func (t *transaction) rename(ctx context.Context, taken, tables []sessionTable) (_ []sessionTable, err error) {
	for _, table := range tables {
		if table.role == claimRole || table.role == stageRole {
			old := table.name
			table.name = t.session.newName(table.role)
			err = t.session.exec(ctx, "RENAME TABLE "+quote(old)+" TO "+quote(table.name))
			taken = append(taken, table)
		} else {
			err = t.session.dropLater(ctx, table.name)
		}
		if err != nil {
			return nil, err
		}
	}
	return taken, nil
}

// finishCommit does nothing if the claim has no record.
func (t *transaction) finishCommit(ctx context.Context, claim string, taken []sessionTable) error {
	query := "SELECT data FROM " + quote(claim) + " FINAL WHERE pipeline = '' AND name = " + literal(recordName)
	rows, err := t.session.rows(ctx, query)
	if err != nil || len(rows) == 0 {
		return err
	}
	var r record
	if err := json.Unmarshal([]byte(rows[0][0]), &r); err != nil || r.Format != storageFormat {
		return fmt.Errorf("%s has an unfinished commit that is damaged, or needs a newer plainrow", claim)
	}
	for _, staged := range r.Stages {
		// A stage that is not among the session's tables has replaced its storage already.
		i := slices.IndexFunc(taken, func(table sessionTable) bool { return table.uuid == staged.UUID })
		if i < 0 {
			continue
		}
		if err := t.finishStage(ctx, taken[i].name, staged, r.Version); err != nil {
			return fmt.Errorf("%s: %w", staged.View, err)
		}
	}
	return t.session.exec(ctx, attach(claim, ledgerName))
}

func (t *transaction) finishStage(ctx context.Context, stage string, staged stagedTable, committed uint64) error {
	// Later rows show that the commit was finished, and that a loss of power has brought its record back.
	highest, err := t.highestVersion(ctx, stage)
	if err != nil || highest > committed {
		return err
	}
	into, err := t.catalog.read(ctx, staged.View)
	if err != nil || into.storage == nil {
		return err
	}
	return t.publish(ctx, stage, into, staged.Replaces)
}

// signLifetime is how long after its last commit a process is taken to run. An idle one commits every few seconds.
const signLifetime = 30 * time.Second

func (s *session) IsClaimed(ctx context.Context, pipeline string) (bool, error) {
	tables, err := s.list(ctx, pipelinePrefix(pipeline))
	isOthers := func(table sessionTable) bool { return table.role == claimRole && table.prefix != s.prefix }
	if !slices.ContainsFunc(tables, isOthers) {
		return false, err
	}
	return s.hasRows(ctx, fmt.Sprintf("SELECT 1 FROM %s WHERE pipeline = %s AND %s > %s",
		ledgerName, literal(pipeline), versionColumn, versionBefore(signLifetime)))
}

// versionBefore is an expression for the version that was given some time ago.
func versionBefore(age time.Duration) string {
	return fmt.Sprintf("toUnixTimestamp64Nano(now64(9)) - %d", age.Nanoseconds())
}
