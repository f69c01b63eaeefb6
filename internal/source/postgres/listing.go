package postgres

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/source/postgres/wire"
)

// listed is a table or a partition as the catalog has it now.
type listed struct {
	name
	OID, Root, File, Membership uint32
	// Link and Settings are the transactions that attached it and that last set the publication's options.
	Link, Settings           uint32
	Kind, Identity           string
	Logged, Owned, Readable  bool
	RowSecurity, OfExtension bool
	// Published and Filtered tell of an administrator's publication.
	Published, Filtered bool
	Key, KeyForms       []string
	KeyDeferrable       bool
	// Stored and Virtual are the generated columns.
	Columns, Stored, Virtual []string
	// Types are the users' types among its columns.
	Types []uint32
	// BornAttached says that one transaction made it and made it a partition.
	BornAttached bool

	parts []*listed
}

// publishedQuery finds what an administrator's publication holds. The
// server's own function for that would wait for the lock of each table.
const publishedQuery = `SELECT c.oid FROM pg_class c, pg_publication p
	WHERE pubname = %s AND c.relkind IN ('r', 'p') AND c.relpersistence = 'p' AND (puballtables OR EXISTS (
		SELECT FROM (SELECT c.oid UNION SELECT relid::oid FROM pg_partition_ancestors(c.oid)) a (oid)
		WHERE a.oid IN (SELECT prrelid FROM pg_publication_rel WHERE prpubid = p.oid) OR %s))`

const (
	publishesSchemasFrom = 150000
	inPublishedSchema    = `EXISTS (SELECT FROM pg_publication_namespace
		WHERE pnpubid = p.oid AND pnnspid = (SELECT relnamespace FROM pg_class WHERE oid = a.oid))`
)

const listQuery = `WITH published (relid) AS MATERIALIZED (%[2]s)
SELECT row_to_json(t) FROM (SELECT n.nspname AS "Schema", c.relname AS "Table", c.oid::int8 AS "OID",
	CASE WHEN c.relispartition THEN pg_partition_root(c.oid)::oid::int8 END AS "Root", c.relfilenode::int8 AS "File", m.oid::int8 AS "Membership",
	(SELECT xmin::text::int8 FROM pg_inherits WHERE inhrelid = c.oid AND c.relispartition) AS "Link",
	(SELECT xmin::text::int8 FROM pg_publication WHERE pubname = %[1]s) AS "Settings",
	c.relkind AS "Kind", c.relreplident AS "Identity", c.relpersistence = 'p' AS "Logged", pg_has_role(c.relowner, 'USAGE') AS "Owned",
	has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE') AS "Readable", row_security_active(c.oid) AS "RowSecurity",
	EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e') AS "OfExtension",
	c.oid IN (SELECT relid FROM published) AS "Published", coalesce(to_jsonb(m) ->> 'prqual', to_jsonb(m) ->> 'prattrs') IS NOT NULL AS "Filtered",
	NOT i.indimmediate AS "KeyDeferrable", k.*, a.*,
	 EXISTS (SELECT FROM pg_inherits h, pg_type y WHERE h.inhrelid = c.oid AND y.oid = c.reltype AND h.xmin = y.xmin) AS "BornAttached"
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_index i ON i.indrelid = c.oid AND CASE c.relreplident WHEN 'i' THEN i.indisreplident ELSE i.indisprimary END
LEFT JOIN pg_publication_rel m ON m.prrelid = c.oid AND m.prpubid = (SELECT oid FROM pg_publication WHERE pubname = %[1]s),
LATERAL (SELECT array_agg(attname ORDER BY k.n) AS "Key", array_agg(CASE WHEN atttypid IN (20, 21, 23) THEN 'integer'
	WHEN atttypid IN (25, 1043) THEN 'text' ELSE atttypid || ' ' || atttypmod END ORDER BY k.n) AS "KeyForms"
	FROM unnest(i.indkey::int2[]) WITH ORDINALITY k (number, n) JOIN pg_attribute ON attrelid = c.oid AND attnum = k.number WHERE k.n <= i.indnkeyatts) k,
LATERAL (SELECT array_agg(attname ORDER BY attnum) FILTER (WHERE c.relkind = 'p') AS "Columns",
	array_agg(attname) FILTER (WHERE attgenerated = 's') AS "Stored",
	array_agg(attname) FILTER (WHERE attgenerated = 'v') AS "Virtual",
	array_agg(DISTINCT atttypid::int8) FILTER (WHERE atttypid >= %[3]d) AS "Types"
	FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) a
WHERE (c.relkind IN ('r', 'p') OR c.relkind = 'f' AND c.relispartition) AND c.relpersistence <> 't'
	AND n.nspname NOT IN ('pg_catalog', 'information_schema') ORDER BY 1, 2) t`

