package syntax

import "testing"

func TestMeaning(t *testing.T) {
	meaning := func(text string) string {
		items, err := ParseItems(text)
		if err != nil {
			t.Fatal(err)
		}
		return Meaning(items)
	}
	const text = "id, CAST(a + 1 AS DECIMAL(5, 2)) AS b, UPPER('x y')"
	// States hold this value.
	if got := meaning(text); got != "96cb754ccbed019016dc42724beeb642" {
		t.Errorf("the meaning is now %s", got)
	}
	if meaning("`id`,\r\n cast((a+1) as decimal(5,2)) b, upper('x y') -- note") != meaning(text) {
		t.Error("the layout of the text counts")
	}
	for _, other := range []string{
		"id, CAST(a + 1 AS DECIMAL(5, 3)) AS b, UPPER('x y')",
		"id, CAST(a - 1 AS DECIMAL(5, 2)) AS b, UPPER('x y')",
		"id, CAST(a + 1 AS DECIMAL(5, 2)) AS c, UPPER('x y')",
		"id, CAST(a + 1 AS DECIMAL(5, 2)) AS b, UPPER('x  y')",
		"'id', CAST(a + 1 AS DECIMAL(5, 2)) AS b, UPPER('x y')",
	} {
		if meaning(other) == meaning(text) {
			t.Errorf("%s means the same", other)
		}
	}
}
