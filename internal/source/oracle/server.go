package oracle

import (
	"context"

	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

// server is the settings of the database that a connection is in.
type server struct {
	identity
	User, OpenMode                                string
	IsCDB, IsUTF8, IsRDS                          bool
	Archives, ForcesLogging, LogsMinimum, LogsAll bool
}

func askServer(ctx context.Context, conn *wire.Conn) (server, error) {
	session, err := conn.Row(ctx, "SELECT USER, SYS_CONTEXT('USERENV', 'CON_NAME'), VALUE "+
		"FROM NLS_DATABASE_PARAMETERS WHERE PARAMETER = 'NLS_CHARACTERSET'")
	if err != nil {
		return server{}, err
	}
	user, container, characterSet := session[0], session[1], session[2]
	admins, err := conn.Query(ctx, "SELECT USERNAME FROM ALL_USERS WHERE USERNAME = 'RDSADMIN'")
	if err != nil {
		return server{}, err
	}
	database, err := conn.Row(ctx, `SELECT DBID, RESETLOGS_CHANGE#, CDB, LOG_MODE, FORCE_LOGGING,
		SUPPLEMENTAL_LOG_DATA_MIN, SUPPLEMENTAL_LOG_DATA_ALL, OPEN_MODE FROM V$DATABASE`)
	if wire.HasCode(err, wire.NoSuchTable) {
		fix := grant("SELECT_CATALOG_ROLE", user)
		return server{}, refusal{failure("privileges", "the user cannot read V$DATABASE", fix)}
	}
	if err != nil {
		return server{}, err
	}
	id := identity{DBID: wire.Number(database[0]), ResetLogs: wire.Number(database[1]), Database: container}
	return server{
		identity:      id,
		User:          user,
		IsUTF8:        characterSet == "AL32UTF8",
		IsRDS:         len(admins) > 0,
		IsCDB:         database[2] == "YES",
		Archives:      database[3] == "ARCHIVELOG",
		ForcesLogging: database[4] != "NO",
		LogsMinimum:   database[5] != "NO",
		LogsAll:       database[6] == "YES",
		OpenMode:      database[7],
	}, nil
}
