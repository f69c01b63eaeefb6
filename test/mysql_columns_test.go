package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/mysql/row"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/testenv"
)

// judgeColumns compares what the model says of a definition's columns with the information schema.
func (d *ddlTrial) judgeColumns(definition *schema.Table) {
	listed, err := testenv.Rows(d.db, "SELECT column_name, is_nullable = 'NO', column_type, "+
		"IF(data_type IN ('char', 'varchar', 'binary', 'varbinary'), character_maximum_length, 0) "+
		"FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 't' ORDER BY ordinal_position")
	must(d.t, err)
	for i, c := range row.TableOf("mysql", schema.Name{}, definition).Columns {
		native, _, _ := strings.Cut(*listed[i][2], " /*") // MariaDB notes compression in a comment
		length := *listed[i][3]
		if c.Type.Kind == change.JSON {
			length = "0"
		}
		converted := strings.Contains(strings.Join(d.history, ";"), "CONVERT TO")
		if c.Native == "" && converted && definition.Columns[i].Type == schema.Text {
			native = "" // only the server can tell the size of a text that is changed and converted at once
		}
		got := fmt.Sprintln(c.Name, c.NotNull, c.Native, c.Length)
		if want := fmt.Sprintln(*listed[i][0], *listed[i][1] == "1", native, length); got != want {
			d.t.Errorf("\n got %swant %s%s", got, want, strings.Join(d.history, ";\n"))
		}
	}
}

// TestMySQLColumnsAreDescribedAsTheServerDoes judges definitions that come from DDL, and from the server.
func TestMySQLColumnsAreDescribedAsTheServerDoes(t *testing.T) {
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		trial, judged := newDDLTrial(t, server), 0
		judge := func() (agrees bool) {
			if !trial.judge() {
				return false
			}
			shown, err := testenv.Rows(trial.db, "SHOW CREATE TABLE t")
			must(t, err)
			described, err := schema.ParseDefinition(*shown[0][1], trial.dialect)
			must(t, err)
			trial.judgeColumns(described)
			trial.judgeColumns(trial.catalog.Tables[schema.Name{Database: trial.name, Table: "t"}])
			judged++
			return true
		}

		trial.run("CREATE TABLE t (a TINYINT(1), b TINYINT(1) UNSIGNED, c INT(0), d CHAR(0), e TINYTEXT, f TEXT, " +
			"g MEDIUMTEXT, h LONGTEXT, i TEXT(0), j BLOB(70000)) CHARSET latin1")
		judge()
		for _, charset := range []string{"utf8mb4", "latin1", "gbk"} {
			trial.run("ALTER TABLE t CONVERT TO CHARACTER SET " + charset)
			judge()
		}
		for round := range *rounds {
			trial.run("DROP TABLE IF EXISTS t")
			trial.rng, trial.history, trial.indexes = random(uint64(1000+round)), nil, nil
			agrees := trial.run(trial.create()) && judge()
			for tries := 0; agrees && tries < 10; tries++ {
				agrees = !trial.run(trial.alter()) || judge()
			}
		}
		if judged < *rounds {
			t.Errorf("only %d definitions were judged", judged)
		}
	})
}
