package report_test

import (
	"math"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// scraped is 15 s of a pool of ten with holds of 100 ms, which usually has 30 callers a second.
func scraped(came, timeouts int64, waited, longest time.Duration) frame.PoolFrame {
	served := came - timeouts
	return frame.PoolFrame{
		Period: frame.Period{Span: 15 * time.Second}, Limit: 10, Total: frame.Steady(10), Attempts: came, Timeouts: timeouts,
		Wait: frame.Sketch{Count: came, Sum: waited, Max: longest}, Hold: frame.Sketch{Count: served, Sum: time.Duration(served) * 100 * time.Millisecond},
	}
}

func TestABurstsRateIsRecoveredFromCounters(t *testing.T) {
	// HikariCP counted these for three seconds of 200 callers a second.
	for _, f := range []frame.PoolFrame{scraped(1002, 0, 1300*time.Second, 5*time.Second), scraped(1002, 232, 559*time.Second, time.Second)} {
		if b, ok := report.BurstIn(f, 30); !ok || math.Abs(b.Rate-200) > 30 {
			t.Errorf("with %d timeouts: got %+v, want about 200 a second", f.Timeouts, b)
		}
	}
}

func TestAStallIsNoBurst(t *testing.T) {
	for _, came := range []int64{450, 600} {
		if b, ok := report.BurstIn(scraped(came, 0, 400*time.Second, 5*time.Second), 30); ok {
			t.Errorf("%d callers: got %+v", came, b)
		}
	}
}

func TestHarmIsSeenInASumOfWaitsWhoseMeanIsWithinTheBudget(t *testing.T) {
	for mean, want := range map[time.Duration]bool{90 * time.Millisecond: true, 10 * time.Millisecond: false} {
		f := scraped(2000, 0, 2000*mean, time.Second)
		f.Assess(frame.DefaultWaitBudget)
		if got := f.Harm.Hurts(); got != want {
			t.Errorf("a mean of %s and a longest of 1 s: hurts = %t", mean, got)
		}
	}
}
