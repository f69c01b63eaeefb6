package test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

func postgresString(text string) string {
	return fmt.Sprintf(`convert_from('\x%x', 'UTF8')`, text)
}

// postgresType has the server's own JSON functions state each value, alone or in an array.
func postgresType(rng *rand.Rand) columnType {
	c := pick(rng, postgresNumber, postgresNumber, postgresText, postgresTemporal, postgresJSON)(rng)
	if c.floatBits > 0 || rng.IntN(3) > 0 {
		c.query = "CASE WHEN %s IS NOT NULL THEN (" + c.query + ")::text END"
		return c
	}
	element, declaration := c.literal, c.declaration
	c.declaration += "[]"
	c.query = "CASE WHEN %s IS NOT NULL THEN coalesce((SELECT json_agg(CASE WHEN e IS NOT NULL THEN " + strings.ReplaceAll(c.query, "%s", "e") +
		" END) FROM unnest(%s) e)::text, '[]') END"
	c.literal = func() string {
		var items []string
		for range rng.IntN(4) {
			// A JSON null in an array would make all of it raw.
			if item := element(); item != postgresString("null")+"::"+declaration {
				items = append(items, "("+pick(rng, item, item, "NULL")+")::"+declaration)
			}
		}
		return "ARRAY[" + strings.Join(items, ", ") + "]::" + declaration + "[]"
	}
	return c
}

func postgresNumber(rng *rand.Rand) columnType {
	c := columnType{query: "to_json(%s)", judge: verbatim}
	sign := func() string { return pick(rng, "", "-") }
	switch precision := 1 + rng.IntN(80); rng.IntN(6) {
	case 0:
		size := pick(rng, 2, 4, 8)
		c.declaration, c.literal = fmt.Sprint("int", size), func() string { return fmt.Sprint(int64(rng.Uint64()) >> (64 - 8*size + rng.IntN(8*size))) }
	case 1:
		scale := rng.IntN(precision + 1)
		c.declaration = pick(rng, "numeric", fmt.Sprintf("numeric(%d,%d)", precision, scale))
		c.literal = func() string {
			return sign() + "0" + randomDigits(rng, precision-scale) + "." + randomDigits(rng, rng.IntN(scale+1))
		}
	case 2:
		c.declaration, c.query = "money", "to_json(%s::numeric)"
		c.literal = func() string {
			return "'" + sign() + randomDigits(rng, 1+rng.IntN(16)) + "." + randomDigits(rng, 2) + "'"
		}
	case 3:
		c.declaration, c.literal = "boolean", func() string { return pick(rng, "true", "false") }
	default:
		c.floatBits = pick(rng, 32, 64)
		c.declaration = fmt.Sprint("float", c.floatBits/8)
		c.literal = func() string { return fmt.Sprintf("%.17e", rng.NormFloat64()*math.Pow(10, float64(rng.IntN(60)-30))) }
	}
	return c
}

func postgresText(rng *rand.Rand) columnType {
	if rng.IntN(4) == 0 {
		return columnType{
			declaration: "bytea", query: `to_json(replace(encode(%s, 'base64'), E'\n', ''))`, judge: verbatim,
			literal: func() string { return fmt.Sprintf(`'\x%x'`, randomBytes(rng, 100)) },
		}
	}
	return columnType{
		declaration: pick(rng, "text", "varchar(40)", "char(40)"), query: "to_json(%s)", judge: verbatim,
		literal: func() string { return postgresString(pick(rng, "NULL", randomText(rng, 40), randomText(rng, 40))) },
	}
}

func postgresTemporal(rng *rand.Rand) columnType {
	digits := rng.IntN(7)
	clock := "HH24:MI:SS"
	if digits > 0 {
		clock += fmt.Sprint(".FF", digits)
	}
	form := pick(rng,
		[2]string{"date", "to_char(%s::timestamp, 'YYYY-MM-DD')"},
		[2]string{fmt.Sprintf("time(%d)", digits), "to_char(%s::interval, '" + clock + "')"},
		[2]string{fmt.Sprintf("timestamp(%d)", digits), `to_char(%s, 'YYYY-MM-DD"T"` + clock + "')"},
		[2]string{fmt.Sprintf("timestamptz(%d)", digits), `to_char(%s AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"` + clock + `"Z"')`})
	return columnType{declaration: form[0], query: "to_json(" + form[1] + ")", judge: verbatim, literal: func() string {
		return fmt.Sprintf("'%04d-%02d-%02d %02d:%02d:%02d.%s'", 2+rng.IntN(9997), 1+rng.IntN(12), 1+rng.IntN(28), rng.IntN(24), rng.IntN(60), rng.IntN(60), randomDigits(rng, 6))
	}}
}

func postgresJSON(rng *rand.Rand) columnType {
	declaration := pick(rng, "json", "jsonb")
	return columnType{declaration: declaration, query: "%s", judge: judgeJSON, literal: func() string { return postgresString(randomJSON(rng, 3)) + "::" + declaration }}
}
