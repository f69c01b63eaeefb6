package testenv

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// PyIceberg returns the path of an interpreter that has it, and DuckDB for queries of what it has read.
func PyIceberg() (string, error) { return Python("pyiceberg[pyarrow]==0.12.*", "duckdb==2.0.*") }

// Python returns the path of an interpreter that has some packages from PyPI.
func Python(packages ...string) (string, error) {
	base, err := CondaProgram("python", "python=3.13")
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("pip-%.4x", sha256.Sum256([]byte(strings.Join(packages, " "))))
	python := filepath.Join(cacheFolder(), name, "bin", "python")
	complete := filepath.Join(cacheFolder(), name, "complete")
	return python, Cache(name, exists(complete), func(folder string) error {
		if err := runProgram(base, "-m", "venv", "--clear", folder); err != nil {
			return err
		}
		if err := runProgram(python, append([]string{"-m", "pip", "install", "-q"}, packages...)...); err != nil {
			return err
		}
		return os.WriteFile(complete, nil, 0o644)
	})
}
