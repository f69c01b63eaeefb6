package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

func TestCheckTellsOfColumnsThatCannotBeTold(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		d.catchUp().expect(`{"id":1}`)
		d.exec("SET sql_log_bin = 0; ALTER TABLE t ADD a INT; SET sql_log_bin = 1;" +
			"INSERT INTO t VALUES (2, 3); ALTER TABLE t ADD b INT")
		d.catchUp().fails(1, "cannot tell the columns")
		d.check().expect("failure", "cannot tell the columns")
		d.check("--resnapshot", "t").expect("failure")
		d.catchUp("--resnapshot", "t").expect(`{"op":"t"}`, `{"id":1}`, `{"id":2,"a":3}`)
		d.check().expect("failure")
	})
}

func TestCheckTellsOfARowThatCannotBeRead(t *testing.T) {
	t.Parallel()
	hasPartialJSON := func(k testenv.Kind) bool { return k == testenv.MySQL }
	eachServer(t, hasPartialJSON, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		d.exec(`CREATE TABLE t (id INT PRIMARY KEY, j JSON);
			INSERT INTO t VALUES (1, JSON_OBJECT('a', 1, 'b', REPEAT('x', 200)))`)
		d.catchUp().expect(`{"id":1}`)
		d.exec("SET binlog_row_image = MINIMAL, binlog_row_value_options = PARTIAL_JSON;" +
			"UPDATE t SET j = JSON_SET(j, '$.a', 2)")
		d.catchUp().fails(1, "only an edit")
		d.check().expect("failure", "only an edit")
	})
}

// TestStatementsInDatabasesThatTheUserCannotSee needs MariaDB, which does not log the databases that it opens.
func TestStatementsInDatabasesThatTheUserCannotSee(t *testing.T) {
	t.Parallel()
	isMariaDB := func(k testenv.Kind) bool { return k == testenv.MariaDB }
	eachServer(t, isMariaDB, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		exec := func(statements string) { d.exec(strings.ReplaceAll(statements, "{db}", d.name)) }
		exec(fmt.Sprintf("CREATE USER {db}@'%%' IDENTIFIED BY '%s'", testenv.Password))
		exec(`GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {db}@'%'; GRANT SELECT ON {db}.* TO {db}@'%';
			CREATE DATABASE {db}_far; CREATE TABLE {db}_far.other (id INT); CREATE TABLE mysql.{db}_beat (id INT);
			CREATE TABLE {db}_far.checksums (id INT); CREATE TABLE {db}_far.heartbeat (id INT)`)
		url := strings.Replace(d.url(), testenv.User+":", d.name+":", 1)
		catchUp := func() result { return run(t, "run", url, "--state", d.state, "--until", "caught-up") }
		catchUp().expect(`{"id":1}`)

		exec(`SET binlog_format = STATEMENT; REPLACE INTO {db}_far.checksums SELECT COUNT(*) FROM t;
			INSERT INTO {db}_far.heartbeat VALUES (1); INSERT INTO mysql.{db}_beat VALUES (1)`)
		catchUp().expect()

		exec("SET binlog_format = STATEMENT; INSERT INTO {db}_far.other VALUES (1)")
		catchUp().fails(1, "may be a view", "SELECT")
		exec("GRANT SELECT ON {db}_far.other TO {db}@'%'")
		catchUp().expect()

		exec(`CREATE VIEW {db}_far.v AS SELECT * FROM {db}.t;
			DROP TABLE {db}_far.heartbeat; RENAME TABLE {db}_far.v TO {db}_far.heartbeat`)
		catchUp().expect()
		exec("SET binlog_format = MIXED; UPDATE {db}_far.heartbeat SET id = 66")
		catchUp().fails(1, "the view", "heartbeat")
	})
}
