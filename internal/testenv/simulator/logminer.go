package simulator

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// mining is a LogMiner session.
type mining struct {
	logs []*log
	// online holds those that were added by the name of an online file.
	online         map[*log]bool
	from, to       int64
	redoDictionary bool
}

// call runs a block with one call of a procedure.
func (p *parser) call() {
	p.take("SYS .")
	name := p.next() + p.next() + p.next()
	arguments := map[string]value{}
	p.bracketed(func() {
		parameter := p.next()
		p.expect("=>")
		if parameter != "OPTIONS" {
			arguments[parameter] = p.expression()(nil)
		}
		for p.peek() != ")" && p.peek() != "," {
			arguments[p.next()] = true
		}
	})
	p.expect("; END ;")
	switch name {
	case "DBMS_LOGMNR.ADD_LOGFILE":
		p.addLog(p.text(arguments["LOGFILENAME"]))
	case "DBMS_LOGMNR.START_LOGMNR":
		redoDictionary := arguments["DICT_FROM_REDO_LOGS"] != nil && arguments["DDL_DICT_TRACKING"] != nil
		p.startMining(toInt(arguments["STARTSCN"]), toInt(arguments["ENDSCN"]), redoDictionary)
	case "DBMS_LOGMNR.END_LOGMNR":
		if p.miner == nil {
			throw(1307, "no LogMiner session is currently active")
		}
		p.miner = nil
	case "DBMS_LOGMNR_D.BUILD":
		p.buildDictionary()
	default:
		throw(6550, "%s must be declared", name)
	}
}

// buildDictionary writes one that spans three logs.
func (c *session) buildDictionary() {
	const logs = 3
	for range logs + 1 {
		c.scn += 10
		c.switchLog(c.thread, 0)
	}
	span := c.thread.logs[len(c.thread.logs)-logs-1:][:logs]
	span[0].beginsDictionary, span[logs-1].endsDictionary = true, true
	for _, l := range span {
		l.unlisted = 0
	}
}

// hasDictionary reports whether the session has all the logs of a dictionary that does not end after an SCN's log.
func (c *session) hasDictionary(scn int64) bool {
	for _, t := range c.threads {
		whole := false
		for _, l := range t.logs {
			whole = (whole || l.beginsDictionary) && slices.Contains(c.miner.logs, l)
			if whole && l.endsDictionary && l.first <= scn {
				return true
			}
		}
	}
	return false
}

func (c *session) inPDB() bool { return c.settings.CDB && !c.inRoot }

func (c *session) addLog(file string) {
	if c.inPDB() {
		throw(65040, "operation not allowed from within a pluggable database")
	}
	c.miner = cmp.Or(c.miner, &mining{online: map[*log]bool{}})
	for _, t := range c.threads {
		for _, l := range t.logs {
			isOnline := l.onlineFile() == file && slices.Contains(t.online(), l)
			if !isOnline && (l.archivedFile() != file || l.loss != 0) {
				continue
			}
			if slices.Contains(c.miner.logs, l) {
				throw(1289, "cannot add duplicate logfile %s", file)
			}
			c.miner.logs = append(c.miner.logs, l)
			c.miner.online[l] = isOnline
			return
		}
	}
	throw(1284, "file %s cannot be opened", file)
}

// startMining does not notice that a log is missing.
func (c *session) startMining(from, to int64, redoDictionary bool) {
	if c.inPDB() {
		c.miner = &mining{}
		for _, t := range c.threads {
			c.miner.logs = append(c.miner.logs, t.logs...)
		}
		c.miner.logs = slices.DeleteFunc(c.miner.logs, func(l *log) bool { return l.loss != 0 })
	}
	switch {
	case c.settings.Standby:
		throw(1300, "writable database required for specified LogMiner options")
	case c.settings.NoMiningInPDB && c.inPDB():
		throw(1031, "insufficient privileges")
	case c.miner == nil:
		throw(1292, "no log file has been specified for the current LogMiner session")
	case to <= from || to > c.scn:
		throw(1281, "SCN range specified is invalid")
	case redoDictionary && (c.inPDB() || !c.hasDictionary(from)):
		throw(1371, "Complete LogMiner dictionary not found")
	}
	c.miner.from, c.miner.to, c.miner.redoDictionary = from, to, redoDictionary
}

