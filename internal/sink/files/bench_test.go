package files

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/plainrow/plainrow/change"
	"github.com/plainrow/plainrow/internal/format/record"
)

// BenchmarkWrite writes sets of a thousand records whose tables take turns. It leaves the syncs out.
func BenchmarkWrite(b *testing.B) {
	for _, tables := range []int{1, 8, 4 * mostOpenFiles} {
		b.Run(fmt.Sprint(tables, " tables"), func(b *testing.B) {
			set := interleaved(tables)
			w := newWriter(Options{Path: b.TempDir(), Extension: ".txt", MaxSize: 1 << 30, MaxAge: time.Hour})
			b.SetBytes(int64(len(set.Data)))
			b.ReportAllocs()
			for n := 1; b.Loop(); n++ {
				must(b, w.Write(b.Context(), set))
				if n%500 == 0 { // this keeps the disk from filling
					b.StopTimer()
					must(b, w.Restore(b.Context(), nil))
					b.StartTimer()
				}
			}
			must(b, w.Close())
		})
	}
}

func interleaved(tables int) *record.Set {
	var layouts []*record.Layout
	for n := range tables {
		layouts = append(layouts, &record.Layout{Table: &change.Table{Database: "d", Name: fmt.Sprint("t", n)}})
	}
	set := new(record.Set)
	for n := range 1000 {
		set.Data = append(set.Data, bytes.Repeat([]byte("x"), 200)...)
		if tables == 1 && n > 0 {
			set.Runs[0].End = len(set.Data)
			continue
		}
		set.Runs = append(set.Runs, record.Run{Layout: layouts[n%tables], FirstSeq: int64(n), End: len(set.Data)})
	}
	return set
}
