package hive_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/plainrow/plainrow"
)

// oldMetastore stands in for one before Hive 2.3. Each table has the one column c, whose type is the table's name.
func oldMetastore(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			for p := thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportRW(conn), nil); answer(context.Background(), p) == nil; {
				continue
			}
			_ = conn.Close()
		}
	}()
	return "hive://" + listener.Addr().String()
}

func answer(ctx context.Context, p thrift.TProtocol) error {
	method, _, id, err := p.ReadMessageBegin(ctx)
	if err != nil {
		return err
	}
	if method != "get_table" {
		return errors.Join(p.Skip(ctx, thrift.STRUCT), p.WriteMessageBegin(ctx, method, thrift.EXCEPTION, id),
			thrift.NewTApplicationException(thrift.UNKNOWN_METHOD, "Invalid method name").Write(ctx, p), p.Flush(ctx))
	}
	arguments := map[int16]string{}
	for _, kind, field, _ := p.ReadFieldBegin(ctx); kind == thrift.STRING; _, kind, field, _ = p.ReadFieldBegin(ctx) {
		arguments[field], _ = p.ReadString(ctx)
	}
	begin := func(kind thrift.TType, field int16) error { return p.WriteFieldBegin(ctx, "", kind, field) }
	text := func(field int16, value string) error {
		return errors.Join(begin(thrift.STRING, field), p.WriteString(ctx, value))
	}
	if err = p.WriteMessageBegin(ctx, method, thrift.REPLY, id); arguments[2] == "secret" {
		err = errors.Join(err, begin(thrift.STRUCT, 1), text(1, "Permission denied"))
	} else {
		err = errors.Join(err, begin(thrift.STRUCT, 0), begin(thrift.STRUCT, 7), begin(thrift.LIST, 1), p.WriteListBegin(ctx, thrift.STRUCT, 1),
			text(1, "c"), text(2, arguments[2]), p.WriteFieldStop(ctx), p.WriteFieldStop(ctx))
	}
	return errors.Join(err, p.WriteFieldStop(ctx), p.WriteFieldStop(ctx), p.Flush(ctx))
}

