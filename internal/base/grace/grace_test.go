package grace

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressRenewsTheGraceOfAllThatShareIt(t *testing.T) {
	for isRenewable, want := range map[bool]time.Duration{false: 10 * time.Second, true: 31 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			if isRenewable {
				ctx = Renewable(ctx)
			}
			working, endWorking := Context(ctx, time.Hour)
			defer endWorking()
			waiting, endWaiting := Context(ctx, 10*time.Second)
			defer endWaiting()

			stop()
			began := time.Now()
			for _, after := range []time.Duration{7, 14, 21} {
				defer time.AfterFunc(after*time.Second, func() { Renew(working) }).Stop()
			}
			<-waiting.Done()
			if took := time.Since(began); took != want {
				t.Errorf("the grace lasted %s, and not %s", took, want)
			}
		})
	}
}

func TestWorkThatIsTriedAgainRenewsNothing(t *testing.T) {
	ctx := Renewable(t.Context())
	Renew(Unrenewable(ctx))
	if at := renewedAt(ctx); !at.IsZero() {
		t.Errorf("it was renewed at %s", at)
	}
}
