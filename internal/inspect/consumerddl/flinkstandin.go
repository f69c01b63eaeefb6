package consumerddl

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/transform/sql/expr"
	"github.com/plainrow/plainrow/internal/transform/sql/query"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

// Standin returns the statements that take the place of a table of Flink CDC,
// on the flat records of the real tables behind it.
func (o Output) Standin(declared *syntax.Table, tables []Table) (string, error) {
	var text strings.Builder
	var selects []string
	for _, table := range tables {
		table.As = declared.Name + "$" + table.String()
		t, err := o.flinkTable(table)
		if err != nil {
			return "", err
		}
		t.needed = map[int]bool{}
		for _, i := range t.Key {
			t.needed[i] = true
		}
		s := standin{flinkTable: t, declared: declared}
		values := s.values()
		if s.err != nil {
			return "", s.err
		}
		text.WriteString(t.statements(append(t.names(), s.usedFields...)))
		selects = append(selects, "SELECT"+list(values)+"FROM "+quote(table.As))
	}
	fmt.Fprintf(&text, "CREATE VIEW %s AS %s;\n", quote(declared.Name), strings.Join(selects, "\nUNION ALL\n"))
	return text.String(), nil
}

// standin spells the declared columns for one real table. It keeps its first error.
type standin struct {
	*flinkTable
	declared *syntax.Table
	// ofRecords says that the records are read, and not the view of the rows.
	ofRecords  bool
	usedFields []string
	computing  bool
	err        error
}

func (s *standin) fail(err error) string {
	if s.err == nil {
		s.err = err
	}
	return ""
}

func (s *standin) values() (all []string) {
	for _, d := range s.declared.Columns {
		if d.Name == s.declared.EventTime {
			all = append(all, aliased(eventTime, d.Name))
			s.addWatermark(d)
		} else {
			all = append(all, aliased(s.value(d), d.Name))
		}
	}
	if len(s.Key) == 0 && (s.usedFields != nil || s.watermark != nil) {
		s.fail(syntax.Errorf(s.declared.Line,
			"%s has no key, so its rows can have neither metadata nor a watermark in Flink", s.Table.Table))
	}
	return all
}

// addWatermark gives a time to a delete that has only its key, since Flink fails on a null one.
// It is the row that was taken back that counts.
func (s *standin) addWatermark(d syntax.Declaration) {
	s.ofRecords = true
	value := s.value(d)
	s.ofRecords = false
	if d.Type != nil {
		kind := "TIMESTAMP(3)"
		i := query.FindColumn(s.Table.Table, d.Name)
		if d.Type.Name == "TIMESTAMP_LTZ" || i < 0 || s.Columns[i].Type.Kind == change.Instant {
			kind = "TIMESTAMP_LTZ(3)"
		}
		anyTime := cast("TIMESTAMP '1970-01-02 00:00:00'", kind)
		value = fmt.Sprintf("CASE WHEN %s IN ('d', 't') THEN %s ELSE %s END", s.op, anyTime, cast(value, kind))
	}
	watermark := s.declared.Watermark.Replace(func(n *syntax.Node) string {
		if !strings.EqualFold(n.Name, d.Name) {
			s.fail(syntax.Errorf(n.Line, "the watermark can only use %s", d.Name))
		}
		return eventTime
	})
	s.watermark = []string{eventTime + " AS " + value, "WATERMARK FOR " + eventTime + " AS " + watermark}
}

