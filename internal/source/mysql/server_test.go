package mysql

import (
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/source/mysql/binlog"
	"github.com/plainrow/plainrow/internal/source/mysql/schema"
)

func TestLogInInnoDBIsRefusedByName(t *testing.T) {
	s := &server{variables: map[string]string{"log_bin": "ON", "binlog_storage_engine": "innodb"}}
	if err := s.check(nil, "d"); err == nil || !strings.Contains(err.Error(), "remove binlog_storage_engine") {
		t.Error(err)
	}
}

func TestGaleraMustLogOtherNodes(t *testing.T) {
	s := &server{variables: map[string]string{"wsrep_on": "ON", "log_slave_updates": "OFF"}}
	if err := s.checkReplica(nil); err == nil || !strings.Contains(err.Error(), "log_slave_updates=ON") {
		t.Error(err)
	}
	s.variables["log_slave_updates"] = "ON"
	if err := s.checkReplica(nil); err != nil {
		t.Error(err)
	}
}

func TestAliyunsRowID(t *testing.T) {
	withRowID := &binlog.TableMap{Fields: []binlog.Field{{Type: binlog.TypeLong}, {Type: binlog.TypeLongLong}}}
	for _, c := range []struct {
		release, columns string
		fits             bool
	}{
		{"20240731", "a INT", true},
		{"20240731", "a INT PRIMARY KEY", false},
		{"", "a INT", false},
	} {
		r := offlineReader(nil)
		r.session.server.variables["rds_release_date"] = c.release
		definition, err := schema.ParseDefinition("CREATE TABLE t ("+c.columns+")", r.session.server.Dialect)
		if err != nil {
			t.Fatal(err)
		}
		_, err = r.follower.committer.router.images.withHiddenColumns(schema.Name{Database: "d", Table: "t"}, withRowID, definition)
		if (err == nil) != c.fits {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
