package schema

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// Conflict says how t would misread a row that was logged under another definition. It returns
// nothing if t would read the row rightly, or if the row's table map could not be taken for t's.
func (t *Table) Conflict(other *Table) string {
	if !slices.EqualFunc(t.Columns, other.Columns, (*Column).isLoggedLike) {
		return ""
	}
	for i, c := range t.Columns {
		next := other.Columns[i]
		switch {
		case !strings.EqualFold(c.Name, next.Name):
			return fmt.Sprintf("column %d was %s and is %s", i+1, c.Name, next.Name)
		case !c.readsLike(next):
			return c.otherMeaning()
		}
	}
	return ""
}

func (c *Column) otherMeaning() string {
	return fmt.Sprintf("column %s has another type, character set or list of labels", c.Name)
}

// Reinterpreted names a column that both tables have and log alike, but read differently. It may stand anywhere.
func (t *Table) Reinterpreted(other *Table) string {
	for _, c := range t.Columns {
		i := other.Column(c.Name)
		if i >= 0 && c.isLoggedLike(other.Columns[i]) && !c.readsLike(other.Columns[i]) {
			return c.otherMeaning()
		}
	}
	return ""
}

// Moved says which of the columns that both tables have stand in another order.
func (t *Table) Moved(other *Table) string {
	for i, c := range t.InOrderOf(other).Columns {
		if c != t.Columns[i] {
			return fmt.Sprintf("column %s now comes before %s", c.Name, t.Columns[i].Name)
		}
	}
	return ""
}

// InOrderOf returns t with the columns that other has too in other's order. The rest keep their places.
func (t *Table) InOrderOf(other *Table) *Table {
	var places []int
	var shared []*Column
	for _, c := range other.Columns {
		if i := t.Column(c.Name); i >= 0 {
			places = append(places, i)
			shared = append(shared, t.Columns[i])
		}
	}
	slices.Sort(places)
	ordered := t.clone()
	for n, i := range places {
		ordered.Columns[i] = shared[n]
	}
	return ordered
}

// Extends reports whether t has all columns of earlier, in the same order and with the same meaning.
func (t *Table) Extends(earlier *Table) bool {
	for _, c := range earlier.Columns {
		i := t.Column(c.Name)
		if i < 0 || !c.readsLike(t.Columns[i]) {
			return false
		}
	}
	return earlier.Moved(t) == ""
}

// loggedAs groups the types that a table map may not tell apart.
var loggedAs = map[Type]Type{Text: Varchar, Vector: Varchar, UUID: Char, Inet4: Char, Inet6: Char}

func (c *Column) isLoggedLike(other *Column) bool {
	family := func(t Type) Type {
		if logged, found := loggedAs[t]; found {
			return logged
		}
		return t
	}
	logsLength := c.Type == Decimal || c.Type == Bit
	return family(c.Type) == family(other.Type) && c.Scale == other.Scale && (!logsLength || c.Length == other.Length)
}

func (c *Column) readsLike(other *Column) bool {
	sameType := c.Type == other.Type || c.Type.HasCharset() && other.Type.HasCharset()
	sameSign := c.Unsigned == other.Unsigned || !c.Type.IsInteger()
	sameCharset := c.Charset == other.Charset || isUTF8(c.Charset) && isUTF8(other.Charset)
	// Labels that were added at the end change the meaning of no number.
	shared := other.Labels[:min(len(c.Labels), len(other.Labels))]
	return sameType && sameSign && sameCharset && slices.EqualFunc(c.Labels, shared, mayBeSameText)
}

func isUTF8(charset string) bool { return charset == "utf8mb3" || charset == "utf8mb4" }

// mayBeSameText allows for a ? on either side, which stands for what could not be shown.
func mayBeSameText(a, b string) bool { return a == b || mayStandFor(a, b) || mayStandFor(b, a) }

var questionMarks = regexp.MustCompile(`(\\\?)+`)

func mayStandFor(shown, text string) bool {
	if shown == "?" || !strings.Contains(shown, "?") {
		return shown == "?"
	}
	pattern := questionMarks.ReplaceAllLiteralString(regexp.QuoteMeta(shown), `[?[:^ascii:]]+`)
	matches, _ := regexp.MatchString("^"+pattern+"$", text) // what is no valid text matches nothing
	return matches
}

// UpdatedTo returns the server's description, with what t knows better: ids, and the characters that the
// server shows as ?. Columns that have not changed are shared with t, and if nothing has, the result is t.
func (t *Table) UpdatedTo(described *Table) *Table {
	updated := t.lendIDs(described).clone()
	for i, c := range described.Columns {
		if at := t.Column(c.Name); at >= 0 {
			updated.Columns[i] = t.Columns[at].updatedTo(*c)
		}
	}
	if reflect.DeepEqual(t, updated) {
		return t
	}
	return updated
}

func (c *Column) updatedTo(described Column) *Column {
	doubts := func(c *Column) int { return strings.Count(strings.Join(c.Labels, ""), "?") }
	knowsMore := described.LossyLabels && doubts(c) <= doubts(&described)
	if knowsMore && slices.EqualFunc(c.Labels, described.Labels, mayBeSameText) {
		described.Labels, described.LossyLabels = c.Labels, c.LossyLabels
	}
	if mayStandFor(described.Comment, c.Comment) {
		described.Comment = c.Comment
	}
	if reflect.DeepEqual(c, &described) {
		return c
	}
	return &described
}
