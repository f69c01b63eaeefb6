package testenv

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// Jars fetches the dependencies of a Maven project into the cache, and returns their class path.
func Jars(pomPath string) (string, error) {
	pom, err := os.ReadFile(pomPath)
	if err != nil {
		return "", err
	}
	return jarsOf(pom)
}

func jarsOf(pom []byte) (string, error) {
	name := fmt.Sprintf("jars-%.6x", sha256.Sum256(pom))
	jars := filepath.Join(cacheFolder(), name, "lib")
	return filepath.Join(jars, "*"), Cache(name, exists(jars), func(folder string) error {
		path := filepath.Join(folder, "pom.xml")
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, pom, 0o644); err != nil {
			return err
		}
		partial := filepath.Join(folder, "partial")
		if err := maven("-f", path, "dependency:copy-dependencies", "-DoutputDirectory="+partial); err != nil {
			return err
		}
		return os.Rename(partial, jars)
	})
}

func maven(arguments ...string) error {
	if err := runProgram("mvn", append([]string{"-q", "-B"}, arguments...)...); err != nil {
		return fmt.Errorf("it needs Java 17 and Maven: %w", err)
	}
	return nil
}
