package advise

import (
	"math"
	"slices"
	"time"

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
	// No knee lies where holds have swollen to inflatedHold times the uncontended.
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

// estimateKnee reads the knee from recorded load, if that was ever contended.
func estimateKnee(points []point, hold time.Duration) *Knee {
	if hold == 0 {
		return kneeFromSessions(points)
	}
	contended := where(points, func(p point) bool {
		// A route that is slow beside another's locks is only in their way.
		troubled := p.cause == diagnose.LockContention && p.locked || p.cause == diagnose.Overload || p.cause == report.CauseUnexplained && p.harmed
		// A gauge that is read as a burst begins is high too, so the holds themselves must be long.
		inflated := p.hold() >= contendedHold*hold && p.active >= contendedHold*p.Rate(p.holds)*hold.Seconds()
		// A step in which nothing ended is a stall, which says nothing of throughput.
		return (troubled || p.locked && p.shed) && inflated && p.done > 0 && p.active >= 2
	})
	most := quantile(contended, 1, active)
	contended = where(contended, func(p point) bool { return p.active >= most/2 })
	sum := sumOf(contended)
	if sum.Span < levelSpan || stalled(points, hold) {
		return nil
	}
	knee := &Knee{
		Throughput: sum.Rate(sum.done), Locked: slices.ContainsFunc(contended, func(p point) bool { return p.locked }),
		Excess: sum.active - float64(sum.done)*hold.Seconds(), At: sum.End,
	}
	// Once callers give up in the middle of their queries, less gets done than could.
	if whole := sumOf(where(contended, func(p point) bool { return p.done == p.holds })); whole.Span >= levelSpan/2 {
		knee.Throughput = whole.Rate(whole.done)
	}
	// Unless locks explain it, getting less done than usual is a fault, and not a knee.
	if !knee.Locked {
		usual := quantile(points, 0.25, func(p point) float64 { return p.Rate(p.done) })
		if knee.Throughput < 1.5*usual || quickWhenAsCrowded(points, sum, hold) {
			return nil
		}
	}
	curve := curveOf(points)
	if concurrency, found := KneeOf(curve); found && isReliable(curve, concurrency, hold) {
		knee.Knee = report.Knee{Concurrency: concurrency, Curve: curve}
		return knee
	}
	// The work that really got done, with headroom for chance.
	estimate := withChance(knee.Throughput * hold.Seconds())
	if !knee.Locked {
		estimate *= unlockedRoom
	}
	// Or the sessions that were free to work, each with one behind it to keep its row busy.
	estimate = max(estimate, 2*unlocked(contended))
	knee.Concurrency = max(2, min(roundUp(estimate), roundDown(most)))
	return knee
}

// quickWhenAsCrowded reports whether holds were near their usual length, with as many connections in use, for longer
// than they were slow. Something else slowed them then, such as a busy machine.
func quickWhenAsCrowded(points []point, slow point, hold time.Duration) bool {
	const asMany, nearUsual = 0.9, 1.5
	level := asMany * slow.active / slow.Span.Seconds()
	quick := where(points, func(p point) bool { return p.active >= level && p.done > 0 && p.hold() < scaled(hold, nearUsual) })
	return sumOf(quick).Span > slow.Span
}

func withChance(connections float64) float64 { return connections + 3*math.Sqrt(connections) + 1 }

// kneeFromSessions is for a source that does not time holds. It takes a queue for locks to be for one row,
// and the sessions that work beside it to be the ordinary load's.
func kneeFromSessions(points []point) *Knee {
	sum := sumOf(where(points, func(p point) bool { return p.lockWaits >= max(2, p.active/3) }))
	if sum.Span < levelSpan {
		return nil
	}
	return &Knee{Knee: report.Knee{Concurrency: roundUp(withChance(1))}, Locked: true, Excess: sum.active, At: sum.End}
}

// stalled reports whether the callers stood still behind a lock. Somebody sat on it then, whatever their number.
func stalled(points []point, hold time.Duration) bool {
	var still time.Duration
	for _, p := range points {
		still += p.Span
		if !p.locked || p.holds > 0 || p.active < 2 {
			still = 0
		}
		if still >= max(levelSpan, inflatedHold*hold) {
			return true
		}
	}
	return false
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
func unlocked(contended []point) float64 {
	return quantile(where(contended, func(p point) bool { return p.lockWaits > p.working }), 0.1, func(p point) float64 { return p.working })
}
