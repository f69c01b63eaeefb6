package test

import (
	"log/slog"
	"strconv"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	tabledb "github.com/plainrow/plainrow/internal/sink/table/database"
	mysqltables "github.com/plainrow/plainrow/internal/sink/table/mysql"
	postgrestables "github.com/plainrow/plainrow/internal/sink/table/postgres"
	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/testenv/contract"
)

func parseDestination(target *database) sink.Destination {
	parse := tabledb.Parser(mysqltables.ParseURL, "mysql")
	if target.server.Kind.IsPostgres() {
		parse = tabledb.Parser(postgrestables.ParseURL, "postgres")
	}
	destination, err := parse(target.url(), sink.Options{Timeout: time.Minute})
	must(target.t, err)
	return destination
}

func TestTablesKeepTheHomesContract(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		contract.Home(t, func(t *testing.T) contract.Place {
			holder := parseDestination(newTarget(t, server)).(sink.StateHolder)
			return func() state.Home {
				session := &sink.Session{Log: slog.New(slog.DiscardHandler)}
				t.Cleanup(session.Close)
				home, err := holder.Home(t.Context(), session)
				must(t, err)
				return home
			}
		})
	})
}

func TestTablesKeepTheWritersContract(t *testing.T) {
	t.Parallel()
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		newOutput := func(t *testing.T) contract.Output {
			m := databaseCopy{newTarget(t, server), contract.Table.Database}
			visible := func() (ids []int) {
				for _, line := range m.lines("SELECT id FROM " + contract.Table.Name + " ORDER BY id") {
					id, err := strconv.Atoi(line)
					must(t, err)
					ids = append(ids, id)
				}
				return ids
			}
			return contract.Output{Destination: parseDestination(m.target), Visible: visible}
		}
		t.Run("with the state", func(t *testing.T) { contract.Writer(t, newOutput) })
		t.Run("without it", func(t *testing.T) {
			contract.Writer(t, func(t *testing.T) contract.Output {
				output := newOutput(t)
				output.Destination = struct{ sink.Destination }{output.Destination}
				return output
			})
		})
	})
}
