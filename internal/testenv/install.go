// Package testenv starts throwaway database servers on loopback, for tests, the demo and benchmarks.
package testenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
)

// Kind names a server and its version.
type Kind string

// The servers that can be installed.
const (
	MySQL   Kind = "mysql"
	MySQL57 Kind = "mysql57"
	MySQL80 Kind = "mysql80"
	MySQL9  Kind = "mysql9"
	MariaDB Kind = "mariadb"
)

var condaPackages = map[Kind][]string{
	MySQL:   {"mysql-server=8.4", "mysql-client=8.4"},
	MySQL57: {"mysql=5.7"},
	MySQL80: {"mysql-server=8.0", "mysql-client=8.0"},
	MySQL9:  {"mysql-server=9", "mysql-client=9"},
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

// Command prepares one of the installation's programs.
func (i Installation) Command(name string, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(context.Background(), i.Program(name), arguments...)
	if i.Kind == MariaDB && i.Prefix != "/usr" {
		// Unpacked Debian packages do not know where their libraries lie.
		libraries, _ := filepath.Glob(filepath.Join(i.Prefix, "lib", "*-linux-gnu"))
		command.Env = append(os.Environ(), "LD_LIBRARY_PATH="+cmp.Or(libraries...))
	}
	return command
}

// Installed finds a server that this machine has of its own.
func Installed(kinds ...Kind) (Installation, bool) {
	for _, kind := range kinds {
		prefixes := []string{"/usr", "/usr/local"}
		if path, err := exec.LookPath(kind.daemon()); err == nil {
			prefixes = slices.Insert(prefixes, 0, filepath.Dir(filepath.Dir(path)))
		}
		for _, prefix := range prefixes {
			if found := (Installation{kind, prefix}); found.Program(kind.daemon()) != "" {
				return found, true
			}
		}
	}
	return Installation{}, false
}

func (k Kind) daemon() string {
	if k == MariaDB {
		return "mariadbd"
	}
	return "mysqld"
}

// Install puts a server into the cache, unless it is there. It needs no root.
func Install(kind Kind) (Installation, error) {
	if kind == MariaDB {
		if found, ok := Installed(MariaDB); ok {
			return found, nil
		}
	} else if condaPackages[kind] == nil {
		return Installation{}, fmt.Errorf("there is no server called %q", kind)
	}
	cache := os.Getenv("PLAINROW_SERVERS")
	if cache == "" {
		home, err := os.UserCacheDir()
		if err != nil {
			home = os.TempDir()
		}
		cache = filepath.Join(home, "plainrow", "servers")
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return Installation{}, err
	}
	folder := filepath.Join(cache, string(kind))
	lock := flock.New(folder + ".lock")
	if err := lock.Lock(); err != nil {
		return Installation{}, err
	}
	installation, err := installInto(kind, folder)
	return installation, errors.Join(err, lock.Unlock())
}

func installInto(kind Kind, folder string) (Installation, error) {
	installation, install := Installation{kind, folder}, fromConda
	if kind == MariaDB {
		installation.Prefix, install = filepath.Join(folder, "usr"), fromDebian
	}
	if installation.Program(kind.daemon()) != "" {
		return installation, nil
	}
	fmt.Fprintf(os.Stderr, "Installing %s into %s\n", kind, folder)
	if err := install(kind, folder); err != nil {
		return installation, errors.Join(fmt.Errorf("cannot install %s: %w", kind, err), os.RemoveAll(folder))
	}
	return installation, nil
}

func run(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(command.Path), err, output)
	}
	return nil
}

func runProgram(name string, arguments ...string) error {
	return run(exec.CommandContext(context.Background(), name, arguments...))
}

func fromConda(kind Kind, folder string) error {
	if _, err := exec.LookPath("micromamba"); err != nil {
		return errors.New("install micromamba, which fetches it from conda-forge")
	}
	return runProgram("micromamba", append([]string{"create", "-qy", "-p", folder, "-c", "conda-forge"}, condaPackages[kind]...)...)
}

// fromDebian unpacks the packages that the machine lacks, and leaves the machine as it is.
func fromDebian(_ Kind, folder string) error {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return errors.New("install your system's MariaDB server package")
	}
	apt := filepath.Join(folder, "apt")
	for _, path := range []string{"lists/partial", "archives/partial"} {
		if err := os.MkdirAll(filepath.Join(apt, path), 0o755); err != nil {
			return err
		}
	}
	options := []string{"-qq", "-oDebug::NoLocking=1", "-oDir::State::Lists=" + apt + "/lists", "-oDir::Cache=" + apt}
	for _, action := range [][]string{
		{"update"},
		{"install", "-y", "--download-only", "--reinstall", "--no-install-recommends", "mariadb-server-core", "mariadb-client-core"},
	} {
		if err := runProgram("apt-get", slices.Concat(options, action)...); err != nil {
			return err
		}
	}
	packages, _ := filepath.Glob(filepath.Join(apt, "archives", "*.deb"))
	for _, name := range packages {
		if err := runProgram("dpkg-deb", "-x", name, folder); err != nil {
			return err
		}
	}
	return os.RemoveAll(apt)
}
