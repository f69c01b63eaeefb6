package consumerddl

import (
	"strings"

	"github.com/plainrow/plainrow/internal/base/printable"
	"github.com/plainrow/plainrow/internal/transform/sql/expr"
	"github.com/plainrow/plainrow/internal/transform/sql/syntax"
)

var quote, quoteString = syntax.Quote, syntax.QuoteString

func comment(text string) string { return "-- " + printable.Text(text) + "\n" }

func list(items []string) string { return "\n  " + strings.Join(items, ",\n  ") + "\n" }

// aliased leaves out an alias that says nothing.
func aliased(value, name string) string {
	if value == quote(name) {
		return value
	}
	return value + " AS " + quote(name)
}

var typeName = expr.TypeName

func cast(value, to string) string { return "CAST(" + value + " AS " + to + ")" }

// checked is a value that needs a condition to hold.
func checked(value, condition, otherwise string) string {
	return "CASE WHEN " + condition + " OR " + otherwise + " THEN " + value + " END"
}

// failure is a condition that ends the job with a message. It uses some text of the row,
// so that Flink cannot evaluate it before one reaches it.
func failure(message, text string) string {
	return cast(quoteString("plainrow: "+message)+" || LEFT("+text+", 0)", "BOOLEAN")
}
