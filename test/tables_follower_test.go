package test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/testenv"
)

// tableDestination is a database or a lake, as its user sees it.
type tableDestination interface {
	// family is mysql, postgres, clickhouse or iceberg.
	family() string
	// address is what follows --to.
	address() string
	// environment has the variables that plainrow needs to reach it.
	environment() []string
	// place is the schema, the database or the namespace in which the tables land.
	place() string
	// eachReader gives the tables as each of its readers sees them. If some are needed, it may leave out the others.
	eachReader(needed []string, judge func(name string, tables tableSet))
	// exec changes something in it.
	exec(statements string)
	// lines returns the answer to a query, with " | " between the values of a row.
	lines(query string) []string
	// hasValue is false while it lacks the column.
	hasValue(table, column string) bool
}

func familyOf(kind testenv.Kind) string {
	if kind.IsPostgres() {
		return "postgres"
	}
	return "mysql"
}

// follower is a pipeline whose destination must hold the tables of its source.
type follower struct {
	t           *testing.T
	source      *database
	destination tableDestination
	flags       []string
}

func newFollower(source *database, destination tableDestination) *follower {
	return &follower{t: source.t, source: source, destination: destination}
}

func (f *follower) arguments(flags ...string) []string {
	return slices.Concat([]string{"run", f.source.url(), "--to", f.destination.address()}, f.flags, flags)
}

func (f *follower) prepare(flags ...string) *process {
	p := prepare(f.t, f.arguments(flags...)...)
	p.Env = append(p.Env, f.destination.environment()...)
	return p
}

// catchUp has no state but the destination's.
func (f *follower) catchUp(flags ...string) result {
	f.t.Helper()
	return f.prepare(append(flags, "--until", "caught-up")...).start().wait()
}

func (f *follower) start(flags ...string) *process {
	f.t.Helper()
	p := f.prepare(flags...).start()
	p.awaitLog("msg=started")
	return p
}

// sync catches up, and requires that some tables are equal, or all.
func (f *follower) sync(tables ...string) result {
	f.t.Helper()
	r := f.catchUp()
	r.expect()
	f.requireEqual(tables...)
	return r
}

var readsInSummary = regexp.MustCompile(`summary.* read=[1-9]`)

// follow is sync, where no row may be read again.
func (f *follower) follow(tables ...string) {
	f.t.Helper()
	if r := f.sync(tables...); readsInSummary.MatchString(r.stderr) {
		f.t.Fatalf("a table was read again:\n%s", r.stderr)
	}
}

func (f *follower) requireEqual(tables ...string) {
	f.t.Helper()
	if differences := f.differences(tables...); differences != nil {
		f.t.Fatal(strings.Join(differences, "\n"))
	}
}

// awaitEqual is for a run that goes on, and a source that is quiet.
func (f *follower) awaitEqual(p *process, tables ...string) {
	f.t.Helper()
	var differences []string
	defer func() {
		if differences != nil {
			f.t.Log(strings.Join(differences, "\n"))
		}
	}()
	p.awaitSlowly(func() bool {
		differences = f.differences(tables...)
		return differences == nil
	})
}

// awaitSlowly is await for a condition that asks a server, which would else get little time for the run.
func (p *process) awaitSlowly(condition func() bool) {
	p.t.Helper()
	p.await(func() bool {
		time.Sleep(40 * time.Millisecond)
		return condition()
	})
}

func (f *follower) expectLines(query string, want ...string) {
	f.t.Helper()
	if got := f.destination.lines(query); !slices.Equal(got, want) {
		f.t.Fatalf("%s gives %.300q, want %.300q", query, got, want)
	}
}
