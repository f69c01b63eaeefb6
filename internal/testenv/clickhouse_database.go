package testenv

import (
	"crypto/rand"
	"strings"
	"testing"
)

// ClickHouseDatabase is a database that one test has to itself.
type ClickHouseDatabase struct {
	Server *ClickHouse
	Name   string
	// URL is what --to takes. It has a query, so more parameters follow an "&".
	URL string

	t testing.TB
}

// NewDatabase makes an empty database, which is dropped when the test ends.
func (c *ClickHouse) NewDatabase(t testing.TB) *ClickHouseDatabase {
	t.Helper()
	name := "plainrow_test_" + strings.ToLower(rand.Text()[:10])
	_, err := c.Query("", "CREATE DATABASE "+name)
	must(t, err)
	t.Cleanup(func() {
		// A front that was left killed cannot answer, and its folder is removed anyway.
		if _, err := c.Query("", "DROP DATABASE IF EXISTS "+name+" SYNC"); err != nil && c.folder == "" {
			t.Error(err)
		}
	})
	return &ClickHouseDatabase{Server: c, Name: name, URL: c.URL(name), t: t}
}

// Query runs one statement, and returns the lines of its result as TabSeparated. An error ends the test.
func (d *ClickHouseDatabase) Query(sql string) []string {
	d.t.Helper()
	lines, err := d.Try(sql)
	if err != nil {
		d.t.Fatalf("%.300s: %v", sql, err)
	}
	return lines
}

// Try is Query for a statement that may fail, or for another goroutine.
func (d *ClickHouseDatabase) Try(sql string) ([]string, error) { return d.Server.Query(d.Name, sql) }
