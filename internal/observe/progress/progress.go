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
	for v.lines(time.Now()); ; {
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
	rowsOf        map[string]int64
}

type view struct {
	board  *status.Board
	recent []sample
}

func (v *view) lines(now time.Time) (lines []string) {
	totals, snapshots := v.board.Totals(), v.board.Snapshots()
	latest := sample{now, totals.Records, totals.ByOp[0], map[string]int64{}}
	for v.recent = append(v.recent, latest); now.Sub(v.recent[0].at) > ratesOver; {
		v.recent = v.recent[1:]
	}
	oldest := v.recent[0]
	rate := func(count int64) float64 {
		return max(0, float64(count)/max(now.Sub(oldest.at), redrawEvery).Seconds())
	}

	if v.board.Snapshotting() {
		var all status.Snapshot
		done := 0
		for _, s := range snapshots {
			all.Read, all.Expected, latest.rowsOf[s.Table] = all.Read+s.Read, all.Expected+s.Expected, s.Read
			if s.Done {
				done++
			} else if s.Read > 0 && len(snapshots) > 1 && len(lines) < mostBars {
				lines = append(lines, bar(s, rate(s.Read-oldest.rowsOf[s.Table])))
			}
		}
		if all.Table = fmt.Sprintf("%d of %d tables", done, len(snapshots)); len(snapshots) == 1 {
			all.Table = snapshots[0].Table
		}
		lines = append(lines, bar(all, rate(latest.rows-oldest.rows)))
	}
	line := fmt.Sprintf("%s  %s records  %s/s", v.phase(), humanize.Comma(totals.Records), humanize.Comma(int64(rate(latest.records-oldest.records))))
	if lag, known := v.board.Lag(now); known {
		line += "  lag " + lag.Round(100*time.Millisecond).String()
	}
	if retained := v.board.RetainedBytes.Load(); retained != nil {
		line += "  slot holds " + humanize.IBytes(uint64(*retained))
	}
	return append(lines, line)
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
	filled, share, left := strings.Repeat("·", barWidth), "", ""
	if s.Read < s.Expected {
		n := int(s.Read * barWidth / s.Expected)
		filled, share = strings.Repeat("=", n)+">"+strings.Repeat(" ", barWidth-n-1), fmt.Sprint(s.Read*100/s.Expected, "%")
		if rate >= 1 {
			left = (time.Duration(min(float64(s.Expected-s.Read)/rate, 1e9)+1) * time.Second).String() + " left"
		}
	}
	return fmt.Sprintf("[%s] %3s %11s %9s/s %12s  %s", filled, share, humanize.Comma(s.Read), humanize.Comma(int64(rate)), left, printable.Text(s.Table))
}
