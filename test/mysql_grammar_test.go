package test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/plainrow/plainrow/internal/testenv"
)

// ddlGenerator writes DDL over the grammar of all the servers. Each server refuses some of it.
type ddlGenerator struct {
	rng  *rand.Rand
	kind testenv.Kind
	// columns and indexes are those that the table has now.
	columns, indexes []string
	names            int
}

// choose picks one of the choices between bars. A prefix limits a choice to MySQL (my:), MySQL 8 (8:) or MariaDB (ma:).
func (g *ddlGenerator) choose(choices string) string {
	applies := map[string]bool{
		"my:": g.kind != testenv.MariaDB, "ma:": g.kind == testenv.MariaDB,
		"8:": g.kind != testenv.MariaDB && g.kind != testenv.MySQL57,
	}
	var open []string
	for choice := range strings.SplitSeq(choices, "|") {
		choice, isOpen := strings.TrimSpace(choice), true
		for prefix, holds := range applies {
			if rest, found := strings.CutPrefix(choice, prefix); found {
				choice, isOpen = rest, holds
			}
		}
		if isOpen {
			open = append(open, choice)
		}
	}
	return pick(g.rng, open...)
}

// maybe chooses one time in n.
func (g *ddlGenerator) maybe(n int, choices string) string {
	if g.rng.IntN(n) > 0 {
		return ""
	}
	return " " + g.choose(choices)
}

func (g *ddlGenerator) newName() string {
	g.names++
	// Names that are also keywords must not be taken for them.
	keyword := g.choose("first|after|comment|unicode|charset|invisible|storage|serial|text|engine|`key`|`a``b, c`")
	if g.rng.IntN(4) == 0 && !slices.Contains(g.columns, keyword) && !slices.Contains(g.columns, "`"+keyword+"`") {
		return keyword
	}
	return fmt.Sprint(g.choose("c|é|1c"), g.names)
}

func (g *ddlGenerator) column() string { return pick(g.rng, g.columns...) }

func (g *ddlGenerator) index() string { return pick(g.rng, append(g.indexes, "`PRIMARY`")...) }

func (g *ddlGenerator) charset() string {
	return g.maybe(2, `CHARACTER SET latin1|CHARSET utf8|CHAR SET 'gbk'|CHARSET binary|ASCII|UNICODE|BYTE|BINARY|
		BINARY ASCII|UNICODE BINARY|CHARSET utf8mb4 BINARY|BINARY CHARACTER SET latin1|COLLATE latin1_bin|
		CHARSET utf8mb4 COLLATE 'utf8mb4_bin'|ma:COLLATE uca1400_ai_ci|ma:COLLATE DEFAULT`)
}

