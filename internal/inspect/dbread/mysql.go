package dbread

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/mysql/wire"
)

func openMySQL(ctx context.Context, u *url.URL, timeout time.Duration) (*sql.DB, error) {
	address, err := wire.ParseURL(u)
	if err != nil {
		return nil, err
	}
	wasOptional := address.TLSOptional
	db, version, err := dialMySQL(ctx, address, timeout, "")
	if err != nil && address.TLSOptional && strings.Contains(err.Error(), "tls:") {
		address = address.WithOldTLS()
		db, version, err = dialMySQL(ctx, address, timeout, "")
	}
	if errors.Is(err, mysql.ErrCleartextPassword) {
		address.TLSOptional = false
		db, version, err = dialMySQL(ctx, address, timeout, "")
	}
	if errors.Is(err, mysql.ErrNoTLS) && wasOptional {
		return nil, wire.ErrClearPassword
	}
	if err != nil {
		return nil, err
	}
	_ = db.Close() // it only told which variable lifts the time limit
	timeLimit := "max_execution_time"
	if strings.Contains(version, "MariaDB") {
		timeLimit = "max_statement_time"
	}
	db, _, err = dialMySQL(ctx, address, timeout, timeLimit)
	return db, err
}

// dialMySQL also returns the server's version. timeLimit names a variable to set to 0, if it is not empty.
func dialMySQL(ctx context.Context, a wire.Address, timeout time.Duration, timeLimit string) (*sql.DB, string, error) {
	config := mysql.NewConfig()
	config.Net, config.Addr = "tcp", a.HostPort
	config.User = a.User
	config.TLS, config.AllowFallbackToPlaintext = a.TLS, a.TLSOptional
	config.AllowCleartextPasswords = !a.TLSOptional
	config.Timeout, config.ReadTimeout = timeout, 4*timeout
	config.Logger = &mysql.NopLogger{}
	config.Params = map[string]string{
		"character_set_client": "utf8mb4", "character_set_connection": "utf8mb4", "character_set_results": "utf8mb4",
		"time_zone": "'+00:00'", "sql_mode": "'ALLOW_INVALID_DATES'", "autocommit": "1", "lock_wait_timeout": "60",
		"sql_select_limit": "18446744073709551615", "sql_big_selects": "1", "net_write_timeout": "3600",
	}
	if timeLimit != "" {
		config.Params[timeLimit] = "0"
	}
	err := config.Apply(mysql.BeforeConnect(func(ctx context.Context, login *mysql.Config) (err error) {
		login.Passwd, err = a.PasswordCommand.Or(ctx, a.Password)
		return err
	}))
	if err != nil {
		return nil, "", err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, "", err
	}
	db := sql.OpenDB(connector)
	var version string
	if err := db.QueryRowContext(ctx, "SELECT VERSION()").Scan(&version); err != nil {
		_ = db.Close() // the first error says more
		return db, "", err
	}
	return db, version, nil
}

type mysqlDialect struct{}

func (mysqlDialect) catalog() string {
	return "SELECT column_name, column_type, character_set_name FROM information_schema.columns " +
		"WHERE table_schema = ? AND table_name = ?"
}

// from has an argument, since only a prepared statement gives all bits of a float.
func (mysqlDialect) from(_ context.Context, _ *sql.DB, table *change.Table) (string, []any, error) {
	return quote("`", table.Database, table.Name) + " WHERE ?", []any{true}, nil
}

// notText begins the hex of bytes that are no text in their character set. UTF-8 never has this byte.
const notText = "\xff"

func (mysqlDialect) column(c change.Column, d declared) (string, parser) {
	name := quote("`", c.Name)
	t := c.Type
	parse := parserOf(t)
	switch {
	case t.Form == change.Bits, t.Form == change.Year:
		return "CAST(" + name + " AS UNSIGNED)", parse
	case t.Form == change.Point, t.Form == change.Geometry:
		// MySQL 8 would order the axes as the SRID says.
		return fmt.Sprintf("CONCAT(IF(ST_SRID(%s), CONCAT('SRID=', ST_SRID(%[1]s), ';'), ''), "+
			"ST_AsText(/*!80000 ST_SRID( */ %[1]s /*!80000 , 0) */))", name), parse
	case t.Form == change.Vector:
		return "CAST(" + name + " AS BINARY)", parseVector
	case t.Form == change.Set && slices.Contains(t.Labels, ""):
		return "CAST(" + name + " AS UNSIGNED)", setBitsParser(t.Labels)
	case d.typeName == "json":
		return name, func(b *change.Batch, text []byte) (change.Value, bool) {
			return parseJSON(b, bytes.ReplaceAll(text, []byte{0x1f}, []byte(`\u001f`))) // 5.7 fails to escape it
		}
	case t.Form == change.Set:
		parse = parseSet
	case t.Kind == change.Date, t.Kind == change.DateTime, t.Kind == change.Instant, t.Kind == change.Time:
		return "CAST(" + name + " AS CHAR)", parse
	}
	if d.detail == "" || d.detail == "binary" || strings.HasPrefix(d.detail, "utf8") {
		return name, parse
	}
	return convertedText(name, parse)
}

// convertedText selects text of another character set as UTF-8, or as hex if it cannot be converted.
func convertedText(name string, parse parser) (string, parser) {
	converted := "CONVERT(" + name + " USING utf8mb4)"
	// The server makes a ? of what it cannot convert.
	isExact := fmt.Sprintf("CHAR_LENGTH(REPLACE(%s, '?', '')) = CHAR_LENGTH(REPLACE(%s, '?', ''))", name, converted)
	asHex := fmt.Sprintf("CONCAT(x'%x', CAST(LOWER(HEX(CONCAT(%s))) AS BINARY))", notText, name)
	expression := fmt.Sprintf("IF(%s, CAST(%s AS BINARY), %s)", isExact, converted, asHex)
	return expression, func(b *change.Batch, text []byte) (change.Value, bool) {
		if digits, isHex := bytes.CutPrefix(text, []byte(notText)); isHex {
			return raw(digits)
		}
		return parse(b, text)
	}
}

func parseSet(b *change.Batch, text []byte) (change.Value, bool) {
	if v, _ := parseText(b, text); v.State == change.Raw {
		return v, true
	}
	var labels []change.Value
	for label := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		labels = append(labels, change.Value{Bytes: label})
	}
	return list(b, labels)
}

// setBitsParser is for a SET whose text would not show an empty label.
func setBitsParser(all []string) parser {
	return func(b *change.Batch, text []byte) (change.Value, bool) {
		bits, err := strconv.ParseUint(string(text), 10, 64)
		var labels []change.Value
		for i, label := range all {
			if bits>>i&1 != 0 {
				labels = append(labels, change.Value{Bytes: []byte(label)})
			}
		}
		v, _ := list(b, labels)
		return v, err == nil
	}
}

func parseVector(b *change.Batch, data []byte) (change.Value, bool) {
	var numbers []change.Value
	for ; len(data) >= 4; data = data[4:] {
		numbers = append(numbers, change.FloatValue(float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))))
	}
	return list(b, numbers)
}
