package parquetfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/plainrow/plainrow/change"
)

// The longest bounds: in a Summary, in the footer, and in the page index.
const (
	exactBytes  = 1024
	footerBytes = 256
	indexBytes  = 64
)

// statistics describes a page, a chunk or a whole column.
type statistics struct {
	values, nulls, nans int64
	// min and max are PLAIN values without a length, or nil if there are none.
	// One that is longer than exactBytes is only the start of the value.
	min, max []byte
}

func (c *column) countPage() statistics {
	if c.defined > 0 {
		present := bytes.Count(c.definitions, []byte{c.defined})
		return statistics{values: int64(len(c.definitions)), nulls: int64(len(c.definitions) - present)}
	}
	if c.width > 0 {
		return statistics{values: int64(len(c.values) / c.width)}
	}
	var s statistics
	for rest := c.values; len(rest) > 0; s.values++ {
		_, rest = nextBytes(rest)
	}
	return s
}

// findBounds points the bounds into the page that is being filled.
func (c *column) findBounds(s *statistics) {
	switch {
	case len(c.values) == 0:
	case c.storage == asBytes:
		s.min, s.max = bytesBounds(c.values)
	case c.storage == asFloat32, c.storage == asFloat64:
		c.findFloatBounds(s)
	case c.storage == asInt32, c.storage == asDecimal32:
		s.min, s.max = bounds32(c.values)
	case c.storage == asInt64, c.storage == asDecimal64, c.storage == asMicros:
		s.min, s.max = bounds64(c.values)
	default:
		for rest := c.values; len(rest) > 0; rest = rest[c.width:] {
			c.widen(s, rest[:c.width], rest[:c.width])
		}
	}
}

func bounds32(values []byte) (least, greatest []byte) {
	low := int32(binary.LittleEndian.Uint32(values))
	high := low
	for ; len(values) >= 4; values = values[4:] {
		value := int32(binary.LittleEndian.Uint32(values))
		low, high = min(low, value), max(high, value)
	}
	return binary.LittleEndian.AppendUint32(nil, uint32(low)), binary.LittleEndian.AppendUint32(nil, uint32(high))
}

func bounds64(values []byte) (least, greatest []byte) {
	low := int64(binary.LittleEndian.Uint64(values))
	high := low
	for ; len(values) >= 8; values = values[8:] {
		value := int64(binary.LittleEndian.Uint64(values))
		low, high = min(low, value), max(high, value)
	}
	return binary.LittleEndian.AppendUint64(nil, uint64(low)), binary.LittleEndian.AppendUint64(nil, uint64(high))
}

func bytesBounds(values []byte) (least, greatest []byte) {
	least, values = nextBytes(values)
	greatest = least
	for len(values) > 0 {
		var value []byte
		value, values = nextBytes(values)
		if isBefore(greatest, value) {
			greatest = value
		} else if isBefore(value, least) {
			least = value
		}
	}
	return least, greatest
}

// isBefore saves a call where the first bytes decide, as they mostly do.
func isBefore(a, b []byte) bool {
	if len(a) > 0 && len(b) > 0 && a[0] != b[0] {
		return a[0] < b[0]
	}
	return string(a) < string(b)
}

func (c *column) findFloatBounds(s *statistics) {
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for rest := c.values; len(rest) > 0; rest = rest[c.width:] {
		value := rest[:c.width]
		f := floatOf(value)
		if math.IsNaN(f) {
			s.nans++
			continue
		}
		rank := floatRank(f)
		if rank < low {
			low, s.min = rank, value
		}
		if rank > high {
			high, s.max = rank, value
		}
	}
}

func floatOf(plain []byte) float64 {
	if len(plain) == 4 {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(plain)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(plain))
}

// floatRank sorts as the numbers do, with -0 before 0.
func floatRank(f float64) int64 {
	bits := int64(math.Float64bits(f))
	return bits ^ (bits >> 63 & math.MaxInt64)
}

func integerOf(plain []byte) int64 {
	if len(plain) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(plain)))
	}
	return int64(binary.LittleEndian.Uint64(plain))
}

// compare orders two PLAIN values.
func (l *leaf) compare(a, b []byte) int {
	switch l.storage {
	case asBytes, asBool:
		return bytes.Compare(a, b)
	case asDecimalFixed:
		if a[0] != b[0] {
			return cmp.Compare(int8(a[0]), int8(b[0]))
		}
		return bytes.Compare(a, b)
	case asFloat32, asFloat64:
		return cmp.Compare(floatRank(floatOf(a)), floatRank(floatOf(b)))
	default:
		return cmp.Compare(integerOf(a), integerOf(b))
	}
}

