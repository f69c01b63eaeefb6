package source

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/base/pattern"
)

func TestPolicyForEachTable(t *testing.T) {
	texts := []string{"ignore", `shop\.log_.*=Resnapshot`, "log_a=stop", "a=b=stop"}
	policy, err := ParsePolicy("--unlogged-changes", texts, UnloggedPolicies)
	if err != nil {
		t.Fatal(err)
	}
	for table, want := range map[pattern.Name]Unlogged{
		{Owner: "shop", Name: "log_a"}:  UnloggedResnapshot,
		{Owner: "crm", Name: "LOG_A"}:   UnloggedStop,
		{Owner: "crm", Name: "a=b"}:     UnloggedStop,
		{Owner: "shop", Name: "orders"}: UnloggedIgnore,
	} {
		if got := policy.For(table); got != want {
			t.Errorf("%s: got %s, want %s", table, got, want)
		}
	}
}

func TestMistypedPolicies(t *testing.T) {
	for _, text := range []string{"=ignore", "t=", "t=skip", "t", "(=ignore"} {
		_, err := ParsePolicy("--rewrites", []string{text}, RewritePolicies)
		if err == nil || !strings.Contains(err.Error(), "--rewrites") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestARuleForNoTableStopsAFirstRun(t *testing.T) {
	rewrites, err := ParsePolicy("--rewrites", []string{"big=ignore", "bgi=ignore"}, RewritePolicies)
	if err != nil {
		t.Fatal(err)
	}
	o := Options{Rewrites: rewrites, Log: slog.New(slog.DiscardHandler)}
	tables := []pattern.Name{{Owner: "shop", Name: "big"}}
	if err := o.CheckPatterns(tables, tables, false); err == nil || !strings.Contains(err.Error(), "--rewrites bgi") {
		t.Errorf("a first run gives %v", err)
	}
	if err := o.CheckPatterns(tables, tables, true); err != nil {
		t.Errorf("a later run gives %v", err)
	}
}
