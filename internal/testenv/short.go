package testenv

import (
	"errors"
	"testing"
)

// SkipIfShort is called by a test before it takes a server, or a program that must be installed.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short runs no server and installs nothing")
	}
}

// errShortTest stops a test that has forgotten to skip, also on a machine that has all that it needs.
var errShortTest = errors.New("-short runs no server and installs nothing; call testenv.SkipIfShort first")

func inShortTest() bool { return testing.Testing() && testing.Short() }
