package clickhouse

// Older servers have two limits: their dates reach only from 1900 to 2299, and they store some names of columns
// without the quotes that those need. A database that began on such a server keeps both limits for good. Else an
// upgrade would give a row with a far date another form, by which the stored one is not found.

// oldComment is on the ledger of such a database.
const oldComment = "made on an older server"

// isOld is a condition that holds on such a server, and in such a database.
var isOld = `ifNull(toString(toDate32OrNull('9999-12-31')), '') != '9999-12-31'
	OR ifNull(toString(toDateTime64OrNull('0001-01-01 00:00:00', 0, 'UTC')), '') != '0001-01-01 00:00:00'
	OR match(formatQuery(` + literal("SELECT "+quoteAll(unquotedWords)) + `), ' [a-z]')
	OR (SELECT count() FROM system.tables
		WHERE database = currentDatabase() AND name = '` + ledgerName + `' AND comment = '` + oldComment + `') > 0`

// unquotedWords are those names. With a column "not", such a server would fail at its next start.
var unquotedWords = []string{"false", "inf", "infinity", "nan", "not", "top", "true"}
