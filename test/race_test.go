//go:build race

package test

// When the tests run under the race detector, so does the plainrow that they start.
func init() { buildFlags = append(buildFlags, "-race") }
