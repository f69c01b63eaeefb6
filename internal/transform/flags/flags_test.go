package flags

import (
	"context"
	"log/slog"
	"reflect"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/transform/decisions"
)

func newFlagShaper(t *testing.T) *Shaper {
	s := &Shaper{Decisions: new(decisions.Store)}
	if err := s.Decisions.Load(nil); err != nil {
		t.Fatal(err)
	}
	return s
}

func tinyint(name, comment string) change.Column {
	return change.Column{Name: name, Comment: comment, Type: change.Type{Kind: change.Int}, MaybeFlag: true}
}

func shapeColumns(t *testing.T, s *Shaper, columns ...change.Column) *Shape {
	shape, err := s.Shape(t.Context(), &change.Table{Database: "d", Name: "t", Columns: columns}, true)
	if err != nil {
		t.Fatal(err)
	}
	return shape
}

func TestACommentMakesNoFlagOfACode(t *testing.T) {
	for want, names := range map[change.Kind]string{
		change.Int: "status STATE type level order_status orderStatus OrderState pay_type_2 STATUS_FLAG orderstatus " +
			"usertype vipLevel kind mode 订单状态",
		change.Bool: "on_sale statement_sent typed real_estate prototype multilingual is_valid_status",
	} {
		for name := range strings.FieldsSeq(names) {
			for _, comment := range []string{"0禁用 1启用", "0: off, 1: on", "是否上架"} {
				inMetastore := newFlagShaper(t)
				inMetastore.Describe = func(context.Context, *change.Table) (*change.Table, error) {
					return &change.Table{Columns: []change.Column{tinyint(name, comment)}}, nil
				}
				own := shapeColumns(t, newFlagShaper(t), tinyint(name, comment))
				counterpart := shapeColumns(t, inMetastore, tinyint(name, ""))
				if own.Table.Columns[0].Type.Kind != want || counterpart.Table.Columns[0].Type.Kind != want {
					t.Errorf("%s COMMENT %q: %s; by its counterpart: %s", name, comment, own.Reasons[0], counterpart.Reasons[0])
				}
			}
		}
	}
}

func TestAStoredFlagDecisionStays(t *testing.T) {
	s := newFlagShaper(t)
	s.Decisions.SetFlag("d.t", "status", true)
	s.Decisions.SetFlag("d.t", "on_sale", false)
	columns := shapeColumns(t, s, tinyint("status", "0禁用 1启用"), tinyint("on_sale", "是否上架")).Table.Columns
	if columns[0].Type.Kind != change.Bool || columns[1].Type.Kind != change.Int {
		t.Errorf("the columns became %+v", columns)
	}
}

func TestTheFirstValueThatAFlagCannotHoldIsLogged(t *testing.T) {
	var log strings.Builder
	s := newFlagShaper(t)
	s.Log = slog.New(slog.NewTextHandler(&log, nil))
	untyped := change.Column{Name: "is_b", Type: change.Type{Kind: change.JSON, Form: change.Untyped}, MaybeFlag: true}
	masked := untyped
	masked.Name, masked.Masked = "is_c", true
	for range 2 { // a new layout does not warn again
		shape := shapeColumns(t, s, tinyint("is_a", ""), untyped, masked, tinyint("is_d", ""))
		for _, n := range []byte{1, 2, 3} {
			text := []byte{'0' + n}
			shape.Apply(new(change.Batch), []change.Value{{Int: int64(n)}, {Bytes: text}, {Bytes: text}, {Int: 1}})
		}
	}
	for _, want := range []string{"table=d.t column=is_a value=2\n", "column=is_b value=2\n", "column=is_c\n"} {
		if !strings.Contains(log.String(), want) || strings.Count(log.String(), "\n") != 3 {
			t.Errorf("want three lines, one with %q:\n%s", want, &log)
		}
	}
}

func TestAFlagKeepsItsIdentityAlone(t *testing.T) {
	flag, count := tinyint("is_paid", ""), tinyint("count", "")
	flag.ID, flag.NotNull, flag.Native = 1, true, "tinyint(1)"
	count.ID, count.NotNull, count.Native = 2, true, "tinyint"
	got := shapeColumns(t, newFlagShaper(t), flag, count).Table.Columns
	want := []change.Column{{ID: 1, Name: "is_paid", Type: change.Type{Kind: change.Bool}, MaybeFlag: true}, count}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestRowsOverruleAName(t *testing.T) {
	s := newFlagShaper(t)
	s.HoldsOtherThanFlags = func(context.Context, *change.Table, []int) ([]bool, error) {
		return []bool{true, false}, nil
	}
	columns := shapeColumns(t, s, tinyint("is_a", ""), tinyint("is_b", "")).Table.Columns
	if columns[0].Type.Kind != change.Int || columns[1].Type.Kind != change.Bool {
		t.Errorf("the columns became %+v", columns)
	}
}
