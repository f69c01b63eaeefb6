package datafile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/twmb/murmur3"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/external/iceberg/catalog"
)

const (
	cachedPartitions       = 1024
	longestCachedSignature = 128
)

// Partitioner gives rows their partitions. It is for one goroutine.
//
// Iceberg's transforms allocate. So each row first gets a signature, which is cheap, and which two rows share only
// if they share a partition. The transforms run only for a signature that is new.
type Partitioner struct {
	specID int
	parts  []part
	known  *simplelru.LRU[string, catalog.Partition]

	last          catalog.Partition
	lastSignature []byte
	// signature is only room to work in.
	signature []byte
}

// part is a field of a partition spec.
type part struct {
	transform iceberg.Transform
	// column is noColumn for the transform void, whose source may have been dropped.
	column int
	field  Field
}

const noColumn = -1

// NewPartitioner fails if a transform does not suit its column. specID may be catalog.NewSpec.
func NewPartitioner(specID int, spec []catalog.PartitionField, fields []Field) (*Partitioner, error) {
	if len(spec) == 0 {
		return &Partitioner{last: catalog.NewPartition(specID, nil)}, nil
	}
	known, err := simplelru.NewLRU[string, catalog.Partition](cachedPartitions, nil)
	if err != nil {
		return nil, err
	}
	p := &Partitioner{specID: specID, known: known}
	for _, specField := range spec {
		part, err := newPart(specField, fields)
		if err != nil {
			return nil, err
		}
		p.parts = append(p.parts, part)
	}
	return p, nil
}

func newPart(specField catalog.PartitionField, fields []Field) (part, error) {
	transform, err := iceberg.ParseTransform(specField.Transform)
	if _, isUnknown := transform.(iceberg.UnknownTransform); err != nil || isUnknown {
		return part{}, fmt.Errorf("cannot partition by the unknown transform %q", specField.Transform)
	}
	if _, isVoid := transform.(iceberg.VoidTransform); isVoid {
		return part{transform: transform, column: noColumn}, nil
	}
	column := slices.IndexFunc(fields, func(field Field) bool { return field.ID == specField.SourceID })
	if column < 0 {
		return part{}, fmt.Errorf("cannot partition by the missing column with the ID %d", specField.SourceID)
	}
	field := fields[column]
	if reason := objection(transform, field); reason != "" {
		return part{}, fmt.Errorf("cannot partition by %s of the column %s, which has the type %s: %s",
			transform, field.Name, TypeOf(field), reason)
	}
	return part{transform: transform, column: column, field: field}, nil
}

// objection says why a transform does not suit a field, if it does not.
func objection(transform iceberg.Transform, field Field) string {
	kind := field.Type.Kind
	if kind == change.Float32 || kind == change.Float64 || kind == change.Array {
		return "floats and lists cannot be used"
	}
	suits := transform.CanTransform(TypeOf(field))
	switch t := transform.(type) {
	case iceberg.TruncateTransform:
		// Engines differ where twice the width overflows.
		if kind == change.Int && t.Width > 1<<30 {
			return fmt.Sprintf("the width can be at most %d", 1<<30)
		}
		if !suits {
			return "it takes an integer, a decimal, a string or bytes"
		}
	case iceberg.HourTransform:
		if !suits {
			return "it takes a timestamp"
		}
	case iceberg.TimeTransform:
		if !suits {
			return "it takes a date or a timestamp"
		}
	}
	if !suits {
		return "Iceberg does not allow that"
	}
	return ""
}

// Partition takes a value for each field, and counts a Raw one as NULL.
func (p *Partitioner) Partition(row []change.Value) catalog.Partition {
	if len(p.parts) == 0 {
		return p.last
	}
	p.sign(row)
	if !bytes.Equal(p.signature, p.lastSignature) {
		p.last = p.lookUp(row)
		p.lastSignature, p.signature = p.signature, p.lastSignature
	}
	return p.last
}

// sign follows each part's signature with its end, so that no two lists of them look alike. NULL has the end 0.
func (p *Partitioner) sign(row []change.Value) {
	p.signature = p.signature[:0]
	for i := range p.parts {
		part := &p.parts[i]
		end := 0
		if !part.isNull(row) {
			p.signature = part.appendSignature(p.signature, &row[part.column])
			end = len(p.signature) + 1
		}
		p.signature = binary.LittleEndian.AppendUint32(p.signature, uint32(end))
	}
}

func (p *Partitioner) lookUp(row []change.Value) catalog.Partition {
	if partition, found := p.known.Get(string(p.signature)); found {
		return partition
	}
	values := make([]iceberg.Literal, len(p.parts))
	for i := range p.parts {
		values[i] = p.parts[i].apply(row)
	}
	partition := catalog.NewPartition(p.specID, values)
	if len(p.signature) <= longestCachedSignature {
		p.known.Add(string(p.signature), partition)
	}
	return partition
}

func (p *part) isNull(row []change.Value) bool {
	return p.column == noColumn || row[p.column].State != change.Present
}

// apply returns nil for NULL.
func (p *part) apply(row []change.Value) iceberg.Literal {
	if p.isNull(row) {
		return nil
	}
	source, err := iceberg.LiteralFromBytes(TypeOf(p.field), appendSingleValue([]byte{}, &p.field.Type, &row[p.column]))
	if err != nil {
		panic(err) // the bytes were made for this type
	}
	return p.transform.Apply(iceberg.Optional[iceberg.Literal]{Val: source, Valid: true}).Val
}

const (
	secondsPerHour = 60 * 60
	secondsPerDay  = 24 * secondsPerHour
)

func (p *part) appendSignature(dst []byte, value *change.Value) []byte {
	t := &p.field.Type
	seconds := value.Int
	if t.Kind == change.Date {
		seconds *= secondsPerDay
	}
	switch transform := p.transform.(type) {
	case iceberg.YearTransform:
		return binary.AppendVarint(dst, int64(time.Unix(seconds, 0).UTC().Year()))
	case iceberg.MonthTransform:
		year, month, _ := time.Unix(seconds, 0).UTC().Date()
		return append(binary.AppendVarint(dst, int64(year)), byte(month))
	case iceberg.DayTransform:
		return binary.AppendVarint(dst, floorDivide(seconds, secondsPerDay))
	case iceberg.HourTransform:
		return binary.AppendVarint(dst, floorDivide(seconds, secondsPerHour))
	case iceberg.BucketTransform:
		return appendBucket(dst, t, value, transform.NumBuckets)
	case iceberg.TruncateTransform:
		switch t.Kind {
		case change.Int:
			return binary.AppendVarint(dst, floorDivide(value.Int, int64(transform.Width)))
		case change.Text, change.Binary:
			return append(dst, truncate(t.Kind, value.Bytes, transform.Width)...)
		}
	}
	return appendSingleValue(dst, t, value)
}

// appendBucket hashes as Iceberg does: all integers and dates count as 64 bits.
func appendBucket(dst []byte, t *change.Type, value *change.Value, buckets int) []byte {
	start := len(dst)
	if t.Kind == change.Int || t.Kind == change.Date {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(value.Int))
	} else {
		dst = appendSingleValue(dst, t, value)
	}
	hash := murmur3.Sum32(dst[start:]) & math.MaxInt32
	return binary.LittleEndian.AppendUint32(dst[:start], hash%uint32(buckets))
}

func floorDivide(n, divisor int64) int64 {
	if n%divisor < 0 {
		return n/divisor - 1
	}
	return n / divisor
}
