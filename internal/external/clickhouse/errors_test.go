package clickhouse

import (
	"strings"
	"testing"
)

func TestAnExceptionIsOneTidyLine(t *testing.T) {
	const version = " (version 25.3.1.1 (official build))\n"
	for text, want := range map[string]Error{
		"Code: 60. DB::Exception: Unknown table expression identifier 't' in scope SELECT *\nFROM t. (UNKNOWN_TABLE)" + version: {
			60, "Unknown table expression identifier 't' (UNKNOWN_TABLE)",
		},
		"Code: 62. DB::Exception: Syntax error: failed at position 1 (SEL): SEL. Expected one of: Query, SELECT. (SYNTAX_ERROR)": {
			62, "Syntax error: failed at position 1 (SEL): SEL (SYNTAX_ERROR)",
		},
		"Code: 241. DB::Exception: Too much. (MEMORY_LIMIT_EXCEEDED), Stack trace (when copying this message):\n\n0. DB::Exception" + version: {
			241, "Too much (MEMORY_LIMIT_EXCEEDED)",
		},
		"Code: 516. DB::Exception: u: Authentication failed\n\nIf you use ClickHouse Cloud, reset it.\n\n. (AUTHENTICATION_FAILED)" + version: {
			516, "u: Authentication failed (AUTHENTICATION_FAILED)",
		},
		"Code: 341. DB::Exception: A mutation failed: 'Code: 6. DB::Exception: Cannot parse. (CANNOT_PARSE_TEXT) (version 25.3.1.1)'. (UNFINISHED)" + version: {
			341, "A mutation failed: 'Code: 6. DB::Exception: Cannot parse (CANNOT_PARSE_TEXT)",
		},
		"Code: 210. DB::NetException: a\x1b[0m\tb. (NETWORK_ERROR)": {210, "a [0m b (NETWORK_ERROR)"},
		"Code: 1. DB::Exception: " + strings.Repeat("é", 900) + ". (LONG)": {
			1, strings.Repeat("é", 400) + "... (LONG)",
		},
	} {
		if got := parseException([]byte(text)); got == nil || *got != want {
			t.Errorf("%q gives %v", text, got)
		}
	}
}
