package debezium

import (
	"strings"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/base/pattern"
	"github.com/plainrow/plainrow/internal/source"
)

// reading is what an earlier run has delivered of a file, under other patterns or another name.
// This run reads that part again, and takes only the events that no such run has taken.
type reading struct {
	mark      mark
	selection selection
}

func readingOf(m mark) (reading, error) {
	tables, excluded, err := parseSpelled(m.Selection)
	if err != nil {
		return reading{}, err
	}
	databases, _, err := parseSpelled(m.Databases)
	options := &source.Options{Tables: tables, ExcludeTables: excluded}
	return reading{m, selection{tables: options, databases: databases}}, err
}

// spell writes patterns for a mark: each on a line, after its sign.
func spell(sign string, list pattern.List) (text string) {
	for _, p := range list {
		text += sign + p.Text + "\n"
	}
	return text
}

func parseSpelled(text string) (plus, minus pattern.List, err error) {
	bySign := map[byte][]string{}
	var sign byte
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") {
			sign = line[0]
			bySign[sign] = append(bySign[sign], line[1:])
		} else if texts := bySign[sign]; texts != nil {
			texts[len(texts)-1] += "\n" + line // the pattern has a line break
		}
	}
	plus, err = pattern.Compile("the stored pattern", bySign['+'])
	if err != nil {
		return nil, nil, err
	}
	minus, err = pattern.Compile("the stored pattern", bySign['-'])
	return plus, minus, err
}

// readingsAt returns those that have passed an offset of the file.
func (in *input) readingsAt(offset int64) []reading {
	readings := in.earlier
	for len(readings) > 0 && readings[0].mark.Bytes <= offset {
		readings = readings[1:]
	}
	return readings
}

// wasDelivered reports whether an earlier run has taken the present change.
func (v *converter) wasDelivered(p place) bool {
	var t *change.Table
	for _, r := range v.earlier {
		if v.takesName(p) && !r.mark.countsFor(v.givenName()) {
			continue
		}
		if t == nil {
			t = v.nameTable(p)
		}
		if r.selection.takes(t) {
			return true
		}
	}
	return false
}
