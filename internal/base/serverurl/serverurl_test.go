package serverurl

import "testing"

func TestParse(t *testing.T) {
	const refused = ""
	cases := map[string]string{
		"mysql://u:own@host/db":  "mysql://u:own@host/db",
		"mysql://u@host/db":      "mysql://u:given@host/db",
		"mysql://u:@host/db":     "mysql://u:given@host/db",
		"mysql://u:a%40@h/d%40b": "mysql://u:a%40@h/d%40b",
		"mysql://u:12/3@host/db": refused,
		"mysql://u:12?3@host/db": refused,
		"mysql://u:12#3@host/db": refused,
		"mysql://u:a b@host/db":  refused,
		"mysql:///db":            refused,
	}
	for text, want := range cases {
		got := refused
		if u, ok := Parse(text, "given"); ok {
			got = u.String()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
