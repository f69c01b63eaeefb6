package progress

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/plainrow/plainrow/internal/base/printable"
	"github.com/plainrow/plainrow/internal/observe/status"
)

const (
	redrawEvery = 250 * time.Millisecond
	// ratesOver is the span of a rate: long enough to smooth over the rounds of a snapshot.
	ratesOver = 5 * time.Second
	mostBars  = 6
	barWidth  = 16
)

// Show keeps the board on the screen until ctx ends, and then erases it.
func Show(ctx context.Context, screen *Screen, board *status.Board) {
	ticker := time.NewTicker(redrawEvery)
	defer ticker.Stop()
	defer screen.show(nil)
	v := view{board: board}
	v.sample(time.Now()) // so that the first rates have a start
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			screen.show(v.lines(now))
		}
	}
}

// sample is the counts at one time.
type sample struct {
	at            time.Time
	records, rows int64
	// These are empty unless a snapshot is under way.
	snapshots []status.Snapshot
	rowsOf    map[string]int64
}

type view struct {
	board  *status.Board
	recent []sample
}

// sample takes the counts, and forgets those that are too old for a rate.
func (v *view) sample(now time.Time) (oldest, latest sample) {
	totals := v.board.Totals()
	latest = sample{at: now, records: totals.Records, rows: totals.ByOp[0], rowsOf: map[string]int64{}}
	if v.board.Snapshotting() {
		latest.snapshots = v.board.Snapshots()
	}
	for _, s := range latest.snapshots {
		latest.rowsOf[s.Table] = s.Read
	}
	v.recent = append(v.recent, latest)
	for now.Sub(v.recent[0].at) > ratesOver {
		v.recent = v.recent[1:]
	}
	return v.recent[0], latest
}

func (v *view) lines(now time.Time) []string {
	oldest, latest := v.sample(now)
	rate := perSecond(latest.records-oldest.records, now.Sub(oldest.at))
	line := fmt.Sprintf("%s  %s records  %s/s", v.phase(), humanize.Comma(latest.records), humanize.Comma(int64(rate)))
	if lag, known := v.board.Lag(now); known {
		line += "  lag " + lag.Round(100*time.Millisecond).String()
	}
	if retained := v.board.RetainedBytes.Load(); retained != nil {
		line += "  slot holds " + humanize.IBytes(uint64(*retained))
	}
	return append(bars(oldest, latest), line)
}

func perSecond(count int64, span time.Duration) float64 {
	return max(0, float64(count)/max(span, redrawEvery).Seconds())
}

// bars has a line for some of the tables that are being read, and one for the whole snapshot.
func bars(oldest, latest sample) (lines []string) {
	tables := latest.snapshots
	if len(tables) == 0 {
		return nil
	}
	span := latest.at.Sub(oldest.at)
	var all status.Snapshot
	done := 0
	for _, s := range tables {
		all.Read += s.Read
		all.Expected += s.Expected
		if s.Done {
			done++
		} else if s.Read > 0 && len(tables) > 1 && len(lines) < mostBars {
			lines = append(lines, bar(s, perSecond(s.Read-oldest.rowsOf[s.Table], span)))
		}
	}
	all.Table = fmt.Sprintf("%d of %d tables", done, len(tables))
	if len(tables) == 1 {
		all.Table = tables[0].Table
	}
	return append(lines, bar(all, perSecond(latest.rows-oldest.rows, span)))
}

func (v *view) phase() string {
	switch {
	case v.board.Disconnected.Load():
		return "reconnecting"
	case v.board.Snapshotting():
		return "snapshot"
	case v.board.Ready():
		return "streaming"
	}
	return "starting"
}

// bar claims no share and no time once a table has passed its estimate.
func bar(s status.Snapshot, rate float64) string {
	filled := strings.Repeat("·", barWidth)
	var share, left string
	if s.Read < s.Expected {
		n := int(s.Read * barWidth / s.Expected)
		filled = strings.Repeat("=", n) + ">" + strings.Repeat(" ", barWidth-n-1)
		share = fmt.Sprint(s.Read*100/s.Expected, "%")
		if rate >= 1 {
			left = (time.Duration(min(float64(s.Expected-s.Read)/rate, 1e9)+1) * time.Second).String() + " left"
		}
	}
	return fmt.Sprintf("[%s] %3s %11s %9s/s %12s  %s",
		filled, share, humanize.Comma(s.Read), humanize.Comma(int64(rate)), left, printable.Text(s.Table))
}
