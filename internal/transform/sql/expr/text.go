package expr

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/plainrow/plainrow/change"
)

// longestText bounds the strings that a function makes much longer than its arguments.
const longestText = 64 << 20

func (r *Row) tooLong() change.Value {
	return r.failf("a function would make a string of more than %d MiB", longestText>>20)
}

func firstRunes(text []byte, n int64) []byte {
	end := 0
	for ; n > 0 && end < len(text); n-- {
		_, size := utf8.DecodeRune(text[end:])
		end += size
	}
	return text[:end]
}

func afterRunes(text []byte, n int64) []byte { return text[len(firstRunes(text, n)):] }

func runeCount(v change.Value) int64 { return int64(utf8.RuneCount(v.Bytes)) }

func charLength(_ *Row, v []change.Value) change.Value { return integer(runeCount(v[0])) }

// letterCase follows Unicode in full, as Java does, so that ß becomes SS.
func letterCase(ascii func([]byte) []byte, full func(language.Tag, ...cases.Option) cases.Caser) function {
	return typed(textType, func(_ *Row, v []change.Value) change.Value {
		if runeCount(v[0]) == int64(len(v[0].Bytes)) {
			return change.Value{Bytes: ascii(v[0].Bytes)}
		}
		return change.Value{Bytes: full(language.Und).Bytes(v[0].Bytes)}
	}, textType)
}

func trimming(trim func([]byte, string) []byte) function {
	return typed(textType, func(_ *Row, v []change.Value) change.Value {
		if len(v) == 1 {
			return change.Value{Bytes: trim(v[0].Bytes, " ")}
		}
		return change.Value{Bytes: trim(v[0].Bytes, string(v[1].Bytes))}
	}, textType, textType).lastOptional()
}

func substring(_ *Row, v []change.Value) change.Value {
	start := max(v[1].Int, 1) - 1
	if v[1].Int < 0 {
		start = runeCount(v[0]) + v[1].Int
	}
	rest := afterRunes(v[0].Bytes, start)
	if start < 0 {
		rest = nil
	}
	if len(v) == 2 {
		return change.Value{Bytes: rest}
	}
	return orNull(change.Value{Bytes: firstRunes(rest, v[2].Int)}, v[2].Int >= 0)
}

func left(_ *Row, v []change.Value) change.Value {
	return change.Value{Bytes: firstRunes(v[0].Bytes, v[1].Int)}
}

func right(_ *Row, v []change.Value) change.Value {
	return change.Value{Bytes: afterRunes(v[0].Bytes, runeCount(v[0])-max(v[1].Int, 0))}
}

// concat takes any values that can be cast to a string.
func concat(c *compiler, a []*Expr) *Expr {
	for i, e := range a {
		a[i] = c.cast(e, textType)
	}
	return strict(textType, a, func(r *Row, parts []change.Value) change.Value {
		grown := r.Batch.Scratch
		for _, part := range parts {
			grown = append(grown, part.Bytes...)
		}
		return r.keep(grown)
	})
}

func concatWithSeparator(c *compiler, a []*Expr) *Expr {
	a = c.allAs(a, textType)
	return mapped(textType, a[0], func(r *Row, separator change.Value) change.Value {
		var parts [][]byte
		for _, e := range a[1:] {
			if v := e.get(r); v.State != change.Null {
				parts = append(parts, v.Bytes)
			}
		}
		return change.Value{Bytes: bytes.Join(parts, separator.Bytes)}
	})
}

func replace(r *Row, v []change.Value) change.Value {
	if bytes.Count(v[0].Bytes, v[1].Bytes)*(len(v[2].Bytes)-len(v[1].Bytes)) > longestText {
		return r.tooLong()
	}
	return change.Value{Bytes: bytes.ReplaceAll(v[0].Bytes, v[1].Bytes, v[2].Bytes)}
}

// locate takes what to find, where, and perhaps the first position to try.
func locate(_ *Row, v []change.Value) change.Value {
	skipped := 0
	if len(v) > 2 && len(v[0].Bytes) > 0 {
		skipped = len(firstRunes(v[1].Bytes, max(v[2].Int, 1)-1))
	}
	at := bytes.Index(v[1].Bytes[skipped:], v[0].Bytes)
	if at < 0 {
		return integer(0)
	}
	return integer(utf8.RuneCount(v[1].Bytes[:skipped+at]) + 1)
}

func instr(r *Row, v []change.Value) change.Value { return locate(r, []change.Value{v[1], v[0]}) }

func padding(onLeft bool) function {
	return typed(textType, func(r *Row, v []change.Value) change.Value {
		length, padLength := v[1].Int, runeCount(v[2])
		if length < 0 || padLength == 0 {
			return null
		} else if length > longestText {
			return r.tooLong()
		}
		lacking := max(length-runeCount(v[0]), 0)
		text := firstRunes(v[0].Bytes, length)
		pad := firstRunes(bytes.Repeat(v[2].Bytes, int(lacking/padLength+1)), lacking)
		if onLeft {
			text, pad = pad, text
		}
		return change.Value{Bytes: slices.Concat(text, pad)}
	}, textType, bigintType, textType)
}

