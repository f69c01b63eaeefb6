package testenv

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

type postgresFamily struct{ *Server }

func (s postgresFamily) daemon() *exec.Cmd {
	options := []string{
		"-D", filepath.Join(s.Folder, "data"), "--listen_addresses=127.0.0.1", "-p", s.port(), "-k", s.Folder,
		"--wal_level=logical", "--max_replication_slots=100", "--max_prepared_transactions=10", "--fsync=off",
		// The zone is not UTC, so that a value which is shifted by mistake shows.
		"--timezone=Asia/Shanghai",
	}
	command := s.Command("postgres", append(options, s.options...)...)
	command.Env = append(os.Environ(), "LOCPATH="+s.Folder)
	return asOrdinaryUser(command, s.Folder)
}

// crashSignal ends all of the server's processes with no checkpoint.
func (postgresFamily) crashSignal() os.Signal { return syscall.SIGQUIT }

func (s postgresFamily) create() (err error) {
	initialize := s.Command("initdb", "-D", filepath.Join(s.Folder, "data"), "-U", "postgres",
		"--auth-local=trust", "--auth-host=scram-sha-256", "-E", "UTF8", "--locale=C", "-N")
	if err := run(asOrdinaryUser(initialize, s.Folder)); err != nil {
		return err
	}
	if s.Admin, err = s.Open(""); err != nil {
		return err
	}
	if err := s.Restart(); err != nil {
		return err
	}
	return s.Exec("", fmt.Sprintf("CREATE ROLE %s LOGIN REPLICATION PASSWORD '%s'", User, Password))
}

func (s postgresFamily) Open(database string) (*sql.DB, error) {
	if database == "" {
		return s.OpenAs("postgres", "postgres")
	}
	return s.OpenAs(User, database)
}

// OpenAs returns connections to PostgreSQL as any role.
func (s *Server) OpenAs(role, database string) (*sql.DB, error) {
	const settings = "client_encoding=UTF8 default_query_exec_mode=simple_protocol"
	login := fmt.Sprintf("host=%s port=%s user=%s dbname=%s", s.Folder, s.port(), role, database)
	config, err := pgx.ParseConfig(login + " " + settings)
	if err != nil {
		return nil, err
	}
	return stdlib.OpenDB(*config), nil
}

func (s postgresFamily) CreateDatabase(name string) error {
	return s.Exec("", "CREATE DATABASE "+name+" OWNER "+User)
}

func (s postgresFamily) URL(database string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/%s", User, Password, s.Address, database)
}

func (s postgresFamily) Position() (string, error) {
	rows, err := Rows(s.Admin, "SELECT pg_current_wal_lsn()::text")
	if err != nil {
		return "", err
	}
	return *rows[0][0], nil
}

// Shutdown ends PostgreSQL cleanly. It waits for the readers of the log, as the server does.
func (s *Server) Shutdown() { s.running.End(os.Interrupt) }

// Copy starts another PostgreSQL on a copy of the disk, slots included, of one that has been ended.
func (s *Server) Copy() (*Server, error) { return s.startCopy(false, s.options) }

// Standby is Copy for a server that follows s once that is restarted.
func (s *Server) Standby(options ...string) (*Server, error) {
	follow := []string{
		fmt.Sprintf("--primary_conninfo=host=%s port=%s user=postgres dbname=postgres", s.Folder, s.port()),
		"--wal_retrieve_retry_interval=50ms",
	}
	return s.startCopy(true, slices.Concat(s.options, options, follow))
}

func (s *Server) startCopy(standby bool, options []string) (*Server, error) {
	copied, err := s.newServer(options)
	if err != nil {
		return nil, err
	}
	if err := copied.createFrom(s, standby); err != nil {
		return nil, errors.Join(err, copied.Close())
	}
	return copied, nil
}

func (s *Server) createFrom(original *Server, standby bool) (err error) {
	data := filepath.Join(s.Folder, "data")
	command := exec.CommandContext(context.Background(), "cp", "-a", filepath.Join(original.Folder, "data"), data)
	if err := run(asOrdinaryUser(command, s.Folder)); err != nil {
		return err
	}
	if standby {
		if err := os.WriteFile(filepath.Join(data, "standby.signal"), nil, 0o666); err != nil {
			return err
		}
	}
	if s.Admin, err = s.Open(""); err != nil {
		return err
	}
	return s.Restart()
}

// AddLocale compiles a locale, such as ja_JP, for PostgreSQL to use as ja_JP.UTF-8.
func (s *Server) AddLocale(name string) error {
	sources, err := debianPath("locales", "usr/share/i18n", "locales")
	if err != nil {
		return err
	}
	compiled := filepath.Join(s.Folder, name+".UTF-8")
	return runProgram("env", "I18NPATH="+sources, "localedef", "-i", name, "-f", "UTF-8", compiled)
}
