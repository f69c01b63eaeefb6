package dbread

import (
	"context"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/serverurl"
)

func openPostgres(u *url.URL, timeout time.Duration) (*sql.DB, error) {
	config, err := pgx.ParseConfig(serverurl.WithoutCommand(u))
	if err != nil {
		return nil, errors.New("the URL is not one of PostgreSQL") // pgx's message quotes it
	}
	config.ConnectTimeout = timeout
	maps.Copy(config.RuntimeParams, map[string]string{
		"application_name": "plainrow", "client_encoding": "UTF8",
		"DateStyle": "ISO", "IntervalStyle": "iso_8601", "TimeZone": "UTC",
		"extra_float_digits": "3", "bytea_output": "hex", "row_security": "off", "jit": "off",
		"statement_timeout": "0", "lock_timeout": "60s", "default_transaction_read_only": "on",
	})
	setPassword := func(ctx context.Context, login *pgx.ConnConfig) (err error) {
		login.Password, err = serverurl.PasswordCommand(u).Or(ctx, login.Password)
		return err
	}
	before, after := stdlib.OptionBeforeConnect(setPassword), stdlib.OptionAfterConnect(acceptAnyBytes)
	return stdlib.OpenDB(*config, before, after), nil
}

// acceptAnyBytes keeps a database with no encoding from refusing to send bytes that are not UTF-8.
func acceptAnyBytes(ctx context.Context, conn *pgx.Conn) error {
	if conn.PgConn().ParameterStatus("server_encoding") != "SQL_ASCII" {
		return nil
	}
	_, err := conn.Exec(ctx, "SET client_encoding = 'SQL_ASCII'")
	return err
}

type postgresDialect struct{}

const ofTable = " (SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace " +
	"WHERE nspname = $1 AND relname = $2)"

func (postgresDialect) catalog() string {
	return `SELECT attname::text, format_type(atttypid, atttypmod), e.typcategory::text
		FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
		JOIN pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
		LEFT JOIN pg_type e ON e.oid = b.typelem
		WHERE attnum > 0 AND attrelid =` + ofTable
}

func (postgresDialect) from(ctx context.Context, db *sql.DB, table *change.Table) (string, []any, error) {
	const query = "SELECT CASE relkind WHEN 'p' THEN '' ELSE 'ONLY ' END FROM pg_class WHERE oid =" + ofTable
	var only string
	err := db.QueryRowContext(ctx, query, table.Schema, table.Name).Scan(&only)
	return only + quote(`"`, table.Schema, table.Name), nil, err
}

func (postgresDialect) column(c change.Column, d declared) (string, parser) {
	return postgresText(quote(`"`, c.Name), c.Type, d.detail == "A")
}

// postgresText uses concat, since a cast to text differs from the type's own text for char, inet and others.
func postgresText(value string, t change.Type, holdsArrays bool) (string, parser) {
	text, parse := "concat("+value+")", parserOf(t)
	switch {
	case t.Kind == change.Array:
		itemType := *t.Element
		if holdsArrays {
			itemType = t
		}
		item, parseItem := postgresText("item", itemType, false)
		// Hex keeps bytes that are not UTF-8 from the JSON.
		text = fmt.Sprintf(`concat(array_dims(%s), '|', `+
			`to_json(ARRAY(SELECT encode(convert_to(%s, pg_client_encoding()), 'hex') `+
			`FROM (SELECT unnest(%[1]s) AS item) items)), '|', %[1]s)`, value, item)
		parse = arrayParser(parseItem)
	case t.Kind == change.Bool:
		text = value + "::int::text"
	case t.Form == change.Money:
		text = value + "::numeric::text"
	case t.Kind == change.JSON:
		text = "to_json(" + value + ")::text"
	case t.Kind == change.Binary:
		text, parse = "encode("+value+", 'hex')", parseHex
	}
	// IS NULL would also hold for a composite whose fields all are.
	return "CASE num_nulls(" + value + ") WHEN 0 THEN " + text + " END", parse
}

func parseHex(_ *change.Batch, text []byte) (change.Value, bool) {
	data, err := hex.AppendDecode(nil, text)
	return change.Value{Bytes: data}, err == nil
}

// arrayParser reads an array's bounds, its items in one list, and its text.
func arrayParser(parseItem parser) parser {
	return func(b *change.Batch, text []byte) (change.Value, bool) {
		bounds, rest, _ := strings.Cut(string(text), "|")
		listed, whole, _ := strings.Cut(rest, "|")
		var texts []*string
		if json.Unmarshal([]byte(listed), &texts) != nil {
			return change.Value{}, false
		}
		items := slices.Repeat([]change.Value{{State: change.Null}}, len(texts))
		for i, text := range texts {
			if text == nil {
				continue
			}
			item, _ := parseHex(b, []byte(*text))
			var ok bool
			if items[i], ok = parseItem(b, item.Bytes); !ok {
				return change.Value{}, false
			}
		}
		dimensions := strings.Split(strings.ReplaceAll(bounds, "]", ""), "[")[1:]
		hasRaw := slices.ContainsFunc(items, func(v change.Value) bool { return v.State == change.Raw })
		countsFromOne := strings.Count(bounds, "[1:") == len(dimensions)
		if hasRaw || !countsFromOne {
			v, _ := parseText(b, []byte(whole))
			return raw(v.Bytes)
		}
		for i := len(dimensions) - 1; i > 0; i-- {
			length, _ := strconv.Atoi(dimensions[i][len("1:"):])
			var outer []change.Value
			for inner := range slices.Chunk(items, max(length, 1)) {
				v, _ := list(b, inner)
				outer = append(outer, v)
			}
			items = outer
		}
		return list(b, items)
	}
}
