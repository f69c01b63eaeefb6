package dbread

import (
	"context"
	"database/sql"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/kafkaconnect"
	"github.com/plainrow/plainrow/internal/source/oracle/wire"
)

type oracleDialect struct{}

func (oracleDialect) catalog() string {
	return "SELECT COLUMN_NAME, DATA_TYPE, NULL, DATA_PRECISION, DATA_SCALE FROM ALL_TAB_COLS " +
		"WHERE OWNER = :1 AND TABLE_NAME = :2"
}

func (oracleDialect) from(_ context.Context, _ *sql.DB, table *change.Table) (string, []any, error) {
	return quote(`"`, table.Schema, table.Name), nil, nil
}

func (oracleDialect) column(c change.Column, d declared) (string, parser) {
	name := quote(`"`, c.Name)
	t := c.Type
	switch {
	case t.Form == change.XML:
		return "XMLSERIALIZE(CONTENT " + name + " AS CLOB)", parseText
	case t.Form == change.Interval:
		return "TO_CHAR(" + name + ")", parseOracleInterval
	case strings.HasSuffix(d.typeName, "ROWID"):
		return "CAST(" + name + " AS VARCHAR2(4000))", parseText
	case d.typeName == "DATE":
		return "TO_CHAR(" + name + ", '" + wire.DateMask + "')", parseOracleMoment
	case strings.HasSuffix(d.typeName, "LOCAL TIME ZONE"):
		return "TO_CHAR(SYS_EXTRACT_UTC(" + name + "), '" + wire.TimestampMask + "')", parseOracleMoment
	case t.Kind == change.Instant:
		return "TO_CHAR(" + name + ", '" + wire.ZonedMask + "')", parseOracleMoment
	case t.Kind == change.DateTime:
		return "TO_CHAR(" + name + ", '" + wire.TimestampMask + "')", parseOracleMoment
	}
	return name, parserOf(t)
}

func parseOracleMoment(_ *change.Batch, padded []byte) (change.Value, bool) {
	text := strings.TrimSpace(string(padded))
	layout := time.DateTime
	if strings.Count(text, " ") > 1 {
		layout += " -07:00"
	}
	at, err := time.Parse(layout, text)
	if year := at.UTC().Year(); err != nil || year < 1 || year > 9999 {
		return raw([]byte(text))
	}
	return change.Value{Int: at.Unix(), Nanos: int32(at.Nanosecond())}, true
}

var oracleInterval = regexp.MustCompile(`^([+-])(?:(\d+)-(\d+)|(\d+) (\d+):(\d+):([\d.]+))$`)

func parseOracleInterval(_ *change.Batch, text []byte) (change.Value, bool) {
	match := oracleInterval.FindStringSubmatch(string(text))
	if match == nil {
		return change.Value{}, false
	}
	var parts [5]int64
	for i := range parts {
		parts[i], _ = strconv.ParseInt(match[1]+"0"+match[i+2], 10, 64)
	}
	seconds, err := time.ParseDuration(match[1] + "0" + match[7] + "s")
	return change.Value{Bytes: kafkaconnect.AppendInterval(nil, parts, int64(seconds))}, err == nil
}