func repeat(r *Row, v []change.Value) change.Value {
	if v[1].Int > int64(longestText/max(len(v[0].Bytes), 1)) {
		return r.tooLong()
	}
	return change.Value{Bytes: bytes.Repeat(v[0].Bytes, int(max(v[1].Int, 0)))}
}

func reverse(r *Row, v []change.Value) change.Value {
	runes := bytes.Runes(v[0].Bytes)
	slices.Reverse(runes)
	return r.text(string(runes))
}

func splitIndex(r *Row, v []change.Value) change.Value {
	if len(v[1].Bytes) == 0 {
		return r.failf("SPLIT_INDEX needs a separator that is not empty")
	}
	parts := bytes.Split(v[0].Bytes, v[1].Bytes)
	if len(v[0].Bytes) == 0 || v[2].Int < 0 || v[2].Int >= int64(len(parts)) {
		return null
	}
	return change.Value{Bytes: parts[v[2].Int]}
}

func digest(newHash func() hash.Hash) function {
	return typed(textType, func(r *Row, v []change.Value) change.Value {
		h := newHash()
		h.Write(v[0].Bytes)
		return r.keep(hex.AppendEncode(r.Batch.Scratch, h.Sum(nil)))
	}, textType)
}

func toBase64(c *compiler, a []*Expr) *Expr {
	return mapped(textType, c.cast(a[0], bytesType), func(r *Row, v change.Value) change.Value {
		return r.keep(base64.StdEncoding.AppendEncode(r.Batch.Scratch, v.Bytes))
	})
}

func bytesLiteral(c *compiler, a []*Expr) *Expr {
	content, err := hex.DecodeString(string(a[0].value().Bytes))
	if err != nil {
		return c.failf("expected pairs of hexadecimal digits")
	}
	return Constant(bytesType, change.Value{Bytes: content})
}

func (c *compiler) regexp(pattern string) *regexp.Regexp {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		c.failf("%v", err)
	}
	return compiled
}

func matches(e *Expr, pattern *regexp.Regexp) *Expr {
	return mapped(booleanType, e, func(_ *Row, v change.Value) change.Value { return boolean(pattern.Match(v.Bytes)) })
}

func like(c *compiler, a []*Expr) *Expr {
	escape, escaped := `\`, false
	if len(a) > 2 {
		if escape = c.literalText(a[2]); utf8.RuneCountInString(escape) != 1 {
			return c.failf("ESCAPE takes one character")
		}
	}
	var pattern strings.Builder
	for _, r := range c.literalText(a[1]) {
		switch letter := string(r); {
		case escaped && r != '%' && r != '_' && letter != escape:
			return c.failf("%s must stand before %%, _ or itself", escape)
		case !escaped && letter == escape:
			escaped = true
			continue
		case !escaped && r == '%':
			pattern.WriteString(".*")
		case !escaped && r == '_':
			pattern.WriteString(".")
		default:
			pattern.WriteString(regexp.QuoteMeta(letter))
		}
		escaped = false
	}
	if escaped {
		return c.failf("%s must stand before %%, _ or itself", escape)
	}
	return matches(c.as(a[0], textType), c.regexp(`(?s)^`+pattern.String()+`$`))
}

func regexpMatch(c *compiler, a []*Expr) *Expr {
	return matches(c.as(a[0], textType), c.regexp(c.literalText(a[1])))
}

func regexpReplace(c *compiler, a []*Expr) *Expr {
	pattern := c.regexp(c.literalText(a[1]))
	return strict(textType, c.allAs([]*Expr{a[0], a[2]}, textType), func(r *Row, v []change.Value) change.Value {
		added := 0
		replaced := pattern.ReplaceAllFunc(v[0].Bytes, func([]byte) []byte {
			added += len(v[1].Bytes)
			if added > longestText {
				return r.tooLong().Bytes
			}
			return v[1].Bytes
		})
		return change.Value{Bytes: replaced}
	})
}

func regexpExtract(c *compiler, a []*Expr) *Expr {
	pattern, group := c.regexp(c.literalText(a[1])), int64(0)
	if len(a) > 2 {
		group = c.literal(a[2], bigintType).Int
	}
	return mapped(textType, c.as(a[0], textType), func(_ *Row, v change.Value) change.Value {
		found := pattern.FindSubmatchIndex(v.Bytes)
		if group < 0 || group >= int64(len(found)/2) || found[2*group] < 0 {
			return null
		}
		return change.Value{Bytes: v.Bytes[found[2*group]:found[2*group+1]]}
	})
}