// typeWithDefault returns a type, and the defaults that suit it.
func (g *ddlGenerator) typeWithDefault() (declaration, defaults string) {
	sign := g.maybe(2, "SIGNED|UNSIGNED|ZEROFILL|UNSIGNED ZEROFILL|ZEROFILL UNSIGNED")
	switch g.rng.IntN(11) {
	case 0, 1:
		return g.choose("TINYINT|SMALLINT|MEDIUMINT|MIDDLEINT|INT|INTEGER|BIGINT|INT1|INT2|INT3|INT4|INT8") +
				g.maybe(3, "(5)") + sign,
			`1|+1|'1'|TRUE|0x01|b'1'|0b1|1e1|8:(1 + 1)|ma:abs(-1)|ma:CASE 1 WHEN 1 THEN 2 ELSE 3 END|
			ma:@@server_id|ma:@v`
	case 2:
		return g.choose(`DECIMAL|DEC(7)|NUMERIC(12, 3)|FIXED(5,1)|DECIMAL(0)|FLOAT|FLOAT(24)|FLOAT(25)|
			FLOAT(30,2)|FLOAT4|FLOAT8|DOUBLE|DOUBLE PRECISION|DOUBLE PRECISION(9,2)|REAL|REAL(9,2)`) + sign,
			"1.5|.5|1.|1.5e-1|15E-1|-0|- 0.0|+.5e+0"
	case 3:
		return g.choose("BIT|BIT(9)|BOOL|BOOLEAN|YEAR|YEAR(4)|SQL_TSI_YEAR"), "1|FALSE|NULL"
	case 4:
		return g.choose("DATETIME|TIMESTAMP|DATETIME(0)"), `NOW()|CURRENT_TIMESTAMP|LOCALTIME|'2020-01-02'|
			CURRENT_TIMESTAMP() ON UPDATE LOCALTIMESTAMP|TIMESTAMP '2020-01-02 03:04:05' ON UPDATE NOW(0)`
	case 5:
		return g.choose("DATE|TIME|TIME(3)|DATETIME(6)|TIMESTAMP(2) NULL"), "20200102|NULL"
	case 6, 7:
		return g.choose(`CHAR|CHAR(9)|CHARACTER(9)|CHAR VARYING(9)|CHARACTER VARYING(9)|VARCHAR(9)|VARCHARACTER(9)|
			ma:VARCHAR(9) COMPRESSED|ma:VARCHAR(9) COMPRESSED=zlib`) + g.charset(),
			`''|"a"|'' 'a'|_latin1 'a'|_utf8mb4'a'|N'a'|x'61'|_binary 0x61|'\''|8:(concat('a', ')'))|ma:concat('a', '')`
	case 8:
		return g.choose(`NCHAR|NCHAR(9) BINARY|NATIONAL CHAR(9)|NATIONAL VARCHAR(9)|NVARCHAR(9)|NCHAR VARCHAR(9)|
			NATIONAL CHAR VARYING(9)|NCHAR VARYING(9)|BINARY|BINARY(9)|VARBINARY(9)`), "'a'"
	case 9:
		labels := g.choose(`'a','b'|"a", 'it''s, ', 'b\\'|0x61, x'62'|'a', b'01100010', 0b1100011|'a', 'first ', 'é'`)
		return g.choose("ENUM|ENUM|SET") + "(" + labels + ")" +
			g.maybe(2, "CHARSET latin1|CHARSET utf8|ASCII|BINARY|COLLATE utf8mb4_bin"), "'a'"
	}
	if g.rng.IntN(2) == 0 {
		return g.choose("TINYTEXT|TEXT|TEXT(70)|MEDIUMTEXT|LONGTEXT|LONG|LONG VARCHAR|LONG CHAR VARYING") +
			g.charset(), "NULL"
	}
	return g.choose(`TINYBLOB|BLOB|BLOB(70)|MEDIUMBLOB|LONGBLOB|LONG VARBINARY|JSON|JSON|GEOMETRY|POINT|
		LINESTRING|POLYGON|MULTIPOINT|MULTILINESTRING|MULTIPOLYGON|GEOMETRYCOLLECTION|8:GEOMCOLLECTION|
		8:POINT SRID 4326|ma:POINT REF_SYSTEM_ID=4326|ma:UUID|ma:INET4|ma:INET6|SERIAL`), "NULL"
}

func (g *ddlGenerator) definition(name string) string {
	declaration, defaults := g.typeWithDefault()
	if g.rng.IntN(12) == 0 {
		return name + " " + declaration + " " + g.choose("AS|GENERATED ALWAYS AS") + " (NULL)" +
			g.maybe(2, "VIRTUAL|STORED|ma:PERSISTENT") + g.maybe(2, "COMMENT 'made'")
	}
	attributes := []string{
		g.maybe(2, "NULL|NOT NULL|NOT NULL|NOT NULL|ma:NOT NULL ENABLE|NOT NULL NULL"),
		g.maybe(3, `COMMENT 'first'|COMMENT "unsigned, not null"|COMMENT '是否 )'`),
		g.maybe(5, `UNIQUE|UNIQUE|UNIQUE KEY|UNIQUE KEY|UNIQUE|KEY|PRIMARY KEY|SERIAL DEFAULT VALUE|
			AUTO_INCREMENT UNIQUE`),
		g.maybe(2, `my:COLUMN_FORMAT DEFAULT|my:COLUMN_FORMAT FIXED|my:COLUMN_FORMAT DYNAMIC|my:STORAGE DEFAULT|
			my:STORAGE DISK|my:STORAGE MEMORY|8:VISIBLE|8:INVISIBLE|ma:INVISIBLE|8:NOT SECONDARY|8:ENGINE_ATTRIBUTE ''|
			8:SECONDARY_ENGINE_ATTRIBUTE = '{}'|ma:WITHOUT SYSTEM VERSIONING|/* FIRST */|/*!99999 FIRST */|ma:|ma:`),
	}
	if g.rng.IntN(2) == 0 {
		attributes = append(attributes, " DEFAULT "+g.choose(defaults))
	}
	g.rng.Shuffle(len(attributes), func(i, j int) { attributes[i], attributes[j] = attributes[j], attributes[i] })
	last := g.maybe(6, `CHECK (1 = 1)|CHECK (json_valid(@))|8:CONSTRAINT CHECK (1 = 1) NOT ENFORCED|
		8:CHECK (1 = 1) ENFORCED|my:REFERENCES parent (id) MATCH FULL ON DELETE SET NULL ON UPDATE NO ACTION|
		my:REFERENCES parent`)
	return name + " " + declaration + strings.Join(attributes, "") + strings.ReplaceAll(last, "@", name)
}