const contentsColumns = "OPERATION_CODE SCN THREAD# TIMESTAMP SRC_CON_ID SRC_CON_NAME CON_ID " +
	"XID XIDUSN XIDSLT XIDSQN RS_ID SSN ROLLBACK SEG_OWNER TABLE_NAME DATA_OBJ# ROW_ID STATUS INFO SQL_REDO CSF"

func (c *session) contents() relation {
	m, result := c.miner, relation{columns: strings.Fields(contentsColumns)}
	if m == nil || m.to == 0 {
		throw(1306, "dbms_logmnr.start_logmnr() must be invoked before selecting from v$logmnr_contents")
	}
	if c.happens("switches in mid-query", c.settings.FailureRate) {
		for range onlineGroups {
			c.switchLog(c.threads[0], 0)
		}
	}
	if c.happens("LogMiner out of memory", c.settings.FailureRate/4) {
		result.failure = oraError{4036, "PGA memory used by the instance exceeds PGA_AGGREGATE_LIMIT"}
	}
	for _, l := range m.logs {
		t := c.threads[l.thread-1]
		entries := l.entries
		t.shown = max(t.shown, m.to)
		if m.online[l] && !slices.Contains(t.online(), l) {
			entries = entries[:len(entries)/2]
			if !c.happens("a reused log with no error", 0.5) {
				result.failure = oraError{310, "archived log contains another sequence"}
			}
		}
		for _, e := range entries {
			switch {
			case e.scn < m.from || e.scn > m.to || e.foreign && c.inPDB() || e.operation == c.hidden:
			case !e.group.isWithin(m.from, m.to):
				c.counts["an operation cut by the range"]++
			default:
				result.rows = append(result.rows, c.rowsOf(l, e)...)
			}
		}
	}
	// One thread's rows may come in the order of the log, or in that of their SCNs.
	if len(c.threads) > 1 || c.rng.IntN(2) == 0 {
		slices.SortStableFunc(result.rows, func(a, b []value) int { return compare(a[1], b[1]) })
	}
	return result
}

// rowsOf cuts SQL_REDO into pieces of 4000 bytes.
func (c *session) rowsOf(l *log, e *entry) (rows [][]value) {
	container, containerName := int64(0), ""
	if c.settings.CDB {
		container, containerName = 3, PDB
	}
	if e.foreign {
		container, containerName = 4, "OTHER"
	}
	var owner, name string
	var object, status int64
	sql, info := e.sql, e.info
	if t := e.table; t != nil {
		owner, name, object = User, e.name, cmp.Or(t.partition, t.index, t.object)
		byToday := !c.miner.redoDictionary && e.operation != 5
		mismatch := byToday && (t.dropped || t.version != e.version)
		if byToday {
			name = t.name
		}
		if byToday && t.dropped {
			owner, name = "UNKNOWN", fmt.Sprint("OBJ# ", object)
		}
		if mismatch {
			status, info = 2, "Dictionary Mismatch"
		} else if e.operation >= 9 {
			status = 2
		}
		sql = c.render(e, `"`+owner+`"."`+name+`"`, mismatch)
	}
	if c.garble != nil {
		sql = c.garble(e.operation, sql)
	}
	id := binary.LittleEndian.AppendUint16(nil, uint16(e.segment))
	id = binary.LittleEndian.AppendUint16(id, uint16(e.slot))
	id = binary.LittleEndian.AppendUint32(id, uint32(e.sequence))
	for more := true; more; {
		size := min(len(sql), 4000)
		for size < len(sql) && !utf8.RuneStart(sql[size]) {
			size--
		}
		more = size < len(sql)
		if more {
			c.counts["continuation row"]++
		}
		rows = append(rows, []value{
			number(e.operation), number(e.scn), number(l.thread), moment{e.time.In(serverZone), date},
			number(container), textOrNull(containerName), number(1),
			raw(id), number(e.segment), number(e.slot), number(e.sequence), e.record, number(0), flag(e.undo),
			textOrNull(owner), textOrNull(name), number(object), cmp.Or(e.rowID, placeholder),
			number(status), textOrNull(info), textOrNull(sql[:size]), flag(more),
		})
		sql = sql[size:]
	}
	return rows
}

func flag(set bool) value {
	if set {
		return number(1)
	}
	return number(0)
}
