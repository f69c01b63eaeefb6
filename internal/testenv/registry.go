package testenv

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
)

const apicurio = "2.3.1.Final"

// Registry is Apicurio Registry, in memory.
type Registry struct {
	// URL is that of its Confluent API.
	URL     string
	folder  string
	running *Daemon
}

// registryJar returns the path of the registry's program.
func registryJar() (string, error) {
	const name = "apicurio-registry-app-" + apicurio
	const artifact = "io.apicurio:apicurio-registry-app:" + apicurio + ":tar.gz:all"
	jar := filepath.Join(cacheFolder(), name, name+"-runner.jar")
	return jar, Cache(name, exists(jar), func(folder string) error {
		if err := maven("dependency:copy", "-Dartifact="+artifact, "-DoutputDirectory="+folder); err != nil {
			return err
		}
		return runProgram("tar", "-xf", filepath.Join(folder, name+"-all.tar.gz"), "-C", folder)
	})
}

// StartRegistry starts an empty registry.
func StartRegistry() (*Registry, error) {
	jar, err := registryJar()
	if err != nil {
		return nil, err
	}
	address, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	r := &Registry{URL: "http://" + address + "/apis/ccompat/v6"}
	if r.folder, err = os.MkdirTemp("", "plainrow-registry-"); err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	command := exec.CommandContext(context.Background(), "java", "-XX:TieredStopAtLevel=1",
		"-Dquarkus.http.host="+host, "-Dquarkus.http.port="+port, "-jar", jar)
	if r.running, err = StartDaemon(command, r.folder, r.answers); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Registry) answers() bool {
	response, err := http.Get(r.URL + "/subjects")
	if err != nil {
		return false
	}
	_ = response.Body.Close() // only the status counts
	return response.StatusCode == http.StatusOK
}

// Close ends the registry.
func (r *Registry) Close() error {
	r.running.End(os.Kill)
	return os.RemoveAll(r.folder)
}
