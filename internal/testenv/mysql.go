package testenv

import (
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
)

func (s mysqlFamily) baseOptions() []string {
	// A server that starts removes the work files in its temporary folder, those of other servers too.
	options := []string{
		"--no-defaults", "--basedir=" + s.Prefix, "--datadir=" + filepath.Join(s.Folder, "data"), "--tmpdir=" + s.Folder,
	}
	if os.Geteuid() == 0 {
		options = append(options, "--user=root")
	}
	return options
}

type mysqlFamily struct{ *Server }

func (s mysqlFamily) daemon() *exec.Cmd {
	_, port, _ := net.SplitHostPort(s.Address)
	// The zone is not UTC, so that a value which is shifted by mistake shows.
	return s.Command(s.Kind.daemon(), slices.Concat(s.baseOptions(), []string{
		"--port=" + port, "--bind-address=127.0.0.1", "--socket=" + filepath.Join(s.Folder, "sock"), "--loose-mysqlx=OFF",
		"--server-id=1", "--log-bin=binlog", "--relay-log=relay", "--binlog-format=ROW", "--default-time-zone=+08:00", "--max-allowed-packet=1G",
	}, s.options)...)
}

func (mysqlFamily) crashSignal() os.Signal { return os.Kill }

func (s mysqlFamily) create() (err error) {
	initialize := s.Command("mysqld", append(s.baseOptions(), "--initialize-insecure")...)
	if s.Kind == MariaDB {
		initialize = s.Command("mariadb-install-db", append(s.baseOptions(), "--auth-root-authentication-method=normal", "--skip-test-db", "--force")...)
	}
	if err := run(initialize); err != nil {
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
	config.User, config.Net, config.Addr, config.DBName = "root", "unix", filepath.Join(s.Folder, "sock"), database
	config.MultiStatements, config.MaxAllowedPacket, config.Logger = true, 1<<30, &mysql.NopLogger{}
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
	_, port, _ := net.SplitHostPort(primary.Address)
	statement := "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %s, SOURCE_USER = '%s', SOURCE_PASSWORD = '%s', " +
		"SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1, SOURCE_CONNECT_RETRY = 1, SOURCE_RETRY_COUNT = 1000; START REPLICA"
	old := "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = %s, MASTER_USER = '%s', MASTER_PASSWORD = '%s', MASTER_CONNECT_RETRY = 1, "
	switch s.Kind {
	case MariaDB:
		statement = "SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos; " + old + "MASTER_USE_GTID = slave_pos; START SLAVE"
	case MySQL57:
		statement = old + "MASTER_AUTO_POSITION = 1; START SLAVE"
	default:
	}
	return s.Exec("", fmt.Sprintf(statement, port, User, Password))
}

// Promote waits until s has all of primary's transactions, and ends its replication.
func (s *Server) Promote(primary *Server) error {
	position, wait, stop := "@@GLOBAL.gtid_executed", "WAIT_FOR_EXECUTED_GTID_SET", "STOP REPLICA; RESET REPLICA ALL"
	if s.Kind == MariaDB {
		position, wait = "@@gtid_binlog_pos", "MASTER_GTID_WAIT"
	}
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
	const name = "mariadb-plugins"
	plugins := filepath.Join(cacheFolder(), name, "usr", "lib", "mysql", "plugin")
	install := func(into string) error { return fromDebian(into, "mariadb-server") }
	if err := Cache(name, exists(plugins), install); err != nil {
		return nil, err
	}
	keys := filepath.Join(folder, "keys")
	return []string{
		"--plugin-dir=" + plugins, "--plugin-load-add=file_key_management",
		"--file-key-management-filename=" + keys, "--encrypt-binlog=ON",
	}, os.WriteFile(keys, []byte("1;"+strings.Repeat("ab", 32)+"\n"), 0o600)
}
