package query

import (
	"errors"
	"testing"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/fields"
	"github.com/plainrow/plainrow/internal/transform/decisions"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

func TestANameChangesItsMeaningOnlyAfterAResnapshot(t *testing.T) {
	statements, err := syntax.ParseScript("SELECT id FROM orders WHERE operation_type = 'pay'")
	if err != nil {
		t.Fatal(err)
	}
	newQuery := func() (*Query, *decisions.Store) {
		made := new(decisions.Store)
		if err := made.Load(nil); err != nil {
			t.Fatal(err)
		}
		return &Query{Query: *statements[0].Query, Zone: time.UTC, Memory: made, CanResnapshot: true}, made
	}
	late, void := *orders, *orders
	late.Columns = []change.Column{idColumn, {Name: "operation_type", Type: textType}}
	void.Columns = nil

	q, made := newQuery()
	if _, err := q.Bind(orders); err != nil {
		t.Fatal(err)
	}
	if _, err := q.Bind(&late); !errors.Is(err, fields.ErrTakesOver) {
		t.Errorf("the late column gives %v", err)
	}
	for _, isOpen := range []bool{true, false} {
		made.SetNamesOpen("shop.orders", isOpen)
		if _, err := q.Bind(&late); err != nil {
			t.Error(err)
		}
	}
	if conditions := q.bindTruncate(&void).conditions; conditions != nil {
		t.Error("a condition on the column holds back a t record")
	}

	q, made = newQuery()
	made.SetNamesOpen("shop.orders", true)
	if conditions := q.bindTruncate(&void).conditions; conditions != nil {
		t.Error("a new query holds back the t record of its resnapshot")
	}
}
