package progress

import (
	"strings"
	"testing"
	"time"

	"github.com/plainrow/plainrow/internal/observe/status"
)

func TestBarsShowRateAndTimeLeft(t *testing.T) {
	board := &status.Board{Watched: true}
	board.SetSnapshots([]string{"shop.a", "shop.b\n"}, func() map[string]int64 { return map[string]int64{"shop.a": 8000} })
	v, began := view{board: board}, time.Now()
	v.lines(began)
	board.Add(board.Table("shop.a"), [len(status.Ops)]int64{2000}, 0)
	board.Add(board.Table("shop.b\n"), [len(status.Ops)]int64{10}, 0)
	want := `[====>           ] 25%       2,000     1,000/s      7s left  shop.a
[················]              10         5/s               "shop.b\n"
[====>           ] 25%       2,010     1,005/s      6s left  0 of 2 tables
snapshot  2,010 records  1,005/s`
	if got := strings.Join(v.lines(began.Add(2*time.Second)), "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
