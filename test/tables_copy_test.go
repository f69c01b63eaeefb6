package test

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"github.com/plainrow/plainrow/internal/testenv"
)

var tableRounds = flag.Int("table-rounds", 16, "what -rounds is to the tests of the copy, for those with a table destination")

// TestTablesThroughRewrites has the tables equal the source's after any DDL, whenever plainrow is stopped or killed.
func TestTablesThroughRewrites(t *testing.T) {
	t.Parallel()
	eachPair(t, func(t *testing.T, source, destination *testenv.Server) {
		eachCopyTrial(t, source, *tableRounds/8, func(c *copyTrial, episodes int) {
			m := c.copyInto(destination)
			playRewrites(c, episodes)
			m.requireRegainedTypes()
		})
	})
}

func TestTablesThroughRetyping(t *testing.T) {
	t.Parallel()
	eachPair(t, func(t *testing.T, source, destination *testenv.Server) {
		c := newCopyTrial(t, source, 0)
		m := c.copyInto(destination)
		playRetyping(c, *tableRounds)
		m.requireRegainedTypes()
	})
}

func TestTablesThroughCascades(t *testing.T) {
	t.Parallel()
	eachServer(t, isMySQL, func(t *testing.T, source *testenv.Server) {
		for _, destination := range []*testenv.Server{source, servers.Borrow(t, testenv.Postgres)} {
			t.Run("to-"+string(destination.Kind), func(t *testing.T) {
				eachCopyTrial(t, source, *tableRounds/8, func(c *copyTrial, episodes int) {
					c.copyInto(destination)
					playCascades(c, episodes)
				})
			})
		}
	})
}

// copyInto makes a database the only output.
func (c *copyTrial) copyInto(destination *testenv.Server) *mirror {
	m := newMirror(c.database, destination)
	c.use(m.follower)
	return m
}

func (c *copyTrial) use(f *follower) {
	c.follower = f
	c.flags = append([]string{"--to", f.destination.address()}, f.flags...)
}

func (c *copyTrial) compareDestination() {
	if c.leftOut == "" {
		c.follower.requireEqual()
		return
	}
	var names []string
	for _, table := range c.tables {
		if table.name != c.leftOut {
			names = append(names, table.name)
		}
	}
	c.follower.requireEqual(names...)
}

// On MySQL, a column that is retyped to one of these may keep the wider type of its refresh: see docs/to-mysql.md.
var mayStayWider = regexp.MustCompile(`^(enum|set|timestamp|json|bit|year|\w*binary|\w*blob)\b`).MatchString

func regainsType(kind testenv.Kind, original, copied string) bool {
	return keepsType(kind, original, copied) || isMySQL(kind) && mayStayWider(original)
}

func (m *mirror) requireRegainedTypes() {
	if differences := m.typeDifferences(regainsType); differences != nil {
		m.t.Error(strings.Join(differences, "\n"))
	}
}
