package oracle

import (
	"context"
	"fmt"

	"github.com/plainrow/plainrow/internal/source"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// fixes is the statements that set a database up. Amazon RDS allows none of the usual ones, and has procedures instead.
type fixes struct{ archive, logMinimum, forceLogging string }

const rdsProcedure = "EXECUTE rdsadmin.rdsadmin_util."

func (s server) fixes() fixes {
	if s.IsRDS {
		return fixes{
			archive:      "turn on the instance's automated backups",
			logMinimum:   rdsProcedure + "alter_supplemental_logging('ADD');",
			forceLogging: rdsProcedure + "force_logging(p_enable => true);",
		}
	}
	return fixes{
		archive:      "SHUTDOWN IMMEDIATE; STARTUP MOUNT; ALTER DATABASE ARCHIVELOG; ALTER DATABASE OPEN;",
		logMinimum:   "ALTER DATABASE ADD SUPPLEMENTAL LOG DATA;",
		forceLogging: "ALTER DATABASE FORCE LOGGING;",
	}
}

// grantOnSys is the statement that gives the user a privilege on one of SYS's objects.
func (s server) grantOnSys(privilege, object string) string {
	if s.IsRDS {
		return fmt.Sprintf("%sgrant_sys_object('%s', %s, '%s');", rdsProcedure, object, wire.Text(s.User), privilege)
	}
	return grant(privilege+" ON SYS."+object, s.User)
}

// checkRDSRetention looks at how long RDS keeps archived logs. By default it deletes them within minutes.
func (c *catalog) checkRDSRetention(ctx context.Context) (source.Finding, error) {
	const (
		subject = "archivelog retention hours"
		fix     = rdsProcedure + "set_configuration('" + subject + "', '24'); COMMIT;"
	)
	rows, err := c.conn.Query(ctx, "SELECT VALUE FROM RDSADMIN.RDS_CONFIGURATION WHERE NAME = '"+subject+"'")
	switch {
	case wire.HasCode(err, wire.NoSuchTable, wire.Denied):
		return warning(subject, "the user cannot read it, and by default RDS keeps no archived logs", fix), nil
	case err != nil:
		return source.Finding{}, err
	case len(rows) == 0 || wire.Number(rows[0][0]) == 0:
		return warning(subject, "RDS keeps no archived logs, so even a short stop may need a new snapshot", fix), nil
	}
	return fine(subject, rows[0][0]), nil
}
