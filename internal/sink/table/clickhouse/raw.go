package clickhouse

import "fmt"

// These are expressions over the JSON of database.RawColumn.

const member = ownPrefix + "member"

// rawMembers gives pairs of a name and its text.
func rawMembers(raw string) string {
	return "JSONExtractKeysAndValues(ifNull(" + raw + ", '{}'), 'String')"
}

// comparableMembers is rawMembers without the zeros that a time gains along with the digits of its column.
func comparableMembers(raw string) string {
	trimmed := replace(member+".2", `(T\d\d:\d\d:\d\d)(?:\.0*|(\.\d*?)0*)(Z?)$`, `\1\2\3`)
	return fmt.Sprintf("arrayMap(%s -> (%[1]s.1, %s), %s)", member, trimmed, rawMembers(raw))
}

// rawDocument is NULL for no members.
func rawDocument(members string) string {
	spelled := fmt.Sprintf("arrayMap(%s -> concat(toJSONString(%[1]s.1), ':', toJSONString(%[1]s.2)), arraySort(%s))",
		member, members)
	return "nullIf(concat('{', arrayStringConcat(" + spelled + ", ','), '}'), '{}')"
}

func withoutMembers(raw string, names []string) string {
	return fmt.Sprintf("arrayFilter(%s -> NOT has([%s], %[1]s.1), %[3]s)",
		member, spellAll(names, literal), rawMembers(raw))
}

// mergedRaw replaces the members for some columns.
func mergedRaw(old, given string, columns []string) string {
	return rawDocument("arrayConcat(" + withoutMembers(old, columns) + ", " + rawMembers(given) + ")")
}

// renamedRaw removes the member if to is empty.
func renamedRaw(raw, from, to string) string {
	if to == "" {
		return rawDocument(withoutMembers(raw, []string{from}))
	}
	return rawDocument(fmt.Sprintf("arrayMap(%s -> (if(%[1]s.1 = %s, %s, %[1]s.1), %[1]s.2), %[4]s)",
		member, literal(from), literal(to), rawMembers(raw)))
}

func hasRawMember(raw, name string) string {
	return "JSONHas(ifNull(" + raw + ", '{}'), " + literal(name) + ")"
}
