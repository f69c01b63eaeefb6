package verify

import (
	"strings"
	"testing"
)

func TestVerdictCountsATableOnce(t *testing.T) {
	report := Report{Tables: []Table{{Name: "a", Output: "x", Rows: 5}, {Name: "a", Output: "y", Rows: 5}, {Name: "b", Output: "x", Rows: 2}}}
	if said := report.String(); !strings.Contains(said, "No difference in 7 rows of 2 tables.") {
		t.Error(said)
	}
}
