package test

import (
	"log/slog"
	"strconv"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/pipeline/state"
	"github.com/plainrow/plainrow/internal/sink"
	clickhousetables "github.com/plainrow/plainrow/internal/sink/table/clickhouse"
	tabledb "github.com/plainrow/plainrow/internal/sink/table/database"
	mysqltables "github.com/plainrow/plainrow/internal/sink/table/mysql"
	postgrestables "github.com/plainrow/plainrow/internal/sink/table/postgres"
	"github.com/plainrow/plainrow/internal/testenv"
	"github.com/plainrow/plainrow/internal/testenv/contract"
)

func parseDestination(t *testing.T, destination tableDestination) sink.Destination {
	parsers := map[string]tabledb.ParseURL{
		"mysql": mysqltables.ParseURL, "postgres": postgrestables.ParseURL, "clickhouse": clickhousetables.ParseURL,
	}
	parse := tabledb.Parser(parsers[destination.family()], destination.family())
	parsed, err := parse(destination.address(), sink.Options{Timeout: time.Minute})
	must(t, err)
	return parsed
}

// eachContractDestination gives ways to make an empty destination: one for each chosen server, and ClickHouse.
func eachContractDestination(t *testing.T, test func(*testing.T, func(*testing.T) tableDestination)) {
	eachServer(t, anyKind, func(t *testing.T, server *testenv.Server) {
		test(t, func(t *testing.T) tableDestination {
			return databaseCopy{newTarget(t, server), contract.Table.Database}
		})
	})
	t.Run("clickhouse", func(t *testing.T) {
		server := servers.ClickHouse(t)
		test(t, func(t *testing.T) tableDestination { return clickHouseCopy{target: server.NewDatabase(t)} })
	})
}

func TestTablesKeepTheHomesContract(t *testing.T) {
	t.Parallel()
	eachContractDestination(t, func(t *testing.T, newDestination func(*testing.T) tableDestination) {
		contract.Home(t, func(t *testing.T) contract.Place {
			holder := parseDestination(t, newDestination(t)).(sink.StateHolder)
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
	eachContractDestination(t, func(t *testing.T, newDestination func(*testing.T) tableDestination) {
		newOutput := func(t *testing.T) contract.Output {
			destination := newDestination(t)
			visible := func() (ids []int) {
				for _, line := range destination.lines("SELECT id FROM " + contract.Table.Name + " ORDER BY id") {
					id, err := strconv.Atoi(line)
					must(t, err)
					ids = append(ids, id)
				}
				return ids
			}
			return contract.Output{Destination: parseDestination(t, destination), Visible: visible}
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
