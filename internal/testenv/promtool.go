package testenv

import (
	"os/exec"
)

// Promtool returns the path of Prometheus's checker, which conda-forge's package lacks.
func Promtool() (string, error) {
	if path, err := exec.LookPath("promtool"); err == nil {
		return path, nil
	}
	return debianPath("prometheus", "usr/bin/promtool", "prometheus")
}
