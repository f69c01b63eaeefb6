package kafkaconnect

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
)

// microsPerUnit counts a month as Debezium does: 30.4375 days.
var microsPerUnit = [2]map[byte]int64{{'Y': 12 * 2629800e6, 'M': 2629800e6, 'W': 7 * 86400e6, 'D': 86400e6}, {'H': 3600e6, 'M': 60e6, 'S': 1e6}}

// IntervalMicros counts an ISO 8601 duration. It is not exact if that has months or years.
func IntervalMicros(text []byte) (micros int64, exact, ok bool) {
	text, ok = bytes.CutPrefix(text, []byte("P"))
	total, half, exact := new(big.Rat), 0, true
	for ok && len(text) > 0 {
		if text[0] == 'T' {
			text, half = text[1:], 1
			continue
		}
		end := bytes.IndexAny(text, "YMWDHS")
		if end < 0 || bytes.ContainsAny(text[:end], "eEpP") {
			return 0, false, false
		}
		var count *big.Rat
		if count, ok = new(big.Rat).SetString(string(text[:end])); ok {
			exact = exact && (half == 1 || text[end] != 'Y' && text[end] != 'M' || count.Sign() == 0)
			total.Add(total, count.Mul(count, big.NewRat(microsPerUnit[half][text[end]], 1)))
		}
		text = text[end+1:]
	}
	whole := new(big.Int).Quo(total.Num(), total.Denom())
	return whole.Int64(), exact && total.IsInt(), ok && whole.IsInt64() && whole.Int64() != math.MinInt64
}

// AppendInterval appends a duration as PostgreSQL spells it, from its years, months, days, hours and minutes, and its nanoseconds.
func AppendInterval(dst []byte, parts [5]int64, nanos int64) []byte {
	dst = append(dst, 'P')
	for i, n := range parts {
		if i == 3 && (n != 0 || parts[4] != 0 || nanos != 0 || parts == [5]int64{}) {
			dst = append(dst, 'T')
		}
		if n != 0 {
			dst = append(strconv.AppendInt(dst, n, 10), "YMDHM"[i])
		}
	}
	if nanos == 0 && parts != [5]int64{} {
		return dst
	}
	if nanos < 0 {
		dst, nanos = append(dst, '-'), -nanos
	}
	if dst = strconv.AppendInt(dst, nanos/1e9, 10); nanos%1e9 != 0 {
		point := len(dst)
		dst = bytes.TrimRight(strconv.AppendInt(dst, 1e9+nanos%1e9, 10), "0")
		dst[point] = '.'
	}
	return append(dst, 'S')
}
