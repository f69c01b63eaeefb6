// Package testenv starts throwaway database servers on loopback, for tests, the demo and benchmarks.
package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Kind names a server and its version.
type Kind string

// The servers that can be installed.
const (
	MySQL      Kind = "mysql"
	MySQL57    Kind = "mysql57"
	MySQL80    Kind = "mysql80"
	MySQL9     Kind = "mysql9"
	MariaDB    Kind = "mariadb"
	Postgres   Kind = "postgres"
	Postgres14 Kind = "postgres14"
)

var condaPackages = map[Kind][]string{
	MySQL:      {"mysql-server=8.4", "mysql-client=8.4"},
	MySQL57:    {"mysql=5.7"},
	MySQL80:    {"mysql-server=8.0", "mysql-client=8.0"},
	MySQL9:     {"mysql-server=9", "mysql-client=9"},
	Postgres:   {"postgresql=18"},
	Postgres14: {"postgresql=14"},
}

// Installation is a prefix under which a server's programs lie.
type Installation struct {
	Kind   Kind
	Prefix string
}

// Program returns the path of one of the installation's programs, or nothing.
func (i Installation) Program(name string) string {
	for _, folder := range []string{"bin", "sbin"} {
		if path, err := exec.LookPath(filepath.Join(i.Prefix, folder, name)); err == nil {
			return path
		}
	}
	return ""
}

func (i Installation) hasDaemon() bool { return i.Program(i.Kind.daemon()) != "" }

// Command prepares one of the installation's programs.
func (i Installation) Command(name string, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(context.Background(), i.Program(name), arguments...)
	if i.Kind == MariaDB && i.Prefix != "/usr" {
		// Unpacked Debian packages do not know where their libraries lie.
		libraries, _ := filepath.Glob(filepath.Join(i.Prefix, "lib", "*-linux-gnu"))
		command.Env = append(os.Environ(), "LD_LIBRARY_PATH="+strings.Join(libraries, ":"))
	}
	return command
}

// Installed finds a server that this machine has of its own.
func Installed(kinds ...Kind) (Installation, bool) {
	for _, kind := range kinds {
		prefixes, _ := filepath.Glob("/usr/lib/postgresql/*")
		prefixes = append(prefixes, "/usr", "/usr/local")
		if path, err := exec.LookPath(kind.daemon()); err == nil {
			prefixes = slices.Insert(prefixes, 0, filepath.Dir(filepath.Dir(path)))
		}
		for _, prefix := range prefixes {
			if found := (Installation{kind, prefix}); found.hasDaemon() {
				return found, true
			}
		}
	}
	return Installation{}, false
}

// IsPostgres tells the two families apart.
func (k Kind) IsPostgres() bool { return strings.HasPrefix(string(k), string(Postgres)) }

func (k Kind) daemon() string {
	if k.IsPostgres() {
		return "postgres"
	}
	if k == MariaDB {
		return "mariadbd"
	}
	return "mysqld"
}

// Install puts a server into the cache, unless it is there. It needs no root.
func Install(kind Kind) (Installation, error) {
	if kind == MariaDB {
		return installMariaDB()
	}
	packages := condaPackages[kind]
	if packages == nil {
		return Installation{}, fmt.Errorf("there is no server called %q", kind)
	}
	installation := Installation{kind, filepath.Join(cacheFolder(), string(kind))}
	install := func(folder string) error { return fromConda(folder, packages...) }
	return installation, Cache(string(kind), installation.hasDaemon, install)
}

func installMariaDB() (Installation, error) {
	if found, ok := Installed(MariaDB); ok {
		return found, nil
	}
	installation := Installation{MariaDB, filepath.Join(cacheFolder(), string(MariaDB), "usr")}
	install := func(folder string) error { return fromDebian(folder, "mariadb-server-core", "mariadb-client-core") }
	return installation, Cache(string(MariaDB), installation.hasDaemon, install)
}
