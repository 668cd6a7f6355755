package advise

import (
	"math"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// kneeShare of the best throughput is as good as the best.
	kneeShare = 0.95
	// Holds are contended from contendedHold times the uncontended.
	contendedHold = 2
	// A curve needs fewestLevels of concurrency, each seen for levelSpan.
	fewestLevels = 4
	levelSpan    = time.Second
	// No knee lies where holds have swollen to swollenHold times the uncontended.
	inflatedHold = 10
	// Away from locks, sessions gain from sharing commits and reads, and a few too
	// many cost little. So the knee is put at unlockedRoom times what the work done needs.
	unlockedRoom = 4
)

// KneeOf finds the least concurrency on a curve that reaches 95% of its best
// throughput. There is none if throughput was still rising at the curve's end.
func KneeOf(curve []report.KneePoint) (concurrency int, found bool) {
	var best float64
	for _, point := range curve {
		best = max(best, point.Throughput)
	}
	i := slices.IndexFunc(curve, func(p report.KneePoint) bool { return p.Throughput >= kneeShare*best })
	if best == 0 || i == len(curve)-1 {
		return 0, false
	}
	return curve[i].Concurrency, true
}

// estimateKnee reads the knee from recorded load, if the database was ever
// contended. It also returns the connection-seconds that show it.
func estimateKnee(points []point, hold time.Duration, db *report.Database) (*report.Knee, float64) {
	contended := where(points, func(p point) bool {
		troubled := p.cause == diagnose.LockContention || p.cause == diagnose.Overload || p.cause == report.CauseUnexplained && p.harmed
		// A gauge that is read as a burst begins is high too, so the holds themselves must be long.
		inflated := p.hold() >= contendedHold*hold && p.active >= contendedHold*p.Rate(p.holds)*hold.Seconds()
		// A step in which nothing ended is a stall, which says nothing of throughput.
		return troubled && inflated && p.done > 0 && p.active >= 2
	})
	most := quantile(contended, 1, active)
	contended = where(contended, func(p point) bool { return p.active >= most/2 })
	var sum point
	for _, p := range contended {
		sum.Span += p.Span
		sum.done += p.done
		sum.active += p.active * p.Span.Seconds()
	}
	throughput := sum.Rate(sum.done)
	usual := quantile(points, 0.25, func(p point) float64 { return p.Rate(p.done) })
	locked := slices.ContainsFunc(contended, func(p point) bool { return p.cause == diagnose.LockContention })
	// Unless locks explain it, getting less done than usual is a fault, and not a knee.
	if hold == 0 || sum.Span < levelSpan || !locked && throughput < 1.5*usual {
		return nil, 0
	}
	curve := curveOf(points)
	if concurrency, found := KneeOf(curve); found && isReliable(curve, concurrency, hold) {
		return &report.Knee{Concurrency: concurrency, Curve: curve}, sum.active
	}
	// The work that really got done, with headroom for chance.
	work := throughput * hold.Seconds()
	estimate := work + 3*math.Sqrt(work) + 1
	if !locked {
		estimate *= unlockedRoom
	}
	// Or the sessions that were free to work, each with one behind it to keep its row busy.
	estimate = max(estimate, 2*unlocked(contended, db))
	return &report.Knee{Concurrency: max(2, min(roundUp(estimate), roundDown(most))), Curve: curve}, sum.active
}

// isReliable reports whether the curve is dense enough up to its knee, and that is not far into
// contention: levels that a burst only passed through get less done than they could.
func isReliable(curve []report.KneePoint, knee int, hold time.Duration) bool {
	i := slices.IndexFunc(curve, func(p report.KneePoint) bool { return p.Concurrency == knee })
	return len(curve) >= fewestLevels && i > 0 && knee <= 2*curve[i-1].Concurrency+1 && curve[i].Latency < inflatedHold*hold.Seconds()
}

// curveOf groups steps by concurrency, in levels that are each about 1.4 times the last.
func curveOf(points []point) []report.KneePoint {
	var levels [32]point
	for _, p := range points {
		if p.active >= 0.75 {
			l := &levels[min(len(levels)-1, int(math.Round(2*math.Log2(math.Round(p.active)))))]
			l.Span += p.Span
			l.done += p.done
			l.active += p.active * p.Span.Seconds()
		}
	}
	var curve []report.KneePoint
	for _, l := range levels {
		if l.Span >= levelSpan && l.done > 0 {
			curve = append(curve, report.KneePoint{
				Concurrency: int(math.Round(l.active / l.Span.Seconds())), Throughput: l.Rate(l.done), Latency: l.active / float64(l.done),
			})
		}
	}
	return curve
}

// unlocked is how many sessions were free to work while most waited on locks.
// It takes a low quantile: on a busy machine many more are only waiting for a processor.
func unlocked(contended []point, db *report.Database) float64 {
	if db == nil {
		return 0
	}
	var free []int64
	for _, s := range frame.Between(db.Samples, contended[0].Start(), contended[len(contended)-1].End) {
		if working := s.Counts[report.SessionRunning] + s.Counts[report.SessionIdleInTransaction]; s.Counts[report.SessionLocked] > working {
			free = append(free, working)
		}
	}
	if len(free) == 0 {
		return 0
	}
	slices.Sort(free)
	return float64(free[len(free)/10])
}