func (g *ddlGenerator) keyParts() string {
	parts := g.column() + g.maybe(5, "ASC|DESC")
	if g.rng.IntN(3) == 0 {
		parts += ", " + g.column() + g.maybe(5, "(2)|DESC")
	}
	return " (" + parts + ")" + g.maybe(3, `USING BTREE|COMMENT 'unique'|KEY_BLOCK_SIZE = 8|8:VISIBLE|ma:NOT IGNORED|
		my:TYPE BTREE|8:SECONDARY_ENGINE_ATTRIBUTE '{}'`)
}

func (g *ddlGenerator) constraint() string {
	g.names++
	name := fmt.Sprint(" k", g.names)
	switch g.rng.IntN(7) {
	case 0:
		return g.maybe(2, "CONSTRAINT|CONSTRAINT"+name) + " PRIMARY KEY" + g.maybe(4, "USING BTREE") + g.keyParts()
	case 1:
		return "CONSTRAINT" + pick(g.rng, "", name) + " CHECK (1 = 1)" + g.maybe(2, "|8:ENFORCED|8:NOT ENFORCED")
	case 2:
		return g.choose("KEY|INDEX") + pick(g.rng, "", name) + g.maybe(4, "USING BTREE") + g.keyParts()
	case 3:
		return "CONSTRAINT" + name + " FOREIGN KEY (id) REFERENCES parent (id)" +
			g.maybe(2, "ON DELETE CASCADE|ON UPDATE CASCADE ON DELETE RESTRICT|ON DELETE NO ACTION")
	}
	return g.maybe(3, "CONSTRAINT|CONSTRAINT"+name+"c") + " UNIQUE" + g.maybe(2, "KEY|INDEX") +
		pick(g.rng, "", name) + g.keyParts()
}

func (g *ddlGenerator) tableOption() string {
	return g.choose(`ENGINE = InnoDB|ENGINE 'MyISAM'|ENGINE=innodb|DEFAULT CHARSET = latin1|CHARACTER SET utf8|
		DEFAULT COLLATE utf8mb4_bin|COLLATE = 'latin1_bin'|DEFAULT CHAR SET gbk|ma:CHARSET DEFAULT|AUTO_INCREMENT = 7|
		AVG_ROW_LENGTH 9|CHECKSUM = 1|COMMENT 'engine = memory'|CONNECTION = 'a'|DELAY_KEY_WRITE 0|INSERT_METHOD = FIRST|
		KEY_BLOCK_SIZE 0|MAX_ROWS = 9 MIN_ROWS = 1|PACK_KEYS DEFAULT|PASSWORD 'a'|ROW_FORMAT DEFAULT|ROW_FORMAT=DYNAMIC|
		STATS_AUTO_RECALC = DEFAULT|STATS_PERSISTENT 1|STATS_SAMPLE_PAGES 9|TABLE_CHECKSUM 0|UNION = ()|my:STORAGE DISK|
		my:COMPRESSION 'none'|8:ENCRYPTION 'N'|8:AUTOEXTEND_SIZE = 4M|8:SECONDARY_ENGINE NULL|8:ENGINE_ATTRIBUTE = ''|
		my:TABLESPACE innodb_file_per_table|ma:PAGE_CHECKSUM 0|ma:TRANSACTIONAL DEFAULT|ma:PAGE_COMPRESSED = 0|
		ma:ENCRYPTED = NO|ma:SEQUENCE = 0`)
}