func (s *standin) value(d syntax.Declaration) string {
	switch i := query.FindColumn(s.Table.Table, d.Name); {
	case d.Value != nil && s.computing:
		return s.fail(syntax.Errorf(d.Line, "a computed column cannot use %s, which is computed too", d.Name))
	case d.Value != nil:
		s.computing = true
		defer func() { s.computing = false }()
		return d.Value.Replace(func(n *syntax.Node) string {
			if used := query.FindDeclaration(s.declared, n.Name); used >= 0 {
				return "(" + s.value(s.declared.Columns[used]) + ")"
			}
			return s.fail(syntax.Errorf(n.Line, "table %s declares no column %s", s.declared.Name, n.Name))
		})
	case d.Metadata != "":
		return s.metadataValue(d, d.Metadata, query.NoMetadata(d))
	case i < 0:
		return s.metadataValue(d, strings.ToLower(d.Name), query.NoColumn(s.Table.Table, d.Name, d.Line, ""))
	case s.ofRecords:
		s.needed[i] = true
		return s.convert(d, s.columns[i].value, s.Columns[i])
	default:
		s.needed[i] = true
		return s.convert(d, quote(s.Columns[i].Name), s.Columns[i])
	}
}

// use makes a metadata field a column of the view of the rows.
func (s *standin) use(name string) string {
	if !s.ofRecords && !slices.Contains(s.usedFields, name) {
		s.usedFields = append(s.usedFields, name)
	}
	return name
}

func (s *standin) metadataValue(d syntax.Declaration, key string, unknown error) string {
	switch key {
	case "op_ts":
		op := s.use(s.op)
		millis := s.use(quote(s.field("source_ts_ms")))
		value := fmt.Sprintf("TO_TIMESTAMP_LTZ(IF(%s = 'r', 0, %s), 3)", op, millis)
		return s.convert(d, value, change.Column{Type: change.Type{Kind: change.Instant, Scale: 3}})
	case "row_kind":
		return fmt.Sprintf("CAST(IF(%s = 'u', '+U', '+I') AS STRING)", s.use(s.op))
	case "database_name", "source_db":
		return cast(quoteString(s.Database), "STRING")
	case "table_name", "source_table":
		return cast(quoteString(s.Name), "STRING")
	case "schema_name":
		return cast(quoteString(s.Schema), "STRING")
	}
	for _, f := range s.Layout.Metadata {
		if f.Role == key {
			return s.convert(d, s.use(quote(f.Name)), change.Column{Type: f.Type})
		}
	}
	return s.fail(unknown)
}

// convert follows expr.Declare: a value that the declared type would change ends the job.
func (s *standin) convert(d syntax.Declaration, value string, actual change.Column) string {
	declared, err := expr.Resolve(d.Type, d.Line)
	if err != nil {
		return s.fail(err)
	}
	e, err := expr.Scope{Zone: time.UTC}.Declare(expr.Column(0, actual), d.Name, d.Line, declared)
	if err != nil {
		return s.fail(err)
	}
	from, to := actual.Type, e.Type
	column := s.declared.Name + "." + d.Name
	unfit := failure(column+" has a value that does not fit "+typeName(declared), cast(value, "STRING"))
	switch {
	case to.Kind == change.Time && !actual.Masked:
		fits := fmt.Sprintf("%s IS NULL OR REGEXP(%[1]s, '^([01][0-9]|2[0-3]):..:..([.]0*)?$')", value)
		return checked(cast(value, "TIME"), fits, unfit)
	case plainType(from) == plainType(to):
		return value
	case from.Form == change.Set:
		return "ARRAY_JOIN(" + value + ", ',')"
	case plainType(to) == "STRING", to.Kind == change.Float32, to.Kind == change.Float64,
		to.Kind >= change.DateTime && from.Kind >= change.Date:
		return cast(value, plainType(to))
	case isWide(from):
		exact := to
		if to.Kind == change.Int {
			exact = change.Type{Kind: change.Decimal, Precision: expr.MostDigits}
		}
		return s.convert(d, exactDecimal(value, exact, column, value), change.Column{Type: exact})
	}
	converted := cast(value, plainType(to))
	if from.Kind == change.Float32 && to.Kind == change.Decimal {
		converted = cast(cast(value, "STRING"), plainType(to))
	}
	return checked(converted, fmt.Sprintf("%s IS NULL OR %s = %[1]s", value, cast(converted, plainType(from))), unfit)
}
