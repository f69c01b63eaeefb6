package kafka

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
)

func TestOriginKeepsItsExpression(t *testing.T) {
	origin, err := ParseOrigin(`kafka://a:1,[::1]:2/(?i)shop\.orders?|.*_log?tls=true`, "")
	if err != nil || origin.String() != "kafka://a:1,[::1]:2" || origin.tls == nil {
		t.Fatal(origin, err)
	}
	for topic, want := range map[string]bool{"SHOP.order": true, "a_log": true, "shop.orders.x": false, "_plainrow.a_log": false} {
		if origin.Reads(topic) != want {
			t.Errorf("%s: want %t", topic, want)
		}
	}
}

// FuzzDestination wants a legal topic for any table, and the password in no message.
func FuzzDestination(f *testing.F) {
	f.Add("host:9092,other?topic=a.{table}&partitions=2", "订单")
	f.Add("/@host", "..")
	f.Add("host?topic={table}", strings.Repeat("x", 300))
	legal := regexp.MustCompile(`^[\w.-]{1,249}$`)
	f.Fuzz(func(t *testing.T, rest, table string) {
		for _, url := range []string{"kafka://user:hunter2@" + rest, "kafka://user:hunter2" + rest + "@host"} {
			d, err := ParseDestination(url, "")
			if said := fmt.Sprint(d.Address, err); strings.Contains(said, "hunter2") && !strings.Contains(rest, "hunter2") {
				t.Errorf("%s gives %s", url, said)
			}
			if topic := d.Topic("n", &change.Table{Name: table}); err == nil && (!legal.MatchString(topic) || topic == "." || topic == "..") {
				t.Errorf("%q gives the topic %q", table, topic)
			}
		}
	})
}
