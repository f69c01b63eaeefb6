//go:build peers

package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// flinkOutput is a pipeline that Flink reads.
type flinkOutput struct {
	name  string
	flags []string
}

func (d *database) flinkOutputs() []flinkOutput {
	kafka := "kafka://" + sharedKafka(d.t).Address
	return []flinkOutput{
		{"flat", []string{"--name", d.name + "a", "--to", kafka, "--omit-nulls"}},
		{"debezium", []string{"--name", d.name + "b", "--to", kafka, "--format", "debezium"}},
		{"files", []string{"--to", d.t.TempDir()}},
	}
}

func (d *database) deliverTo(outputs []flinkOutput) {
	for _, o := range outputs {
		d.deliver(o.flags...)
	}
}

// generate puts today's statements for each output into a database of Flink's, named after it and the suffix.
func (d *database) generate(f *flink, outputs []flinkOutput, suffix string) {
	for _, o := range outputs {
		statements := bounded(d.schema(append(o.flags, "--for", "flink")...))
		f.run(fmt.Sprintf("CREATE DATABASE %s; USE %[1]s;", o.name+suffix) + statements)
	}
}

func onePostgres(kind testenv.Kind) bool { return kind == testenv.Postgres }

// TestFlinkWidenedColumns gives each column a value that only its wider type holds.
func TestFlinkWidenedColumns(t *testing.T) {
	widenings := []struct{ name, from, to, value, headerIn string }{
		{"more_scale", "numeric(5,2)", "numeric(6,3)", "0.125", ""},
		{"more_digits", "numeric(5,2)", "numeric(9,2)", "1000", ""},
		{"more_bits", "smallint", "int", "70000", ""},
		{"to_double", "real", "float8", "16777217", "flat debezium"},
		{"to_millis", "timestamp(0)", "timestamp(3)", "2024-01-02 03:04:05.5", ""},
		{"to_micros", "timestamp(3)", "timestamp(6)", "1970-01-02 00:00:00.000001", "debezium"},
		{"instant", "timestamptz(3)", "timestamptz(6)", "2024-01-02 03:04:05.000001Z", ""},
		{"decimals", "numeric(5,2)[]", "numeric(6,3)[]", "{1,0.125}", ""},
		{"floats", "real[]", "float8[]", "{1,0.1234567891}", "flat debezium"},
		{"instants", "timestamptz(3)[]", "timestamptz(6)[]", "{2024-01-02 03:04:05.000001Z}", ""},
	}
	eachServer(t, onePostgres, func(t *testing.T, server *testenv.Server) {
		d, f := newDatabase(t, server), startFlink(t)
		outputs := d.flinkOutputs()
		// A header shows some of them, and then fails the whole table. So each has a table of its own.
		for _, w := range widenings {
			d.exec(fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, v %s); INSERT INTO %[1]s VALUES (1, NULL)", w.name, w.from))
		}
		d.deliverTo(outputs)
		d.generate(f, outputs, "_old")
		for _, w := range widenings {
			d.exec(fmt.Sprintf("ALTER TABLE %s ALTER v TYPE %s; INSERT INTO %[1]s VALUES (2, '%[3]s')", w.name, w.to, w.value))
		}
		d.deliverTo(outputs)
		d.generate(f, outputs, "_new")
		for _, o := range outputs {
			for _, w := range widenings {
				words := "public." + w.name + ".v has a value that does not fit"
				switch {
				case w.name == "more_bits":
					words = "Overflow"
				case strings.Contains(w.headerIn, o.name):
					words = "public." + w.name + " has another type"
				}
				f.fails(fmt.Sprintf("SELECT v FROM %s_old.`%s$changes`", o.name, w.name), words)
			}
			f.expect("SELECT * FROM "+o.name+"_new.to_millis", "[[1 <nil>] [2 2024-01-02T03:04:05.5]]")
		}
	})
}

// TestFlinkFloatsFit has no float taken for a double, though Java prints some with other digits than plainrow.
// Nor is the zero before a decimal's point taken for a digit.
func TestFlinkFloatsFit(t *testing.T) {
	eachServer(t, onePostgres, func(t *testing.T, server *testenv.Server) {
		d, f, flags := newDatabase(t, server), startFlink(t), []string{"--to", t.TempDir()}
		d.exec("CREATE TABLE small (id int PRIMARY KEY, a numeric(2,2)[]); INSERT INTO small VALUES (1, '{0.12,-0.5}')")
		d.exec(fmt.Sprintf(`SELECT setseed(%f); CREATE TABLE t (id serial PRIMARY KEY, v real, a real[]);
			INSERT INTO t (v) SELECT 2 ^ n FROM generate_series(-149, 127) n;
			INSERT INTO t (v) SELECT 10 ^ n FROM generate_series(-45, 38) n;
			INSERT INTO t (v) SELECT (1 + random()) * -2 ^ (n %% 275 - 149) FROM generate_series(1, 20000) n;
			INSERT INTO t (v) VALUES (0), ('-0'), ('NaN'), ('Infinity'), ('-Infinity');
			UPDATE t SET a = ARRAY[v, v]`, random(3).Float64()))
		d.deliver(flags...)
		f.run(bounded(d.schema(append(flags, "--for", "flink")...)))
		f.expect("SELECT COUNT(v), COUNT(a) FROM `t$changes`", "[[20366 20366]]")
		f.expect("SELECT a FROM small", "[[[0.12 -0.50]]]")
	})
}

// TestFlinkRenamedColumns also has the columns that are absent for a good reason.
func TestFlinkRenamedColumns(t *testing.T) {
	eachServer(t, onePostgres, func(t *testing.T, server *testenv.Server) {
		d, f := newDatabase(t, server), startFlink(t)
		outputs := d.flinkOutputs()
		d.exec(`CREATE TABLE t (id int PRIMARY KEY, v text, doc jsonb);
			INSERT INTO t VALUES (1, 'a', '{"w": 1}'), (2, NULL, NULL), (3, 'c', NULL)`)
		d.deliverTo(outputs)
		d.generate(f, outputs, "_first")
		// The delete has all but its key in missing_columns.
		d.exec("ALTER TABLE t ADD added int; INSERT INTO t VALUES (4, NULL, NULL, 7); DELETE FROM t WHERE id = 3")
		d.deliverTo(outputs)
		d.generate(f, outputs, "_second")
		for _, o := range outputs {
			f.expect("SELECT id, v FROM "+o.name+"_first.t", "[[1 a] [2 <nil>] [4 <nil>]]")
			f.expect("SELECT id, added FROM "+o.name+"_second.t", "[[1 <nil>] [2 <nil>] [4 7]]")
		}
		d.exec(`ALTER TABLE t RENAME v TO w; INSERT INTO t VALUES (5, 'e', '{"v": 1}', 8)`)
		d.deliverTo(outputs)
		d.generate(f, outputs, "_third")
		for _, o := range outputs {
			f.fails("SELECT id, v FROM "+o.name+"_second.t", "may have been renamed")
			f.fails("SELECT id, w FROM "+o.name+"_third.t", "may have been renamed")
		}
	})
}
