package advise

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

func TestTheKneeIsEstimatedFromRecordedLoad(t *testing.T) {
	type level struct{ active, perSecond float64 }
	for _, c := range []struct {
		name        string
		hold        time.Duration
		cause       report.Cause
		levels      []level
		least, most int
	}{
		{"a ramp gives a curve", 10 * ms, diagnose.LockContention, []level{{2, 200}, {4, 400}, {8, 780}, {16, 1400}, {32, 1420}, {64, 1300}}, 16, 16},
		{"a jump to full gives the work done", ms / 2, diagnose.LockContention, []level{{0.1, 50}, {200, 600}}, 2, 4},
		{"levels passed on the way are no curve", ms / 2, diagnose.LockContention, []level{{1, 300}, {12, 540}, {17, 720}, {31, 880}, {196, 660}}, 2, 4},
		{"with no lock to blame there is room to share commits", ms / 2, diagnose.Overload, []level{{0.1, 50}, {0.1, 50}, {180, 2200}}, 16, 32},
	} {
		t.Run(c.name, func(t *testing.T) {
			var points []point
			for _, l := range c.levels {
				p := point{active: l.active, done: int64(2 * l.perSecond), holds: int64(2 * l.perSecond), cause: c.cause, locked: c.cause == diagnose.LockContention}
				p.Span, p.held = 2*time.Second, time.Duration(2*l.active*float64(time.Second))
				points = append(points, p)
			}
			if knee := estimateKnee(points, c.hold); knee == nil || knee.Concurrency < c.least || knee.Concurrency > c.most || (knee.Curve != nil) != (c.least == c.most) {
				t.Errorf("got %+v, want %d to %d", knee, c.least, c.most)
			}
		})
	}
}

func TestAGaugeReadAsABurstBeginsIsNoKnee(t *testing.T) {
	const hold = 100 * ms
	step := func(active float64, done int64, cause report.Cause) point {
		return point{Period: frame.Period{Span: time.Second}, active: active, done: done, holds: done, held: time.Duration(done) * hold, cause: cause}
	}
	points := []point{step(1, 10, ""), step(1, 10, ""), step(11, 33, diagnose.Overload), step(22, 212, diagnose.Overload)}
	if knee := estimateKnee(points, hold); knee != nil {
		t.Errorf("got %+v", knee)
	}
}

func TestEachSessionThatWasFreeToWorkCountsTwiceTowardsTheKnee(t *testing.T) {
	p := point{active: 200, done: 4000, holds: 4000, held: 400 * time.Second, cause: diagnose.LockContention, locked: true}
	p.End, p.Span = time.Unix(2, 0), 2*time.Second
	var sample report.DatabaseSample
	sample.Counts[report.SessionRunning], sample.Counts[report.SessionLocked] = 12, 90
	p.takeSessions([]report.DatabaseSample{sample})
	if knee := estimateKnee([]point{p}, ms/2); knee == nil || knee.Concurrency != 24 {
		t.Errorf("got %+v, want 24", knee)
	}
}

func TestOtherPoolsSessionsDoNotCountTowardsTheKnee(t *testing.T) {
	var sample report.DatabaseSample
	sample.Counts[report.SessionRunning], sample.Counts[report.SessionLocked] = 12, 19
	// A source that does not time holds has only the sessions to go by.
	for _, hold := range []time.Duration{40 * ms, 0} {
		p := point{Period: frame.Period{Span: 2 * time.Second}, active: 20, done: 50, holds: 50, held: 40 * time.Second, cause: diagnose.LockContention, locked: true}
		p.takeSessions([]report.DatabaseSample{sample})
		if knee := estimateKnee([]point{p}, hold); knee == nil || knee.Concurrency != 5 {
			t.Errorf("with a hold of %s: got %+v, want 5", hold, knee)
		}
	}
}
