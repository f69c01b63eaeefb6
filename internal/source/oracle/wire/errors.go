package wire

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sijms/go-ora/v2/network"

	"github.com/plainrow/plainrow/internal/base/socket"
)

// The ORA- codes that have a handling of their own.
const (
	NoSuchColumn      = 904
	NoSuchTable       = 942
	Denied            = 1031
	NotMining         = 1306
	NoMiningSession   = 1307
	DefinitionChanged = 1466
	SnapshotTooOld    = 1555
	ObjectGone        = 8103
	NoSnapshotAtTime  = 8180
	InvalidSCN        = 8181
	FlashbackDenied   = 41900
)

// Code is 0 for an error that is not the server's.
func Code(err error) int {
	if e, ok := errors.AsType[*network.OracleError](err); ok {
		return e.ErrCode
	}
	return 0
}

// HasCode reports whether the server gave one of the codes.
func HasCode(err error, codes ...int) bool { return slices.Contains(codes, Code(err)) }

// IsLost reports whether err says that the session or the server is gone, so that waiting may cure it.
func IsLost(err error) bool {
	return socket.IsLost(err) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone) ||
		HasCode(err, 28, 1001, 1012, 1033, 1034, 1089, 1092, 1109, 2396, 3113, 3114, 3135) ||
		HasCode(err, 12514, 12516, 12528, 12537, 12543) // the listener's and the network's
}

// IsLogTrouble reports whether a log was reused, or moved, between being listed and being read.
func IsLogTrouble(err error) bool { return HasCode(err, 308, 310, 334, 1284, 1291, 1292, 1368) }

// IsMinerTrouble reports whether a new session may cure err, though one that keeps coming back is no lost connection.
func IsMinerTrouble(err error) bool {
	return HasCode(err, 604, 1327, 1333, 1343, 1371, 4030, 4036) ||
		HasCode(err, 600) && (strings.Contains(err.Error(), "krvrdGetUID") || strings.Contains(err.Error(), "krvrdccs"))
}

// oneLine is an error of the server, whose own text has several.
type oneLine struct{ error }

func (e oneLine) Error() string { return strings.Join(strings.Fields(e.error.Error()), " ") }

func (e oneLine) Unwrap() error { return e.error }

func tidy(err error) error {
	if Code(err) == 0 {
		return err
	}
	return oneLine{err}
}

// refusesEncryption reports whether a login failed in agreeing on native encryption. go-ora gives that only as text.
func refusesEncryption(err error) bool { return strings.Contains(err.Error(), "advanced negotiation") }

func explainLogin(a Address, err error) error {
	fix := map[int]string{
		1017:  "check the user and the password",
		1045:  "run: GRANT CREATE SESSION TO " + Identifier(strings.ToUpper(a.user.Username())),
		1031:  "run: GRANT SET CONTAINER TO " + Identifier(strings.ToUpper(a.user.Username())) + " CONTAINER=ALL",
		12505: "check ?sid=",
		12514: "check the service's name, which lsnrctl services lists",
		65011: "check ?pdb= against: SELECT name FROM v$pdbs",
	}[Code(err)]
	if refusesEncryption(err) {
		fix = "the server requires a native encryption that the driver lacks; " +
			"connect to a TCPS port with ssl-mode=required or verify-identity"
	}
	if fix == "" {
		return err
	}
	return fmt.Errorf("cannot log in to %s: %w; %s", a.HostPort, err, fix)
}