func (g *ddlGenerator) create() string {
	g.columns = []string{"id"}
	items := []string{"id INT" + g.maybe(2, "PRIMARY KEY|NOT NULL")}
	for range 1 + g.rng.IntN(2) {
		name := g.newName()
		g.columns, items = append(g.columns, name), append(items, g.definition(name))
	}
	if g.rng.IntN(2) == 0 {
		items = append(items, g.constraint())
	}
	options := pick(g.rng, "", g.tableOption(), g.tableOption()+pick(g.rng, " ", ", ")+g.tableOption())
	return "CREATE TABLE t (" + strings.Join(items, ", ") + ") " + options +
		g.maybe(12, "PARTITION BY KEY (id) PARTITIONS 2")
}

func (g *ddlGenerator) clause() string {
	place := g.maybe(2, "FIRST|AFTER "+g.column())
	column, ifExists := g.maybe(2, "COLUMN")+" ", g.maybe(4, "|ma:IF EXISTS")+" "
	switch g.rng.IntN(16) {
	case 0, 1, 2:
		return "ADD" + column + g.maybe(4, "|ma:IF NOT EXISTS") + " " + g.definition(g.newName()) + place
	case 3:
		return "ADD" + column + "(" + g.definition(g.newName()) + ", " +
			pick(g.rng, g.definition(g.newName()), g.constraint()) + ")"
	case 4, 5:
		return "MODIFY" + column + ifExists + g.definition(g.column()) + place
	case 6:
		return "CHANGE" + column + ifExists + g.column() + " " +
			g.definition(pick(g.rng, g.newName(), g.column())) + place
	case 7:
		return "DROP" + column + ifExists + g.column() + g.maybe(4, "RESTRICT|CASCADE")
	case 8, 9:
		return "ADD " + g.constraint()
	case 10:
		return g.choose("DROP PRIMARY KEY|DROP KEY " + g.index() + "|DROP INDEX " + ifExists + g.index() +
			"|DROP CONSTRAINT " + g.index() + "|DROP FOREIGN KEY " + g.index())
	case 11:
		return pick(g.rng, "RENAME COLUMN "+g.column()+" TO "+g.newName(), "RENAME KEY "+g.index()+" TO "+g.newName())
	case 12:
		return pick(g.rng, "ALTER INDEX "+g.index()+" "+g.choose("my:INVISIBLE|ma:IGNORED|ma:NOT IGNORED"),
			"ALTER"+column+g.column()+" "+g.choose("SET DEFAULT 1|SET DEFAULT 'a'|DROP DEFAULT|8:SET INVISIBLE"))
	case 13:
		return g.tableOption() + " " + pick(g.rng, "", g.tableOption())
	case 14:
		return "CONVERT TO " + g.choose(`CHARACTER SET utf8mb4|CHARSET utf8 COLLATE utf8_bin|CHAR SET latin1|
			CHARACTER SET DEFAULT`)
	}
	return g.choose(`FORCE|ALGORITHM = COPY|ALGORITHM DEFAULT|LOCK SHARED|LOCK = DEFAULT|ENABLE KEYS|DISABLE KEYS|
		ORDER BY id DESC`)
}

func (g *ddlGenerator) alter() string {
	switch g.rng.IntN(14) {
	case 0:
		return "CREATE" + g.maybe(2, "UNIQUE") + " INDEX " + g.newName() + g.maybe(3, "USING BTREE") + " ON t" +
			g.keyParts() + g.maybe(3, "ALGORITHM = COPY|LOCK DEFAULT")
	case 1:
		return "DROP INDEX " + g.index() + " ON t"
	}
	clauses := []string{g.clause()}
	for g.rng.IntN(3) == 0 {
		clauses = append(clauses, g.clause())
	}
	return "ALTER TABLE t " + strings.Join(clauses, ", ") + g.maybe(30, "PARTITION BY KEY (id)|REMOVE PARTITIONING")
}
