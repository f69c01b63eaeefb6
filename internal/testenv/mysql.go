package testenv

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

type mysqlFamily struct{ *Server }

func (s mysqlFamily) baseOptions() []string {
	options := []string{
		"--no-defaults",
		"--basedir=" + s.Prefix,
		"--datadir=" + filepath.Join(s.Folder, "data"),
		// A server that starts removes the work files in its temporary folder, those of other servers too.
		"--tmpdir=" + s.Folder,
	}
	if os.Geteuid() == 0 {
		options = append(options, "--user=root")
	}
	return options
}

func (s mysqlFamily) daemon() *exec.Cmd {
	options := []string{
		"--bind-address=127.0.0.1", "--port=" + s.port(), "--socket=" + s.socket(), "--loose-mysqlx=OFF",
		"--server-id=1", "--log-bin=binlog", "--relay-log=relay", "--binlog-format=ROW", "--max-allowed-packet=1G",
		// The zone is not UTC, so that a value which is shifted by mistake shows.
		"--default-time-zone=+08:00",
	}
	return s.Command(s.Kind.daemon(), slices.Concat(s.baseOptions(), options, s.options)...)
}

func (s mysqlFamily) socket() string { return filepath.Join(s.Folder, "sock") }

func (mysqlFamily) crashSignal() os.Signal { return os.Kill }

func (s mysqlFamily) initializer() *exec.Cmd {
	if s.Kind == MariaDB {
		options := append(s.baseOptions(), "--auth-root-authentication-method=normal", "--skip-test-db", "--force")
		return s.Command("mariadb-install-db", options...)
	}
	return s.Command("mysqld", append(s.baseOptions(), "--initialize-insecure")...)
}

func (s mysqlFamily) create() (err error) {
	if err := run(s.initializer()); err != nil {
		return err
	}
	if s.Admin, err = s.Open(""); err != nil {
		return err
	}
	if err := s.Restart(); err != nil {
		return err
	}
	return s.Exec("", fmt.Sprintf("SET sql_log_bin = 0; CREATE USER %[1]s@'%%' IDENTIFIED BY '%[2]s';"+
		"GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO %[1]s@'%%'", User, Password))
}

func (s mysqlFamily) Open(database string) (*sql.DB, error) {
	config := mysql.NewConfig()
	config.Net, config.Addr = "unix", s.socket()
	config.User = "root"
	config.DBName = database
	config.MultiStatements = true
	config.MaxAllowedPacket = 1 << 30
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func (s mysqlFamily) CreateDatabase(name string) error {
	return s.Exec("", "CREATE DATABASE "+name+" CHARACTER SET utf8mb4")
}

func (s mysqlFamily) URL(database string) string {
	return fmt.Sprintf("mysql://%s:%s@%s/%s", User, Password, s.Address, database)
}

func (s mysqlFamily) Position() (string, error) {
	rows, err := Rows(s.Admin, "SHOW BINARY LOGS")
	if err != nil {
		return "", err
	}
	last := rows[len(rows)-1]
	return *last[0] + ":" + *last[1], nil
}

// Follow makes s a replica of primary, by GTID.
func (s *Server) Follow(primary *Server) error {
	const (
		current = `CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %s,
			SOURCE_USER = '%s', SOURCE_PASSWORD = '%s', GET_SOURCE_PUBLIC_KEY = 1,
			SOURCE_CONNECT_RETRY = 1, SOURCE_RETRY_COUNT = 1000, SOURCE_AUTO_POSITION = 1; START REPLICA`
		old = `CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %s,
			MASTER_USER = '%s', MASTER_PASSWORD = '%s', MASTER_CONNECT_RETRY = 1, `
	)
	var statements string
	switch s.Kind {
	case MariaDB:
		statements = "SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos;" + old + "MASTER_USE_GTID = slave_pos; START SLAVE"
	case MySQL57:
		statements = old + "MASTER_AUTO_POSITION = 1; START SLAVE"
	default:
		statements = current
	}
	return s.Exec("", fmt.Sprintf(statements, primary.port(), User, Password))
}

// Promote waits until s has all of primary's transactions, and ends its replication.
func (s *Server) Promote(primary *Server) error {
	position, wait := "@@GLOBAL.gtid_executed", "WAIT_FOR_EXECUTED_GTID_SET"
	if s.Kind == MariaDB {
		position, wait = "@@gtid_binlog_pos", "MASTER_GTID_WAIT"
	}
	stop := "STOP REPLICA; RESET REPLICA ALL"
	if s.Kind == MariaDB || s.Kind == MySQL57 {
		stop = "STOP SLAVE; RESET SLAVE ALL"
	}
	reached, err := Rows(primary.Admin, "SELECT "+position)
	if err != nil {
		return err
	}
	waited, err := Rows(s.Admin, fmt.Sprintf("SELECT %s('%s', 120)", wait, *reached[0][0]))
	if err != nil {
		return err
	}
	if *waited[0][0] != "0" {
		return fmt.Errorf("the replica did not reach %s", *reached[0][0])
	}
	return s.Exec("", stop)
}

// ReplicationOptions are the options of one member of a pair that can fail over.
func (k Kind) ReplicationOptions(serverID int) []string {
	if k.IsPostgres() {
		return nil
	}
	options := []string{fmt.Sprint("--server-id=", serverID), "--log-slave-updates", "--sync-binlog=1"}
	if k == MariaDB {
		return options
	}
	return append(options, "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
}

// EncryptionOptions are the options of a MariaDB that encrypts its log. The key is kept in folder.
func EncryptionOptions(folder string) ([]string, error) {
	plugins, err := debianPath("mariadb-plugins", "usr/lib/mysql/plugin", "mariadb-server")
	if err != nil {
		return nil, err
	}
	keys := filepath.Join(folder, "keys")
	if err := os.WriteFile(keys, []byte("1;"+strings.Repeat("ab", 32)+"\n"), 0o600); err != nil {
		return nil, err
	}
	return []string{
		"--plugin-dir=" + plugins, "--plugin-load-add=file_key_management",
		"--file-key-management-filename=" + keys, "--encrypt-binlog=ON",
	}, nil
}