// list returns all tables, each with its partitions.
func (r *reader) list() (roots []*listed, err error) {
	publication := wire.Text(r.at.Publication)
	var published string
	switch {
	case r.owns(r.at.Publication):
		published = "SELECT 0::oid" // it names each of its tables, which Membership shows
	case r.version >= publishesSchemasFrom:
		published = fmt.Sprintf(publishedQuery, publication, inPublishedSchema)
	default:
		published = fmt.Sprintf(publishedQuery, publication, "false")
	}
	rows, err := r.control.Query(fmt.Sprintf(listQuery, publication, published, firstUserOID))
	if err != nil {
		return nil, err
	}
	parts := map[uint32][]*listed{}
	for _, row := range rows {
		t := new(listed)
		if err := json.Unmarshal([]byte(row[0]), t); err != nil {
			return nil, fmt.Errorf("cannot read the list of tables: %w", err)
		}
		if t.Root == 0 {
			roots = append(roots, t)
		} else {
			parts[t.Root] = append(parts[t.Root], t)
		}
	}
	for _, t := range roots {
		t.parts = parts[t.OID]
		// A partitioned table also counts if each of the partitions that hold its rows is published.
		t.Published = t.Published || t.Membership != 0 ||
			slices.ContainsFunc(t.parts, func(p *listed) bool { return p.Published }) && !slices.ContainsFunc(t.leaves(), func(p *listed) bool { return !p.Published })
	}
	return roots, nil
}

func (t *listed) partitioned() bool { return t.Kind == "p" }

// leaves are the tables that hold the rows.
func (t *listed) leaves() []*listed {
	return slices.DeleteFunc(append([]*listed{t}, t.parts...), (*listed).partitioned)
}

// matches applies the patterns alone.
func (r *reader) matches(n name) bool {
	return !r.options.ExcludeTables.Match(n.Schema, n.Table) && (len(r.options.Tables) == 0 || r.options.Tables.Match(n.Schema, n.Table))
}

// The tables that pg_repack and pg-osc fill while they rebuild another.
var (
	repackTable = regexp.MustCompile(`^(log|table)_[0-9]+$`)
	pgoscTable  = regexp.MustCompile(`^pgosc_(at|st|op_table)_`)
)

func (n name) isWorkTable() bool {
	return n.Schema == "repack" && repackTable.MatchString(n.Table) || pgoscTable.MatchString(n.Table)
}

func (r *reader) selects(t *listed) bool {
	byDefault := t.Logged && !t.OfExtension && !t.isWorkTable() && (t.Published || r.owns(r.at.Publication))
	return r.matches(t.name) && (byDefault || len(r.options.Tables) > 0)
}

// captures reports whether the table's changes can be read as things stand.
func (r *reader) captures(t *listed) bool { return r.selects(t) && t.Published && r.flaw(t) == "" }

