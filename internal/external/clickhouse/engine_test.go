package clickhouse_test

import (
	"net/url"
	"slices"
	"testing"

	"github.com/plainrow/plainrow/internal/external/clickhouse"
	"github.com/plainrow/plainrow/internal/testenv"
)

// The engine also refuses any setting that it does not know.
func TestTheEngineReadsWhatIsQuoted(t *testing.T) {
	u, err := url.Parse(testenv.StartClickHouse(t).NewDatabase(t).URL)
	if err != nil {
		t.Fatal(err)
	}
	config, err := clickhouse.ParseURL(u)
	if err != nil {
		t.Fatal(err)
	}
	client := clickhouse.NewClient(config)
	defer client.Close()

	var everyByte []byte
	for b := range 256 {
		everyByte = append(everyByte, byte(b))
	}
	text, name := string(everyByte)+`\N\x41é`, "a`b\\c'\"\n{d}.é"
	column := clickhouse.Name(name)
	if err := client.Exec(t.Context(), "CREATE TABLE t ("+column+" String) ENGINE = MergeTree ORDER BY ()"); err != nil {
		t.Fatal(err)
	}
	block := "\x01\x01" + string(rune(len(name))) + name + "\x06String\x02\x00\xff"
	if err := client.Insert(t.Context(), "INSERT INTO t ("+column+") FORMAT Native", []byte(block)); err != nil {
		t.Fatal(err)
	}
	rows, err := client.Query(t.Context(), "SELECT "+column+", "+clickhouse.Text(text)+", toUInt8(1) FROM t")
	if err != nil || len(rows) != 1 || !slices.Equal(rows[0], []string{"\x00\xff", text, "1"}) {
		t.Errorf("got %q, %v", rows, err)
	}
	const unknownTable = 60
	if err := client.Exec(t.Context(), "DROP TABLE missing"); !clickhouse.HasCode(err, unknownTable) {
		t.Errorf("got %v", err)
	}
}
