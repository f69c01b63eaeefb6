package clickhouse

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	client "github.com/plainrow/plainrow/internal/external/clickhouse"
	"github.com/plainrow/plainrow/internal/sink/table/database"
)

// ParseURL is a database.ParseURL for the scheme clickhouse.
func ParseURL(u *url.URL) (database.Server, error) {
	if u.Scheme != "clickhouse" {
		return nil, nil
	}
	config, err := client.ParseURL(u)
	if err != nil {
		return nil, err
	}
	return server{config}, nil
}

type server struct{ config *client.Config }

func (server) System() string { return "ClickHouse" }

func (s server) Database() string { return s.config.Database }

// CommitEvery implements database.Paced. Each commit adds parts that the server has to merge.
func (server) CommitEvery() time.Duration { return time.Second }

// conn is a database.Conn.
type conn struct {
	dialect
	*session
	transaction *transaction
	*definer
	*loader
	*ledger
}

// describeServer gives the version, the clock, the database's engine, and whether the database is old.
var describeServer = `SELECT version(), toString(toUnixTimestamp64Nano(now64(9))), engine, toString(` + isOld + `)
	FROM system.databases WHERE name = currentDatabase()`

func (s server) Dial(ctx context.Context) (database.Conn, error) {
	session := newSession(s.config)
	facts, err := session.row(ctx, describeServer)
	if err == nil {
		err = requireSuitable(s.config.Database, facts[0], facts[2])
	}
	if err != nil {
		session.client.Close()
		return nil, explainLogin(s.config, err)
	}
	d := dialect{database: s.config.Database, isOld: facts[3] == "1"}
	t := newTransaction(session, newCatalog(session), newVersions(number(facts[1])))
	return &conn{
		dialect:     d,
		session:     session,
		transaction: t,
		definer:     &definer{transaction: t},
		loader:      &loader{transaction: t, block: block{dialect: d}},
		ledger:      &ledger{transaction: t, isOld: d.isOld},
	}, nil
}

// These make up the oldest version.
const oldestYear, oldestMonth = 25, 8

func requireSuitable(name, version, engine string) error {
	parts := append(strings.Split(version, "."), "")
	year, month := number(parts[0]), number(parts[1])
	if year < oldestYear || year == oldestYear && month < oldestMonth {
		return fmt.Errorf("the destination must be ClickHouse %d.%d or later, and is %s",
			oldestYear, oldestMonth, version)
	}
	// Shared is the engine of ClickHouse Cloud.
	if engine != "Atomic" && engine != "Shared" {
		return fmt.Errorf("the database %s has the engine %s, and plainrow needs Atomic; "+
			"make one with CREATE DATABASE name ENGINE = Atomic", name, engine)
	}
	return nil
}

func explainLogin(config *client.Config, err error) error {
	if client.HasCode(err, unknownDatabase) {
		return fmt.Errorf("there is no database %s; make it with CREATE DATABASE %s",
			config.Database, quote(config.Database))
	}
	if client.HasCode(err, unknownSetting) {
		return fmt.Errorf("%w; the destination must be ClickHouse %d.%d or later", err, oldestYear, oldestMonth)
	}
	return err
}

// number reads an integer that the server has sent, with 0 for anything else.
func number(text string) uint64 {
	n, _ := strconv.ParseUint(text, 10, 64)
	return n
}

func (c *conn) Commit(ctx context.Context) error { return c.transaction.commit(ctx) }

func (c *conn) Rollback(ctx context.Context) error { return c.transaction.rollBack(ctx) }

func (c *conn) Claim(ctx context.Context, pipeline string) error {
	return c.transaction.claim(ctx, pipeline)
}

func (c *conn) LockLayouts(ctx context.Context) error { return c.transaction.lock.take(ctx) }

func (c *conn) Close() {
	c.transaction.close()
	c.client.Close()
}

// rights are those that a pipeline needs on its database.
const rights = "SELECT, INSERT, ALTER TABLE, CREATE TABLE, CREATE VIEW, DROP TABLE, DROP VIEW, TRUNCATE, OPTIMIZE"

func (c *conn) CheckRights(ctx context.Context) error {
	for _, grant := range []string{
		"GRANT " + rights + " ON " + quote(c.config.Database) + ".*",
		// IsWorking tells by this table whether a long statement is still under way.
		"GRANT SELECT(query_id) ON system.processes",
	} {
		isGranted, err := c.isTrue(ctx, "CHECK "+grant)
		if err != nil {
			return err
		}
		if !isGranted {
			return fmt.Errorf("a right is missing; run %s TO %s", grant, quote(c.config.User))
		}
	}
	return nil
}

// CheckTable has nothing to check, since the rights are those on the database.
func (*conn) CheckTable(context.Context, database.Name) error { return nil }
