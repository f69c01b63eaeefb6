package testenv

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// CondaProgram returns the path of a program from some packages of conda-forge.
func CondaProgram(program string, packages ...string) (string, error) {
	name := fmt.Sprintf("%s-%.4x", program, sha256.Sum256([]byte(strings.Join(packages, " "))))
	path := filepath.Join(cacheFolder(), name, "bin", program)
	return path, Cache(name, exists(path), func(folder string) error { return fromConda(folder, packages...) })
}

func fromConda(folder string, packages ...string) error {
	if _, err := exec.LookPath("micromamba"); err != nil {
		return errors.New("install micromamba, which fetches it from conda-forge")
	}
	create := []string{"create", "-qy", "-p", folder, "-c", "conda-forge"}
	return runProgram("micromamba", append(create, packages...)...)
}

// debianPath returns a path, such as usr/bin/promtool, in some packages of Debian that are cached under a name.
func debianPath(name, path string, packages ...string) (string, error) {
	path = filepath.Join(cacheFolder(), name, path)
	return path, Cache(name, exists(path), func(folder string) error { return fromDebian(folder, packages...) })
}

// fromDebian unpacks the packages that the machine lacks, and leaves the machine as it is.
func fromDebian(folder string, wanted ...string) error {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return fmt.Errorf("install what Debian calls %s", strings.Join(wanted, " and "))
	}
	apt := filepath.Join(folder, "apt")
	for _, path := range []string{"lists/partial", "archives/partial"} {
		if err := os.MkdirAll(filepath.Join(apt, path), 0o755); err != nil {
			return err
		}
	}
	options := []string{"-qq", "-oDebug::NoLocking=1", "-oDir::State::Lists=" + apt + "/lists", "-oDir::Cache=" + apt}
	if err := runProgram("apt-get", append(options, "update")...); err != nil {
		return err
	}
	download := []string{"install", "-y", "--download-only", "--reinstall", "--no-install-recommends"}
	if err := runProgram("apt-get", slices.Concat(options, download, wanted)...); err != nil {
		return err
	}
	packages, _ := filepath.Glob(filepath.Join(apt, "archives", "*.deb"))
	for _, name := range packages {
		if err := runProgram("dpkg-deb", "-x", name, folder); err != nil {
			return err
		}
	}
	return os.RemoveAll(apt)
}
