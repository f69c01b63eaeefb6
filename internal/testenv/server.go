package testenv

import (
	"context"
	"database/sql"
	"errors"
	"net"
	"os"
	"os/exec"
)

// The account with which plainrow reads. It has the documented privileges and no others.
const (
	User     = "cdc"
	Password = "s3cret-pw"
)

// family is what MySQL and PostgreSQL do differently.
type family interface {
	create() error
	daemon() *exec.Cmd
	crashSignal() os.Signal
	// Open returns connections to a database as its owner, or with no database as the administrator.
	Open(database string) (*sql.DB, error)
	// CreateDatabase makes a database that holds any text.
	CreateDatabase(name string) error
	// URL is the source that plainrow reads.
	URL(database string) string
	// Position returns the end of the log.
	Position() (string, error)
}

// Server is a running server with its own data.
type Server struct {
	Installation
	family
	Address string
	Folder  string
	// Admin is a pool of connections with all privileges.
	Admin *sql.DB

	options []string
	running *Daemon
}

// Start makes a new server, with the given options added to its command line.
func (i Installation) Start(options ...string) (*Server, error) {
	s, err := i.newServer(options)
	if err != nil {
		return nil, err
	}
	if err := s.create(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// newServer has an address and an empty folder.
func (i Installation) newServer(options []string) (s *Server, err error) {
	s = &Server{Installation: i, options: options}
	s.family = mysqlFamily{s}
	if i.Kind.IsPostgres() {
		s.family = postgresFamily{s}
	}
	if s.Address, err = FreeAddress(); err != nil {
		return nil, err
	}
	if s.Folder, err = os.MkdirTemp("", "plainrow-"); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) port() string {
	_, port, _ := net.SplitHostPort(s.Address)
	return port
}

// Restart starts the server again after Kill.
func (s *Server) Restart() (err error) {
	answers := func() bool { return s.Admin.PingContext(context.Background()) == nil }
	s.running, err = StartDaemon(s.daemon(), s.Folder, answers)
	return err
}

// Kill ends the server as a crash would.
func (s *Server) Kill() { s.running.End(s.crashSignal()) }

// Close ends the server and removes its data.
func (s *Server) Close() (err error) {
	if s.Admin != nil {
		err = s.Admin.Close()
	}
	s.Kill()
	return errors.Join(err, os.RemoveAll(s.Folder))
}

// Exec runs statements on a connection of their own.
func (s *Server) Exec(database, statements string) error {
	db, err := s.Open(database)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(context.Background(), statements)
	return errors.Join(err, db.Close())
}

// Rows returns a query's result as text, with nil for NULL.
func Rows(db *sql.DB, query string) (all [][]*string, err error) {
	rows, err := db.QueryContext(context.Background(), query)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	for rows.Next() {
		row := make([]*string, len(columns))
		targets := make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}
