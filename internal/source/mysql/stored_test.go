package mysql

import (
	"testing"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
	"github.com/plainrow/plainrow/internal/state/statetest"
)

func TestFormat2OpensWhole(t *testing.T) {
	stored := statetest.Open(t, "format2/mariadb", "MySQL's db1")
	r := reader{session: session{server: &server{Dialect: schema.Dialect{MariaDB: true}}}}
	if err := r.restore(&source.Saved{Position: stored.Position, Schemas: stored.Schemas}); err != nil {
		t.Fatal(err)
	}
	again, _ := r.checkpoint().Save()
	statetest.MustKeep(t, stored.Position, again.Position)
	statetest.MustKeep(t, stored.Schemas, again.Schemas)
}
