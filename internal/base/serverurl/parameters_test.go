package serverurl

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/base/secret"
)

func TestParameters(t *testing.T) {
	for query, want := range map[string]string{
		"tls=true&tls=true&topic.a.b=1": "<nil>",
		"SSL_CA=a":                      `it has the unknown parameter "SSL_CA"; did you mean ssl-ca?`,
		"colour=red":                    `"colour"; the known ones are tls, ssl-ca, topic.NAME`,
		"topic.=1":                      "unknown parameter",
		"hunter2!=1":                    "not shown",
		"tls=true&tls=false":            "twice",
		"tls=true;a=b":                  "percent-encode",
	} {
		_, err := Parameters("it", query, "tls", "ssl-ca", "topic.NAME")
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s gives %s", query, got)
		}
	}
}

func TestOnlyAnOptionNamesACommand(t *testing.T) {
	command := secret.Command{Option: "--it", Text: "a=b #c %"}
	u, _ := ParseWithCommand("mysql://u@h/db", "unused", command)
	if PasswordCommand(u) != command || WithoutCommand(u) != "mysql://u@h/db" {
		t.Errorf("got %s", u)
	}
	if u, _ := ParseWithCommand("mysql://u:own@h/db", "", command); PasswordCommand(u).IsSet() {
		t.Error("the command replaces the URL's password")
	}
	if _, ok := ParseWithCommand("mysql://u@h/db#--it=reboot", "", secret.Command{}); ok {
		t.Error("a URL names a command")
	}
}
