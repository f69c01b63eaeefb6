package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/testenv/simulator"
)

func TestConvertTakesNoTypeFromANamesake(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		shop, other := newDatabase(t, server), newDatabase(t, server)
		shop.exec("CREATE TABLE t (price DECIMAL(10,2))")
		other.exec("CREATE TABLE t (price DECIMAL(10,4))")
		const inShop, inOther = `{"price":1230.00}`, `{"price":12.3000}`
		system, foreign, schema, counterpart := "mysql", "postgresql", "", shop.name
		if server.Kind.IsPostgres() {
			system, foreign, schema, counterpart = "postgresql", "mysql", "public", "{schema}"
		}
		event := func(system, database string) string {
			source := fmt.Sprintf(`{"connector":%q,"db":%q,"schema":%q,"table":"t"}`, system, database, schema)
			return `{"op":"c","after":{"price":"AeB4"},"source":` + source + "}\n"
		}
		typed := func(events string, flags ...string) result {
			return convert(t, events, append(flags, "--catalog", shop.url(), "--trust-catalog", ".*")...)
		}

		typed(event(system, shop.name)).expect(inShop)
		typed(event(system, "")).expect(inShop)
		typed(event(foreign, shop.name)).fails(1, system, foreign, "--types")
		rule := `staging\..*=` + counterpart + ".{table}"
		typed(event(system, "staging")).fails(1, shop.name, "staging", "--catalog-tables '"+rule+"'")
		typed(event(system, "staging"), "--catalog-tables", rule).expect(inShop)

		namespace := other.name
		if server.Kind.IsPostgres() {
			typed(event(system, other.name), "--merge-databases").fails(1, shop.name, other.name+".public.t")
			shop.exec("CREATE SCHEMA sales; CREATE TABLE sales.t (price DECIMAL(10,4))")
			namespace = "sales"
		} else {
			typed(event("mariadb", shop.name)+event(system, other.name)).expect(inShop, inOther)
		}
		const unnamed = `{"op":"c","after":{"price":"AeB4"}}`
		typed(unnamed, "--source-table", "t").expect(inShop)
		typed(unnamed, "--source-table", "dump.t").expect(inShop)
		typed(unnamed, "--source-table", namespace+".t").expect(inOther)
	})
}

func TestConvertTakesNoTypeFromAnotherOracleDatabase(t *testing.T) {
	d := simulatedOracle(t, simulator.Settings{}, "u")
	d.exec("CREATE TABLE u (price NUMBER(10,2))")
	typed := func(database string, flags ...string) result {
		source := `{"connector":"oracle","db":"` + database + `","schema":"C##CDC","table":"U"}`
		event := `{"op":"c","after":{"PRICE":"BM4="},"source":` + source + "}"
		p := prepare(t, append([]string{"convert", "--catalog", d.url, "--trust-catalog", ".*"}, flags...)...)
		p.Path, p.Env, p.Stdin = os.Args[0], append(p.Env, simulatedCommand+"=1"), strings.NewReader(event)
		return p.start().wait()
	}
	typed("orcl").expect(`{"PRICE":12.30}`)
	typed("OTHER").fails(1, "ORCL", "OTHER.C##CDC.U", "--catalog-tables")
	typed("OTHER", "--catalog-tables", `OTHER\..*={schema}.{table}`).expect(`{"PRICE":12.30}`)
}

func TestConvertSaysWhyAValueIsNoDecimal(t *testing.T) {
	t.Parallel()
	for value, cause := range map[string]string{
		`1e2000000000`: "150,000 digits", `"-1.5E-99999999999"`: "150,000 digits",
		`"BM4="`: "base64", `true`: "a decimal\n",
	} {
		convert(t, insertEvent("mysql", `{"d":`+value+`}`), "--types", "d=decimal").fails(1, "column d", cause)
	}
}

func TestAMistypedDatabaseDoesNotPassATopicsEvents(t *testing.T) {
	t.Parallel()
	broker, folder := sharedKafka(t), t.TempDir()
	for id, database := range []string{"shop", "other", "shop"} {
		source := `{"db":"` + database + `","schema":"public","table":"orders"}`
		event := fmt.Sprintf(`{"op":"c","after":{"id":%d},"source":%s}`, id, source)
		produce(t, broker, "mistyped.events", `{"k":1}`+"\t"+event)
	}
	for _, output := range [][]string{{"--to", folder}, {"--to", broker.URL(), "--name", "corrected"}} {
		read := func(flags ...string) result {
			arguments := []string{"convert", broker.URL() + `/mistyped\.events`, "--until", "caught-up"}
			return run(t, slices.Concat(arguments, output, flags)...)
		}
		read().fails(1, "would be mixed")
		read("--databases", "shpo").fails(1, "--databases shpo matches no database")
		read("--databases", "shop").expect()
	}
	expectDirectory(t, folder, `{"id":0}`, `{"id":2}`)
	if messages := committed(t, broker, "corrected."); len(messages) != 2 {
		t.Errorf("got %d messages", len(messages))
	}
}
