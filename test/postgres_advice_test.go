package test

import (
	"io"
	"net"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/plainrow/plainrow/internal/testenv"
)

// TestAdviceFitsManagedServices stands in for a service with the setting by which it is known.
func TestAdviceFitsManagedServices(t *testing.T) {
	t.Parallel()
	eachKind(t, isPostgres, func(t *testing.T, kind testenv.Kind) {
		server := ownServer(t, kind, "--wal_level=replica")
		must(t, server.Exec("", "ALTER ROLE cdc NOREPLICATION"))
		for setting, advice := range map[string][]string{
			"rds.logical_replication":   {"rds.logical_replication = 1", `GRANT rds_replication TO "cdc"`},
			"cloudsql.logical_decoding": {"cloudsql.logical_decoding = on", "cloudsqlsuperuser"},
		} {
			d := oneRow(t, server)
			must(t, server.Exec("", "ALTER DATABASE "+d.name+" SET "+setting+" = off"))
			r := run(t, "check", d.url())
			said := strings.Join(strings.Fields(r.stdout), " ")
			fits := strings.Contains(said, advice[0]) && strings.Contains(said, advice[1])
			if !fits || strings.Contains(said, "ALTER SYSTEM") {
				t.Errorf("with %s, check said:\n%s%s", setting, r.stdout, r.stderr)
			}
		}
	})
}

// pooler treats one startup parameter as PgBouncer treats those that it does not track: it refuses or drops it.
func pooler(t *testing.T, target, parameter string, refuses bool) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close()) })
	// A failure here shows in what plainrow says.
	serve := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		backend := pgproto3.NewBackend(client, client)
		message, _ := backend.ReceiveStartupMessage()
		startup, ok := message.(*pgproto3.StartupMessage)
		if !ok || refuses {
			refusal := "unsupported startup parameter: " + parameter
			backend.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "08P01", Message: refusal})
			_ = backend.Flush()
			return
		}
		server, err := new(net.Dialer).DialContext(t.Context(), "tcp", target)
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		delete(startup.Parameters, parameter)
		changed, _ := startup.Encode(nil)
		_, _ = server.Write(changed)
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go serve(client)
		}
	}()
	return listener.Addr().String()
}

func TestPoolerIsNamed(t *testing.T) {
	t.Parallel()
	eachServer(t, isPostgres, func(t *testing.T, server *testenv.Server) {
		d := oneRow(t, server)
		d.exec("ALTER DATABASE " + d.name + " SET bytea_output = 'escape'")
		for _, refuses := range []bool{true, false} {
			url := strings.Replace(d.url(), server.Address, pooler(t, server.Address, "bytea_output", refuses), 1)
			run(t, "run", url+"?sslmode=disable", "--until", "caught-up").fails(1, "bytea_output", "PgBouncer")
		}
	})
}
