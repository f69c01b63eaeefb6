package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// PurgeEvery implements database.Purger.
func (s server) PurgeEvery() time.Duration { return min(s.config.PurgeAfter, time.Hour) }

// Purge implements database.Purger. A removed version must stay as long as any part has an older one of its row.
// So only a merge of the whole partition can leave it out, and the server makes none by itself.
func (s server) Purge(ctx context.Context, tables []database.Name) error {
	session := newSession(s.config)
	defer session.client.Close()
	names := []string{ledgerName}
	for _, table := range tables {
		names = append(names, storagePrefix+table.Table)
	}
	var failures []error
	for _, name := range names {
		err := session.purge(ctx, name)
		if err == nil || isTableGone(err) {
			continue
		}
		failures = append(failures, fmt.Errorf("%s: %w", name, err))
		if isLost(err) || ctx.Err() != nil {
			break
		}
	}
	return errors.Join(failures...)
}

func (s *session) purge(ctx context.Context, table string) error {
	isDue := fmt.Sprintf("%s AND %s < %s", removedColumn, versionColumn, versionBefore(s.config.PurgeAfter))
	partitions, err := s.rows(ctx, "SELECT DISTINCT _partition_id::String FROM "+quote(table)+" WHERE "+isDue)
	for _, row := range partitions {
		merge := "OPTIMIZE TABLE " + quote(table) + " PARTITION ID " + literal(row[0]) + " FINAL CLEANUP"
		if err := s.exec(ctx, merge); err != nil {
			return err
		}
	}
	return err
}