// flaw completes a sentence on why a table cannot be captured, or returns nothing.
func (r *reader) flaw(t *listed) string {
	user, owned := wire.Identifier(r.config.Connection.User), r.owns(r.at.Publication)
	fix := func(problem, format string, arguments ...any) string {
		return problem + "; run: " + fmt.Sprintf(format, arguments...) + "; or leave it out with --exclude-tables"
	}
	switch {
	case !t.Readable:
		return fix("may not be read by this role", "GRANT USAGE ON SCHEMA %s TO %s; GRANT SELECT ON %s TO %[2]s", wire.Identifier(t.Schema), user, t.quoted())
	case t.RowSecurity:
		return fix("has row-level security, which would hide rows from the snapshot", "ALTER ROLE %s BYPASSRLS", user)
	case owned && !t.Owned:
		return "is not owned by this role, which therefore cannot publish it; have its owner make a publication and give that with --publication, or leave it out with --exclude-tables"
	case !owned && !t.Published:
		return fix("is not in the publication", "ALTER PUBLICATION %s ADD TABLE %s", wire.Identifier(r.at.Publication), t.quoted())
	case t.Filtered || slices.ContainsFunc(t.parts, func(p *listed) bool { return p.Filtered }):
		return "is published with a row filter or a column list, so its changes would not match its snapshot; publish it whole"
	case t.KeyDeferrable:
		return "has a deferrable primary key, which cannot identify rows in the log; give it a unique index over NOT NULL columns " +
			"and ALTER TABLE ... REPLICA IDENTITY USING INDEX, or leave it out with --exclude-tables"
	case owned && t.partitioned() && t.Key == nil:
		return "is partitioned and has no primary key, so publishing it would make UPDATE and DELETE fail on each new partition, " +
			"which starts with no REPLICA IDENTITY; add a primary key, or leave it out with --exclude-tables"
	}
	for _, leaf := range t.leaves() {
		if problem, sql := r.leafFlaw(t, leaf); problem != "" && leaf == t {
			return fix(problem, "%s", sql)
		} else if problem != "" {
			return fix("has a partition, "+leaf.String()+", that "+problem, "%s", sql)
		}
	}
	return ""
}

func (r *reader) leafFlaw(root, leaf *listed) (problem, sql string) {
	alter, unsent := "ALTER TABLE "+leaf.quoted(), r.unsentColumns(leaf)
	isUnsent := func(column string) bool { return slices.Contains(unsent, column) }
	switch {
	case leaf.Kind == "f":
		return "is a foreign table, whose changes are not in the log", "ALTER TABLE " + root.quoted() + " DETACH PARTITION " + leaf.quoted()
	case !leaf.Logged:
		return "is unlogged", alter + " SET LOGGED"
	case leaf != root && leaf.Identity != "f" && leaf.Identity != "n" && !slices.Equal(leaf.Key, root.Key):
		return "identifies rows by another key than its root", alter + " REPLICA IDENTITY FULL"
	case leaf.Identity != "f" && slices.ContainsFunc(leaf.Key, isUnsent):
		return "has a generated column in its key, which the server does not send", alter + " REPLICA IDENTITY FULL"
	case !r.owns(r.at.Publication):
		return "", "" // whatever publishing does to it is done already
	case leaf.Identity == "n", leaf.Identity != "f" && leaf.Key == nil:
		return "has no key that identifies rows in the log, so publishing it would make its UPDATEs and DELETEs fail", alter + " REPLICA IDENTITY FULL"
	case leaf.Identity == "f" && r.version >= sendsGeneratedFrom && unsent != nil:
		return "has REPLICA IDENTITY FULL and the virtual generated column " + strings.Join(unsent, ", ") +
			", so publishing it would make its UPDATEs fail (it needs a primary key instead)", alter + " REPLICA IDENTITY DEFAULT"
	}
	return "", ""
}

// unsentColumns are the generated columns that the stream lacks, and that the snapshot therefore leaves out too.
func (r *reader) unsentColumns(t *listed) []string {
	if r.publication.generated {
		return t.Virtual
	}
	return slices.Concat(t.Stored, t.Virtual)
}
