package pipeline

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plainrow/plainrow/internal/base/grace"
	"github.com/plainrow/plainrow/internal/base/retry"
	"github.com/plainrow/plainrow/internal/sink"
	"github.com/plainrow/plainrow/internal/testenv/contract"
)

func TestOnlyAnOutputThatHastensGetsAnEarlyCheckpoint(t *testing.T) {
	for hastens, want := range map[bool]int{false: 1, true: 3} {
		synctest.Test(t, func(t *testing.T) {
			out := &twoPhase{isDue: true}
			w := newWorld(t, singles(3, time.Second), out)
			w.adjust = func(p *Pipeline) {
				p.Needs.CommitEvery = time.Minute
				p.Outputs[0].Hastens = hastens
			}
			stop := w.start(t)
			time.Sleep(10 * time.Second)
			synctest.Wait()
			if shown := len(out.visible()); shown != want {
				t.Errorf("%d rows show, with an output that hastens: %t", shown, hastens)
			}
			must(t, stop())
		})
	}
}

// uploader takes a minute to publish.
type uploader struct {
	sink.Writer
	makesProgress bool
}

func (u uploader) Publish(ctx context.Context) error {
	for range 60 {
		if err := retry.Sleep(ctx, time.Second); err != nil {
			return errBroken
		}
		if u.makesProgress {
			grace.Renew(ctx)
		}
	}
	return u.Writer.Publish(ctx)
}

func TestAStopWaitsForACommitThatMakesProgress(t *testing.T) {
	for _, makesProgress := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, singles(1, 0), new(twoPhase))
			w.follows = true
			p := w.build(t, new(contract.Faults))
			p.Grace = 5 * time.Second
			p.Outputs[0].Writer = uploader{p.Outputs[0].Writer, makesProgress}
			ctx, cancel := context.WithTimeout(grace.Renewable(t.Context()), time.Second)
			defer cancel()
			if err := p.Run(ctx); (err == nil) != makesProgress {
				t.Errorf("the stop gave %v, with a commit that makes progress: %t", err, makesProgress)
			}
		})
	}
}
