package simulator

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// add takes whole numbers as they are in Go.
func (r *relation) add(values ...value) {
	for i, v := range values {
		switch v := v.(type) {
		case int:
			values[i] = number(int64(v))
		case int64:
			values[i] = number(v)
		case time.Time:
			values[i] = moment{v.In(serverZone), date}
		}
	}
	r.rows = append(r.rows, values)
}

func either(condition bool, yes, no value) value {
	if condition {
		return yes
	}
	return no
}

// views has the columns of each, under the names that Oracle's reference gives them.
var views = map[string]string{
	"NLS_DATABASE_PARAMETERS": "PARAMETER VALUE",
	"SESSION_PRIVS":           "PRIVILEGE",
	"ALL_USERS":               "USERNAME ORACLE_MAINTAINED",
	"ALL_OBJECTS":             "OWNER OBJECT_NAME",
	"GV$TRANSACTION":          "START_SCN",
	"V$DATABASE": "DBID CURRENT_SCN RESETLOGS_CHANGE# RESETLOGS_TIME CDB LOG_MODE " +
		"FORCE_LOGGING SUPPLEMENTAL_LOG_DATA_MIN SUPPLEMENTAL_LOG_DATA_ALL OPEN_MODE",
	"RDS_CONFIGURATION":     "NAME VALUE",
	"V$ARCHIVE_DEST_STATUS": "DEST_ID STATUS TYPE",
	"V$THREAD":              "THREAD# STATUS ENABLE_CHANGE# LAST_REDO_CHANGE#",
	"V$LOG":                 "GROUP# THREAD# SEQUENCE# FIRST_CHANGE# NEXT_CHANGE# FIRST_TIME STATUS",
	"V$LOGFILE":             "GROUP# MEMBER STATUS",
	"V$ARCHIVED_LOG": "NAME DEST_ID THREAD# SEQUENCE# FIRST_CHANGE# NEXT_CHANGE# FIRST_TIME STATUS " +
		"RESETLOGS_CHANGE# RESETLOGS_TIME DICTIONARY_BEGIN DICTIONARY_END",
	"DBA_OBJECTS": "OWNER OBJECT_NAME OBJECT_ID OBJECT_TYPE",
	"ALL_TABLES":  "OWNER TABLE_NAME LOGGING NUM_ROWS TEMPORARY SECONDARY NESTED DROPPED EXTERNAL IOT_TYPE",
	"ALL_TAB_COLS": "OWNER TABLE_NAME COLUMN_NAME DATA_TYPE DATA_PRECISION DATA_SCALE DATA_LENGTH COLLATION " +
		"USER_GENERATED VIRTUAL_COLUMN IDENTITY_COLUMN COLUMN_ID INTERNAL_COLUMN_ID NULLABLE CHAR_LENGTH CHAR_USED",
	"ALL_COL_COMMENTS": "OWNER TABLE_NAME COLUMN_NAME COMMENTS",
	"ALL_CONSTRAINTS":  "OWNER TABLE_NAME CONSTRAINT_NAME CONSTRAINT_TYPE STATUS VALIDATED DEFERRABLE",
	"ALL_CONS_COLUMNS": "OWNER TABLE_NAME CONSTRAINT_NAME COLUMN_NAME POSITION",
	"ALL_LOG_GROUPS":   "OWNER TABLE_NAME LOG_GROUP_TYPE",
}

var created = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

func (c *session) view(name string) (r relation, exists bool) {
	if name == "V$LOGMNR_CONTENTS" {
		return c.contents(), true
	}
	r.columns = strings.Fields(views[name])
	if len(r.columns) == 0 {
		return r, false
	}
	c.addSettings(&r, name)
	for _, t := range c.threads {
		c.addLogs(&r, name, t)
	}
	for _, t := range c.tables {
		if !c.inRoot {
			t.describe(&r, name)
		}
	}
	return r, true
}

func (c *session) addSettings(r *relation, view string) {
	s := c.settings
	switch view {
	case "NLS_DATABASE_PARAMETERS":
		r.add("NLS_CHARACTERSET", "AL32UTF8")
	case "SESSION_PRIVS":
		for _, privilege := range []string{"CREATE SESSION", "LOGMINING", "SELECT ANY TRANSACTION"} {
			if !slices.Contains(s.Lacks, privilege) {
				r.add(privilege)
			}
		}
	case "ALL_USERS":
		r.add("SYS", "Y")
		r.add(User, "N")
		if s.RDS {
			r.add("RDSADMIN", "N")
		}
	case "RDS_CONFIGURATION":
		r.add("archivelog retention hours", strconv.Itoa(s.RetentionHours))
	case "ALL_OBJECTS":
		r.add("SYS", either(slices.Contains(s.Lacks, "DBMS_LOGMNR"), "DUAL", "DBMS_LOGMNR"))
	case "GV$TRANSACTION":
		for _, tx := range c.open {
			if !tx.committed {
				r.add(tx.start)
			}
		}
	case "V$DATABASE":
		c.advance(1)
		r.add(int64(s.Seed)+1000, c.scn, c.resetLogs, created,
			either(s.CDB, "YES", "NO"), either(s.NoArchiving, "NOARCHIVELOG", "ARCHIVELOG"),
			either(s.NoForcedLogging, "NO", "YES"), either(s.NoMinimalLogging, "NO", "IMPLICIT"), "NO",
			either(s.Standby, "READ ONLY WITH APPLY", "READ WRITE"))
	case "V$ARCHIVE_DEST_STATUS":
		r.add(1, "VALID", "PHYSICAL")
		r.add(2, "VALID", "LOCAL")
		r.add(3, "VALID", "LOCAL")
	}
}