func (l *leaf) widen(s *statistics, least, greatest []byte) {
	if s.min == nil || l.compare(least, s.min) < 0 {
		s.min = least
	}
	if s.max == nil || l.compare(greatest, s.max) > 0 {
		s.max = greatest
	}
}

func (l *leaf) merge(whole, part *statistics) {
	whole.values += part.values
	whole.nulls += part.nulls
	whole.nans += part.nans
	if part.min != nil {
		l.widen(whole, part.min, part.max)
	}
}

// exactBound returns a bound as the model has it.
func (l *leaf) exactBound(plain []byte) change.Value {
	if plain == nil || len(plain) > exactBytes {
		return change.Value{State: change.Null}
	}
	var v change.Value
	decode, err := decoderOf(&l.element, change.Type{Kind: l.kind, Precision: l.precision, Scale: l.scale})
	if err != nil || !decode(&v, plain, new(change.Batch)) {
		return change.Value{State: change.Null}
	}
	return v
}

// publicBounds returns bounds of at most limit bytes that any reader can trust, or false if there are none.
// Readers disagree on where NaN sorts, so no bounds are given for values among which it is.
func (l *leaf) publicBounds(s *statistics, limit int) (lower, upper []byte, ok bool) {
	if s.min == nil || s.nans > 0 {
		return nil, nil, false
	}
	lower, upper = s.min, s.max
	if l.storage == asFloat32 || l.storage == asFloat64 {
		return withZeroSign(lower, 0x80), withZeroSign(upper, 0), true
	}
	isText := l.kind != change.Binary
	if len(lower) > limit {
		lower = prefix(lower, limit, isText)
	}
	if len(upper) > limit {
		upper = successor(prefix(upper, limit, isText), isText)
	}
	return lower, upper, upper != nil
}

// withZeroSign makes a bound of zero take in both zeros, as the format asks.
func withZeroSign(plain []byte, sign byte) []byte {
	if floatOf(plain) != 0 {
		return plain
	}
	return append(make([]byte, len(plain)-1), sign)
}

// prefix cuts a value that is longer than limit, and text between two characters.
func prefix(value []byte, limit int, isText bool) []byte {
	for isText && limit > 0 && !utf8.RuneStart(value[limit]) {
		limit--
	}
	return value[:limit]
}

// successor returns a value above all that begin with start, or nil if there is none.
func successor(start []byte, isText bool) []byte {
	for len(start) > 0 {
		last, size := rune(start[len(start)-1]), 1
		if isText {
			last, size = utf8.DecodeLastRune(start)
		}
		start = start[:len(start)-size]
		if !isText && last < math.MaxUint8 {
			return append(bytes.Clone(start), byte(last+1))
		}
		if isText && last != utf8.RuneError && utf8.ValidRune(last+1) {
			return utf8.AppendRune(bytes.Clone(start), last+1)
		}
	}
	return nil
}

func (l *leaf) footerStatistics(s *statistics) format.Statistics {
	lower, upper, ok := l.publicBounds(s, footerBytes)
	if !ok {
		return format.Statistics{NullCount: s.nulls}
	}
	return format.Statistics{
		NullCount:       s.nulls,
		MinValue:        bytes.Clone(lower),
		MaxValue:        bytes.Clone(upper),
		IsMinValueExact: thrift.New(len(s.min) <= footerBytes),
		IsMaxValueExact: thrift.New(len(s.max) <= footerBytes),
	}
}

// columnIndex returns the bounds of the chunk's pages, or nil if a page with values has none.
func (c *column) columnIndex() *format.ColumnIndex {
	index := &format.ColumnIndex{BoundaryOrder: format.Ascending}
	var lastLower, lastUpper []byte
	for i := range c.chunk.pages {
		s := &c.chunk.pages[i].statistics
		onlyNulls := s.nulls == s.values
		lower, upper, ok := c.publicBounds(s, indexBytes)
		if !ok && !onlyNulls {
			return nil
		}
		index.NullPages = append(index.NullPages, onlyNulls)
		index.NullCounts = append(index.NullCounts, s.nulls)
		index.MinValues = append(index.MinValues, lower)
		index.MaxValues = append(index.MaxValues, upper)
		if onlyNulls {
			continue
		}
		if lastLower != nil && (c.compare(lower, lastLower) < 0 || c.compare(upper, lastUpper) < 0) {
			index.BoundaryOrder = format.Unordered
		}
		lastLower, lastUpper = lower, upper
	}
	return index
}
