package clickhouse

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
)

func parse(t *testing.T, text string) (*Config, error) {
	t.Helper()
	u, err := url.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return ParseURL(u)
}

func TestParseURL(t *testing.T) {
	for text, want := range map[string]string{
		"h":                                 "clickhouse://h:8443/default default 168h0m0s tls=true",
		"u:secret@h/db?tls=false":           "clickhouse://h:8123/db u 168h0m0s tls=false",
		":secret@[::1]:1/a%20b/":            "clickhouse://[::1]:1/a b default ",
		"h/db?purge-after=90m":              " 1h30m0s ",
		"h/db?purge-after=never":            " 0s ",
		"h/db?ssl-mode=VERIFY_IDENTITY":     "tls=true",
		"u:secret@h/db?purge-after=0":       "above 0",
		"u:secret@h/db?purge-after=7d":      "such as 168h",
		"u:secret@h/db?purge-after=":        "above 0",
		"u:secret@h:9000/db?tls=false":      "port 9000 is for ClickHouse's native protocol",
		"u:secret@h:9440/db":                "port 9440 is for ClickHouse's native protocol",
		"h/db?password=secret":              `unknown parameter "password"`,
		"h/db?tls=secret":                   "true or false",
		"h/db?tls=false&ssl-ca=ca.pem":      "both ssl-ca and tls=false",
		"h/db?ssl-mode=preferred":           "must be verify-identity",
		"h/db?ssl-mode=required&ssl-ca=a":   "cannot go with ssl-ca",
		"h/db?ssl-ca=missing.pem":           "ssl-ca: open missing.pem",
		"u:secret@h/db/table":               "write ClickHouse's address as",
		"u:secret@:8443/db":                 "write ClickHouse's address as",
		"u:secret@h/db?tls=false;purge=now": "write ClickHouse's address as",
	} {
		c, err := parse(t, "clickhouse://"+text)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %s %s tls=%t", c, c.User, c.PurgeAfter, c.tls != nil)
		}
		if !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s gives %s", text, got)
		}
	}
}

func TestQuoting(t *testing.T) {
	const awkward = "a'`\\\x00\n\xffé\uFFFD"
	if got := Text(awkward); got != "'a\\'`\\\\\\x00\\x0A\\xFFé\uFFFD'" {
		t.Errorf("the text is %s", got)
	}
	if got := Name(awkward); got != "`a'\\`\\\\\\x00\\x0A\\xFFé\uFFFD`" {
		t.Errorf("the name is %s", got)
	}
}