func (c *session) addLogs(r *relation, view string, t *thread) {
	switch view {
	case "V$THREAD":
		r.add(t.number, "OPEN", t.logs[0].first, c.scn-int64(c.rng.IntN(3)))
	case "V$LOG":
		for _, l := range t.online() {
			isCurrent := l.next == 0
			next := either(isCurrent, toNumber("18446744073709551615"), l.next)
			r.add(l.group(), l.thread, l.sequence, l.first, next, l.opened, either(isCurrent, "CURRENT", "INACTIVE"))
		}
	case "V$LOGFILE":
		for _, l := range t.online() {
			r.add(l.group(), "/broken"+l.onlineFile(), "INVALID")
			r.add(l.group(), l.onlineFile(), nil)
		}
	case "V$ARCHIVED_LOG":
		for _, l := range t.logs[:len(t.logs)-1] {
			l.unlisted--
			if l.unlisted >= 0 && !slices.Contains(t.online(), l) {
				c.counts["archiver lag"]++
			}
			if l.unlisted >= 0 || l.loss == Forgotten {
				continue
			}
			add := func(name value, destination int, resetLogs int64) {
				r.add(name, destination, l.thread, l.sequence, l.first, l.next, l.opened,
					either(name == nil, "D", "A"), resetLogs, created,
					either(l.beginsDictionary, "YES", "NO"), either(l.endsDictionary, "YES", "NO"))
			}
			add("standby", 1, c.resetLogs)
			add("/earlier"+l.archivedFile(), 2, 0)
			add(either(l.loss == Deleted, nil, l.archivedFile()), 2, c.resetLogs)
			add(either(l.loss == Deleted, nil, "/copy"+l.archivedFile()), 3, c.resetLogs)
		}
	}
}

// lengths gives DATA_LENGTH, CHAR_LENGTH and CHAR_USED.
func (c *column) lengths() (bytes, characters int, unit value) {
	const longestCharacter = 4
	switch {
	case c.inCharacters:
		return longestCharacter * c.length, c.length, "C"
	case c.kind == "NCHAR", c.kind == "NVARCHAR2":
		return c.length, c.length, "C"
	case c.kind == "CHAR", c.kind == "VARCHAR2":
		return c.length, c.length, "B"
	}
	return c.length, 0, nil
}

func (t *table) describe(r *relation, view string) {
	add := func(values ...value) { r.add(append([]value{User, t.name}, values...)...) }
	switch view {
	case "DBA_OBJECTS":
		add(t.object, "TABLE")
		if t.partition != 0 {
			add(t.partition, "TABLE PARTITION")
		}
	case "ALL_TABLES":
		add("YES", len(t.rows), "N", "N", "NO", "NO", "NO", either(t.index != 0, "IOT", nil))
	case "ALL_TAB_COLS":
		for i, c := range t.columns {
			isVirtual := either(c.kind == "XMLTYPE", "YES", "NO")
			nullable := either(c.notNull || slices.Contains(t.key, c.name), "N", "Y")
			bytes, characters, unit := c.lengths()
			add(c.name, c.declared, c.precision, c.scale, bytes, "USING_NLS_COMP", "YES", isVirtual, "NO",
				i+1, c.slot+1, nullable, characters, unit)
		}
		for _, name := range t.virtual {
			add(name, "NUMBER", nil, nil, 22, nil, "YES", "YES", "NO", 900, 900, "Y", 0, nil)
		}
		if t.archival {
			add(archiveState.name, "VARCHAR2", nil, nil, 4000, "USING_NLS_COMP", "NO", "NO", "NO",
				901, 901, "Y", 4000, "B")
		}
	case "ALL_COL_COMMENTS":
		for _, c := range t.columns {
			add(c.name, textOrNull(c.comment))
		}
	case "ALL_CONSTRAINTS":
		add("SYS_C1", either(t.key != nil, "P", "C"), "ENABLED", "VALIDATED", "NOT DEFERRABLE")
	case "ALL_CONS_COLUMNS":
		for i, name := range t.key {
			add("SYS_C1", name, i+1)
		}
	case "ALL_LOG_GROUPS":
		add(either(t.logsAll, "ALL COLUMN LOGGING", "PRIMARY KEY LOGGING"))
	}
}
