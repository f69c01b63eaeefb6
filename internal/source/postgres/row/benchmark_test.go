package row

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/source/postgres/pgoutput"
)

// BenchmarkEveryType splits and decodes a row with one column of each sample.
func BenchmarkEveryType(b *testing.B) {
	var columns []pgoutput.Column
	tuple := binary.BigEndian.AppendUint16([]byte{'N'}, uint16(len(samples)))
	for _, oid := range slices.Sorted(maps.Keys(samples)) {
		columns = append(columns, pgoutput.Column{Name: fmt.Sprint(oid), Type: oid, Modifier: -1})
		tuple = append(tuple, pgoutput.TextCell)
		tuple = binary.BigEndian.AppendUint32(tuple, uint32(len(samples[oid])))
		tuple = append(tuple, samples[oid]...)
	}
	layout, err := NewLayout(Definition{Columns: columns}, offline{})
	if err != nil {
		b.Fatal(err)
	}
	var batch change.Batch
	b.SetBytes(int64(len(tuple)))
	b.ReportAllocs()
	for b.Loop() {
		batch.Reset()
		_, cells, err := layout.SplitChange(&batch, tuple)
		if err != nil {
			b.Fatal(err)
		}
		if err := layout.Decode(&batch, cells); err != nil {
			b.Fatal(err)
		}
	}
}
