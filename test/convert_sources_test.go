package test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

// The catalog has today's columns, which are wider than those that the events were made with.
func TestConvertTakesNoUnitOrScaleOnTheCatalogsWord(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		d := newDatabase(t, server)
		datetime := "DATETIME"
		if server.Kind.IsPostgres() {
			datetime = "TIMESTAMP"
		}
		d.exec("CREATE TABLE t (id INT PRIMARY KEY, price DECIMAL(12,4), seen " + datetime + "(6), clock TIME(3), day DATE, n BIGINT)")
		own := strings.NewReplacer(`"db":"shop"`, `"db":"`+d.name+`"`).Replace
		row := func(row string, flags ...string) result {
			letters := filepath.Join(t.TempDir(), "dead")
			flags = append(flags, "--catalog", d.url(), "--dead-letter", letters)
			return convert(t, own(insertEvent("", row)), flags...)
		}
		const mode, trust = "--time-precision-mode", "--trust-catalog"

		row(`{"price":"BM4="}`).fails(1, "column price", "--types", trust)
		row(`{"price":"BM4="}`, trust, "seen", "--decimal-handling-mode", "precise").fails(1, "column price")
		row(`{"price":"BM4="}`, "--types", "price=decimal(10,2)").expect(`{"price":12.30}`)
		row(`{"price":"AeB4"}`, trust, "t.price").expect(`{"price":12.3000}`)
		row(`{"price":"12.30"}`).expect(`{"price":12.3000}`)

		const millis, micros = `{"seen":1704164645120}`, `{"seen":1704164645120000}`
		const moment = `{"seen":"2024-01-02T03:04:05.120000"}`
		row(millis).fails(1, "column seen", mode)
		row(micros, trust, ".*").fails(1, "column seen", mode)
		row(micros, trust, ".*", mode, "isostring").fails(1, "column seen", mode)
		row(millis, mode, "adaptive").fails(1, "column seen", "--types", trust)
		row(millis, mode, "connect").expect(moment)
		row(micros, mode, "adaptive", trust, ".*").expect(moment)
		row(`{"seen":19724}`, mode, "connect").fails(1, "may count days", trust)
		row(`{"seen":1000}`, mode, "connect", trust, "seen").expect(`{"seen":"1970-01-01T00:00:01.000000"}`)

		row(`{"clock":1500}`).fails(1, "column clock", mode)
		row(`{"clock":1500}`, mode, "connect").expect(`{"clock":"00:00:01.500"}`)
		row(`{"clock":1500000}`, mode, "adaptive_time_microseconds").expect(`{"clock":"00:00:01.500"}`)

		// These are the same in every unit and at every scale.
		row(`{"price":"AA==","seen":0,"clock":null,"day":19724,"n":5}`).
			expect(`{"price":0.0000,"seen":"1970-01-01T00:00:00.000000","clock":null,"day":"2024-01-02","n":5}`)

		if isMySQL(server.Kind) {
			d.exec("ALTER TABLE t ADD v BIGINT UNSIGNED")
			const decimal = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}`
			convert(t, own(withSchema("mysql", decimal, `"BM4="`)), "--catalog", d.url()).expect(`{"v":12.30}`)
		}
	})
	convert(t, "", "--trust-catalog", ".*").fails(2, "needs a --catalog")
}

func TestConvertNamesTablesByTheirTopics(t *testing.T) {
	t.Parallel()
	broker, folder := sharedKafka(t), t.TempDir()
	for _, table := range []string{"a", "b"} {
		produce(t, broker, "unnamed.shop."+table, `{"id":1}`+"\t"+`{"op":"c","after":{"id":1}}`)
	}
	run(t, "convert", broker.URL()+`/unnamed\..*`, "--until", "caught-up", "--to", folder).expect()
	expectDirectory(t, folder,
		`{"source_name":"unnamed","source_db":"shop","source_table":"a"}`,
		`{"source_name":"unnamed","source_db":"shop","source_table":"b"}`)
}

// Each run reads one topic, as members of a group do that have different partitions.
func TestConvertOfTopicsKeepsTwoDatabasesApart(t *testing.T) {
	t.Parallel()
	broker := sharedKafka(t)
	for _, database := range []string{"a", "b"} {
		source := `{"db":"` + database + `","schema":"public","table":"orders"}`
		produce(t, broker, "tenant."+database, `{"id":1}`+"\t"+`{"op":"c","after":{"id":1},"source":`+source+`}`)
	}
	folder := t.TempDir()
	for _, output := range [][]string{{"--to", folder}, {"--to", broker.URL(), "--name", "tenants"}} {
		read := func(topic string, flags ...string) result {
			arguments := append([]string{"convert", broker.URL() + "/" + topic, "--until", "caught-up"}, output...)
			return run(t, append(arguments, flags...)...)
		}
		read(`tenant\.a`).expect()
		read(`tenant\.b`).fails(1, "b.public.orders would be mixed with a.public.orders")
		read(`tenant\..*`, "--databases", "a").expect()
	}
	expectDirectory(t, folder, `{"source_db":"a"}`)
	messages := committed(t, broker, "tenants.")
	if len(messages) != 1 || !strings.Contains(string(messages[0].Value), `"source_db":"a"`) {
		t.Errorf("got %d messages", len(messages))
	}
}

// Two members meet a name at the same time, each with another database. Exactly one may write.
func TestMembersOfAGroupAgreeOnAName(t *testing.T) {
	t.Parallel()
	broker := sharedKafka(t)
	var members []*process
	for _, database := range []string{"a", "b"} {
		source := `{"db":"` + database + `","schema":"public","table":"orders"}`
		produce(t, broker, "racer."+database, `{"id":1}`+"\t"+`{"op":"c","after":{"id":1},"source":`+source+`}`)
		input := broker.URL() + `/racer\.` + database
		members = append(members, prepare(t, "convert", input, "--to", broker.URL(), "--name", "racing", "--until", "caught-up"))
	}
	for _, member := range members {
		member.start()
	}
	winner, loser := members[0].wait(), members[1].wait()
	if winner.status != 0 {
		winner, loser = loser, winner
	}
	winner.expect()
	loser.fails(1, "would be mixed")
	if messages := committed(t, broker, "racing."); len(messages) != 1 {
		t.Errorf("got %d messages", len(messages))
	}
}
