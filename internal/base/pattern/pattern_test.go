package pattern

import (
	"strings"
	"testing"
)

func TestRepeatsAreBounded(t *testing.T) {
	for text, fits := range map[string]bool{
		`log_\d{8}`:                           true,
		`\w{1,255}`:                           true,
		strings.Repeat("orders|", 9000) + "x": true,
		`[a-z]{1000}`:                         false,
		`(a{30}){30}`:                         false,
		strings.Repeat(`[a-z]{200}`, 9000):    false,
	} {
		if _, err := Compile("--tables", []string{text}); (err == nil) != fits {
			t.Errorf("%.40s gave %v", text, err)
		}
	}
}

func TestExactlyTakesNamesAsText(t *testing.T) {
	list := List{Exactly([]Name{{"db", "a.b"}})}
	if !list.Match("db", "a.b") || list.Match("db", "A.b") || list.Match("db.a", "b") || list.MatchesAll() {
		t.Error("it matches other names than its own")
	}
	if err := list.RequireMatches("--resnapshot", "table", nil); err != nil {
		t.Error(err)
	}
}