func TestAWarehousesTypeGivesTheRightValueOrAnError(t *testing.T) {
	metastore := oldMetastore(t)
	for _, c := range []struct{ hive, connector, mode, value, want string }{
		{"decimal(10,2)", "mysql", "", `"BM4="`, `{"C":12.30}`},
		{"decimal(10,2)", "mysql", "", `12.3`, `{"C":12.30}`},
		{"decimal(10,2)", "mysql", "", `"1200.000"`, `{"C":1200.00}`},
		{"decimal(10,2)", "oracle", "", `{"scale":1,"value":"ew=="}`, `{"C":12.30}`},
		{"decimal(10,2)", "mysql", "", `12.345`, `more than 2 digits`},
		{"decimal(3,2)", "mysql", "", `"BM4="`, `does not fit decimal(3,2)`},
		{"decimal", "mysql", "", `"BM4="`, `{"C":1230}`},
		{"bigint", "oracle", "", `"BM4="`, `{"C":1230}`},
		{"bigint", "oracle", "", `{"scale":1,"value":"ew=="}`, `more than 0 digits`},
		{"bigint", "mysql", "", `"BM4="`, `--types`},
		{"int", "mysql", "", `1.5`, `not an integer`},
		{"boolean", "mysql", "", `1`, `{"C":true}`},
		{"boolean", "mysql", "", `2`, `{"C":null,"raw_values":{"C":"2"}}`},
		{"double", "mysql", "", `0.12345678901234567890`, `{"C":0.12345678901234567890}`},
		{"string", "mysql", "", `19724`, `{"C":19724}`},
		{"date", "mysql", "", `19724`, `{"C":"2024-01-02"}`},
		{"date", "mysql", "", `"2024-01-02"`, `{"C":"2024-01-02"}`},
		{"date", "mysql", "", `1704164645`, `not a date`},
		{"date", "mysql", "", `1704164645120`, `not a date`},
		{"date", "mysql", "", `"2024-01-02T03:04:05Z"`, `not a date`},
		{"date", "postgresql", "", `-2147472692`, `{"C":null,"raw_values":{"C":"infinity"}}`},
		{"timestamp", "mysql", "", `1704164645120`, `timestamp-millis or timestamp-micros`},
		{"timestamp", "mysql", "", `1704164645120000`, `timestamp-millis or timestamp-micros`},
		{"timestamp", "mysql", "", `"2024-01-02T03:04:05Z"`, `{"C":"2024-01-02T03:04:05Z"}`},
		{"timestamp", "mysql", "connect", `1704164645120`, `{"C":"2024-01-02T03:04:05.120"}`},
		{"timestamp", "mysql", "connect", `0`, `{"C":"1970-01-01T00:00:00.000"}`},
		{"timestamp", "mysql", "connect", `19724`, `may count days`},
		{"timestamp", "mysql", "microseconds", `1704164645120`, `may count days or another unit`},
		{"timestamp with local time zone", "mysql", "microseconds", `1704164645120001`, `{"C":"2024-01-02T03:04:05.120001"}`},
		{"secret", "mysql", "", `1`, `refuses to describe d.secret: "Permission denied"`},
	} {
		event := `{"op":"c","after":{"C":` + c.value + `},"source":{"connector":"` + c.connector + `","db":"d","table":"` + c.hive + `"}}`
		var out strings.Builder
		input := plainrow.Input{Stdin: strings.NewReader(event), TimePrecisionMode: c.mode, TrustCatalog: []string{"c"}}
		err := plainrow.Convert(t.Context(), input,
			plainrow.Config{Catalog: metastore, Meta: []string{"none"}, Stdout: &out, Log: slog.New(slog.DiscardHandler)})
		if fails := c.want[0] != '{'; fails && (err == nil || !strings.Contains(err.Error(), c.want)) || !fails && out.String() != c.want+"\n" {
			t.Errorf("%s from %s: got %s, %v; want %s", c.hive, c.value, out.String(), err, c.want)
		}
	}
}

func TestAWarehousesScaleCountsOnlyOnceItIsConfirmed(t *testing.T) {
	metastore := oldMetastore(t)
	for _, c := range []struct{ hive, value, want string }{
		{"decimal(38,4)", `"BM4="`, ""},
		{"bigint", `"BM4="`, ""},
		{"decimal(38,4)", `"12.30"`, `{"c":12.3000}`},
		{"decimal(38,4)", `{"scale":2,"value":"BM4="}`, `{"c":12.3000}`},
	} {
		event := `{"op":"c","after":{"c":` + c.value + `},"source":{"connector":"oracle","db":"d","table":"` + c.hive + `"}}`
		var out strings.Builder
		err := plainrow.Convert(t.Context(), plainrow.Input{Stdin: strings.NewReader(event)},
			plainrow.Config{Catalog: metastore, Meta: []string{"none"}, Stdout: &out, Log: slog.New(slog.DiscardHandler)})
		namesFlag := err != nil && strings.Contains(err.Error(), "--trust-catalog")
		if strings.TrimSpace(out.String()) != c.want || namesFlag != (c.want == "") {
			t.Errorf("%s from %s: got %s, %v", c.hive, c.value, out.String(), err)
		}
	}
}

func TestARuleNeedsTheSchemaThatItNames(t *testing.T) {
	for names, fails := range map[string]bool{`"db":"d"`: true, `"db":"d","schema":"s"`: false} {
		event := `{"op":"c","after":{"c":1},"source":{` + names + `,"table":"int"}}`
		err := plainrow.Convert(t.Context(), plainrow.Input{Stdin: strings.NewReader(event)}, plainrow.Config{
			Catalog: oldMetastore(t), CatalogTables: []string{".*={schema}.{table}"}, Stdout: new(strings.Builder), Log: slog.New(slog.DiscardHandler),
		})
		if fails != (err != nil) || fails && !strings.Contains(err.Error(), "has no schema") {
			t.Errorf("%s: %v", names, err)
		}
	}
}
