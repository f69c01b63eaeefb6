package schema

import (
	"cmp"
	"slices"
	"strings"
)

// passiveOptions are the table options with one value, on which no row depends.
var passiveOptions = strings.Fields(`auto_increment autoextend_size avg_row_length checksum comment compression
	connection delay_key_write encrypted encryption encryption_key_id engine_attribute ietf_quotes insert_method
	key_block_size max_rows min_rows pack_keys page_checksum page_compressed page_compression_level password
	row_format secondary_engine secondary_engine_attribute stats_auto_recalc stats_persistent stats_sample_pages
	storage table_checksum tablespace transactional`)

// engineNames gives one name to the engines that have several.
var engineNames = map[string]string{"innodb": "", "innobase": "", "heap": Memory, "merge": Merge}

// parseTableOption reads one option, if one comes next.
func parseTableOption(p *parser, t *Table, database string) bool {
	ahead := *p
	ahead.accept("default")
	if charset, collation, found := ahead.charsetOrCollation(); found {
		*p = ahead
		if collation != "" || t.Charset == "" {
			t.Collation = collation
		}
		t.Charset = cmp.Or(charset, t.Charset)
		return true
	}
	switch {
	case p.accept("engine"):
		t.Engine = strings.ToLower(p.optionValue())
		if name, found := engineNames[t.Engine]; found {
			t.Engine = name
		}
		t.NoSnapshots = t.Engine != ""
	case p.accept("union"):
		t.Union = parseUnionMembers(p, database)
	case p.accept("sequence"):
		t.Sequence = p.optionValue() == "1"
	case p.accept("with", "system", "versioning"):
		t.Versioned = true
	case p.accept("start", "transaction"):
	case p.accept("data", "directory"), p.accept("index", "directory"):
		p.optionValue()
	case p.atIdentifier() && slices.Contains(passiveOptions, strings.ToLower(p.token.text)):
		p.advance() // MariaDB quotes the names of an engine's own options
		p.optionValue()
	default:
		return false
	}
	return true
}

func parseUnionMembers(p *parser, database string) (members []Name) {
	p.accept("=")
	p.expect("(")
	for more := !p.at(")"); more; more = p.accept(",") {
		members = append(members, p.tableNameIn(cmp.Or(p.Database, database)))
	}
	p.expect(")")
	return members
}
