package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// TestRunsOfFlags breaks neighbouring TINYINT columns, which are read and written together, in every way.
func TestRunsOfFlags(t *testing.T) {
	t.Parallel()
	type kind struct {
		name, declaration string
		// spelled maps a literal to its JSON.
		spelled map[string]string
	}
	flags := map[string]string{"0": "false", "1": "true", "2": "null", "-128": "null"}
	flag := kind{"is_", "TINYINT", flags}
	kinds := []kind{
		flag, flag, flag, flag, {"is_named_at_such_length_", "TINYINT", flags},
		{"code_", "TINYINT", map[string]string{"0": "0", "1": "1", "2": "2", "-128": "-128"}},
		{"size_", "TINYINT UNSIGNED", map[string]string{"0": "0", "1": "1", "255": "255"}},
		{"text_", "VARCHAR(9)", map[string]string{"0": `"0"`, "1": `"1"`, "255": `"255"`}},
	}
	eachServer(t, isMySQL, func(t *testing.T, server *testenv.Server) {
		const rows, columns = 200, 70
		d, rng := newDatabase(t, server), random(0)
		var chosen []kind
		create := "CREATE TABLE t (id INT PRIMARY KEY"
		for n := range columns {
			k := pick(rng, kinds...)
			k.name += fmt.Sprint(n)
			chosen, create = append(chosen, k), create+", "+k.name+" "+k.declaration
		}
		d.exec(create + ")")
		d.catchUp("--boolean", "is_.*").expect()

		var statements, want []string
		for id := range rows {
			image := pick(rng, "FULL", "MINIMAL")
			set, fields := []string{fmt.Sprint("id = ", id)}, []string{fmt.Sprint(`"id":`, id)}
			var raw, missing []string
			for _, k := range chosen {
				literal := pick(rng, "0", "1", "0", "1", "0", "1", "0", "1", "2", "-128", "255", "NULL")
				spelled, fits := k.spelled[literal]
				switch {
				case fits && spelled == "null":
					raw = append(raw, fmt.Sprintf("%q:%q", k.name, literal))
				case fits:
				case literal != "NULL" && image == "MINIMAL":
					missing, fields = append(missing, `"`+k.name+`"`), append(fields, fmt.Sprintf(`%q:"<absent>"`, k.name))
					continue
				default:
					literal, spelled = "NULL", "null"
				}
				set, fields = append(set, k.name+" = "+literal), append(fields, fmt.Sprintf("%q:%s", k.name, spelled))
			}
			notes := strings.NewReplacer("{}", `"<absent>"`, "[]", `"<absent>"`).Replace(
				`"raw_values":{` + strings.Join(raw, ",") + `},"missing_columns":[` + strings.Join(missing, ",") + "]")
			statements = append(statements, "SET binlog_row_image = "+image, "INSERT INTO t SET "+strings.Join(set, ", "))
			want = append(want, "{"+strings.Join(slices.Concat(fields, []string{notes}), ",")+"}")
		}
		d.exec(strings.Join(statements, ";"))
		d.catchUp("--boolean", "is_.*").expect(want...)
	})
}
