package spec

import (
	"errors"
	"net/url"
	"strings"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/mysql"
)

// checkCutover refuses a start after another tool's position that the source cannot make.
func checkCutover(c Config, u *url.URL, start source.Start) error {
	isMySQL := u.Scheme == "mysql" || u.Scheme == "mariadb"
	switch {
	case start.Mode == source.StartGTID && isMySQL:
		return mysql.CheckGTIDs(start.Position)
	case start.Mode == source.StartGTID:
		return errors.New("--start gtid: is for MySQL and MariaDB")
	case start.Mode == source.StartDebezium && strings.HasPrefix(u.Scheme, "postgres") && c.Slot == "":
		return errors.New("PostgreSQL keeps earlier changes only in a slot, so --start debezium: needs the " +
			"connector's --slot and --publication, which by default are debezium and dbz_publication")
	}
	return nil
}
