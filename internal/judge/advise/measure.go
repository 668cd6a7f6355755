package advise

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// peakSpan is the least time over which a peak rate is taken: a frame's count is too much luck.
	peakSpan = time.Second
	// A peak is spiky from spike times the usual.
	spike = 3
	// busyShare is how much of the pool callers must have wanted for a window to hold a peak.
	busyShare = 0.5
	// byChance is how many standard deviations the greatest of many random counts lies above their mean.
	byChance = 4
	// fewestHolds give a mean that is more than luck.
	fewestHolds = 10
)

// Measure reduces a window to its load. The findings say which part not to trust.
func Measure(w *report.PoolWindow, findings []report.Finding) Load {
	return measure(w, findings, time.Time{})
}

// measure takes the routes, which cost the most, only from a time on.
func measure(w *report.PoolWindow, findings []report.Finding, routesFrom time.Time) Load {
	all, step := seriesOf(w, findings)
	points := where(all, showsDemand)
	load := Load{At: w.Now, DiedAfter: diedAfter(w, findings), Patience: patienceOf(w), Closing: closingOf(w), Troubles: troublesOf(w, findings)}
	load.Dial, load.SlowDial = dialsOf(w)
	if len(points) == 0 {
		return load
	}
	load.Whole = routeOf(points, 0)
	if burst := burstRate(w, findings, load.Whole.Ordinary.PerSecond); burst > load.Whole.Peak.PerSecond {
		load.Whole.Peak.PerSecond = burst
	}
	load.UsualActive = quantile(where(points, calm), 0.5, active)
	load.Ungated = quantile(where(points, func(p point) bool { return p.shed && !p.harmed }), 0.5, func(p point) float64 { return p.ungated })
	load.findPeak(points, w.Instances[0].Settings.Max.Or(0)*len(w.Instances))

	all = frame.After(all, routesFrom)
	profiles := profilesOf(w, all, step)
	load.Routes, load.Gates = profiles.routes(load.Whole), gatesOf(w, all, step, profiles)
	if load.Peak {
		load.Replay = replayOf(w, all, step, profiles, &load)
	}
	return load
}

func showsDemand(p point) bool { return !p.distorted && !diagnose.Of(p.cause).HidesDemand }

func calm(p point) bool {
	return !p.harmed && !p.shed && !p.locked && !diagnose.Of(p.cause).QueuesAtServer
}

// lastingCalm leaves out the moments of a rush in which, by chance, nobody was refused or waited for a lock.
// The last moments may be the start of one that has yet to show, so they count only where there are few others.
func lastingCalm(points []point) []point {
	quiet := make([]point, 0, len(points))
	var lastRush time.Time
	for _, p := range points {
		if p.shed || p.locked {
			lastRush, quiet = p.End, frame.Between(quiet, time.Time{}, p.Start().Add(-contentionLead))
		} else if calm(p) && p.End.Sub(lastRush) > contentionLead {
			quiet = append(quiet, p)
		}
	}
	if sure := frame.Between(quiet, time.Time{}, points[len(points)-1].End.Add(-contentionLead)); sumOf(sure).Span >= contentionLead {
		return sure
	}
	return quiet
}

// routeOf measures the steps of one route, one gate or the whole pool. The pool's hold is 0 if that is not known.
func routeOf(points []point, poolHold time.Duration) Route {
	var r Route
	if len(points) == 0 {
		return r
	}
	// The ordinary load is the calm steps, less any rush among them.
	quiet := lastingCalm(points)
	usual := quantile(quiet, 0.5, func(p point) float64 { return float64(p.came) })
	ordinary := where(quiet, func(p point) bool { return float64(p.came) <= usual+byChance*math.Sqrt(usual+1) })
	r.Ordinary = sumOf(ordinary).rate()
	if sumOf(ordinary).holds >= fewestHolds {
		quiet = ordinary
	}

	// Hold swells under contention, and would only recommend the pool that caused it.
	timed := where(quiet, func(p point) bool { return p.holds > 0 })
	crowded := contendedHold * (1 + quantile(timed, 0.5, active))
	unhurried := sumOf(where(timed, func(p point) bool { return p.active <= crowded }))
	r.Hold, r.CalmHolds = unhurried.hold(), unhurried.holds
	if r.CalmHolds == 0 {
		r.Hold = holdInTrouble(points, poolHold)
	}
	r.Peak = peakOf(points, r.Hold)
	r.Knee = estimateKnee(points, r.Hold)
	return r
}

// holdInTrouble is for callers who were never seen in calm, such as a sale's.
func holdInTrouble(points []point, poolHold time.Duration) time.Duration {
	timed := where(points, func(p point) bool { return p.holds > 0 && p.done == p.holds })
	quickest, all := quantile(timed, 0.1, point.hold), sumOf(timed)
	locked := where(timed, func(p point) bool { return p.lockWaits > 0 && p.locked })
	if len(locked) == 0 && all.holds < fewestHolds*int64(len(timed)) {
		return all.hold()
	}
	if len(locked) == 0 {
		return quickest
	}
	// Even the time outside the lock is swollen, by all who wait beside it.
	working := quantile(locked, 0.1, func(p point) time.Duration { return duration(max(1, p.working) / p.Rate(p.holds)) })
	return min(quickest, working, cmp.Or(poolHold, quickest))
}

// peakOf returns the mean over all the time that only chance sets apart from the busiest second.
// That second alone would overstate a rare route, and creep up for as long as the load lasts.
func peakOf(points []point, hold time.Duration) Rate {
	span := slices.MinFunc(points, func(a, b point) int { return cmp.Compare(a.Span, b.Span) }).Span
	width := min(len(points), max(1, int(max(peakSpan, hold)/max(1, span))))
	windows := make([]point, len(points)-width+1)
	for i := range windows {
		windows[i] = sumOf(points[i : i+width])
	}
	busiest := slices.MaxFunc(windows, func(a, b point) int { return cmp.Compare(a.Rate(a.came), b.Rate(b.came)) })
	least := busiest.Rate(busiest.came) * (1 - byChance/math.Sqrt(float64(max(1, busiest.came))))
	peak := sumOf(where(windows, func(p point) bool { return p.Rate(p.came) >= least })).rate()
	peak.Callers = max(float64(busiest.came), peak.Callers/float64(width))
	return peak
}

func (l *Load) findPeak(points []point, size int) {
	concurrent := func(p point) float64 { return p.concurrent }
	most := quantile(points, 1, concurrent)
	for _, p := range points {
		l.MostAtOnce = max(l.MostAtOnce, l.atOnce(p))
	}
	l.Spiky = most >= spike*max(1, quantile(points, 0.25, concurrent))
	suffered := slices.ContainsFunc(points, func(p point) bool { return p.shed || p.harmed && p.cause != "" })
	busy := size > 0 && most >= max(2, busyShare*float64(size))
	l.Peak = suffered || busy || l.Spiky && most >= max(2*spike, float64(size)/4)

	// Callers who come at random also bunch now and then. That is a peak only to a pool that has shrunk meanwhile.
	usual := quantile(points, 0.5, concurrent)
	var lastBusy time.Time
	for _, p := range points {
		standsOut := p.concurrent >= usual+byChance*(1+math.Sqrt(usual))
		if p.concurrent < most/2 || !standsOut && !wantsWarmth(p.cause) {
			continue
		}
		if !lastBusy.IsZero() && p.Start().Sub(lastBusy) >= 2*peakSpan {
			l.PeakGap = max(l.PeakGap, p.Start().Sub(lastBusy))
		}
		lastBusy = p.End
	}
}

func wantsWarmth(cause report.Cause) bool {
	return slices.Contains(diagnose.Of(cause).Cures, report.SettingMinIdle)
}

// burstRate is the whole service's rate in an overload that fitted between
// readings, which the mean over a frame understates. It is 0 without one.
func burstRate(w *report.PoolWindow, findings []report.Finding, usual float64) (rate float64) {
	for _, f := range findings {
		if f.PoolKey != w.PoolKey || f.Cause != diagnose.Overload {
			continue
		}
		var sum float64
		for i := range w.Instances {
			in := &w.Instances[i]
			episode := frame.MergePoolFrames(frame.OverTime, frame.Between(in.Frames, f.Since, f.Until.Or(w.Now)))
			if burst, ok := report.BurstIn(episode, usual/float64(len(w.Instances))); ok && in.Resolution > 2*peakSpan && episode.Span < 3*in.Resolution {
				sum += burst.Rate
			}
		}
		rate = max(rate, sum)
	}
	return rate
}

// atOnce is how many callers needed a connection at the same moment. Their number
// says that only in a step that stands out from its second: otherwise it is a backlog.
func (l *Load) atOnce(p point) float64 {
	switch peak := l.Whole.Peak.PerSecond; {
	case peak == 0:
		return p.concurrent // The source counts no arrivals, so this is all there is.
	case p.Rate(p.came) >= 2*peak, !p.harmed && p.hold() <= contendedHold*l.Whole.Hold:
		return min(p.concurrent, p.active+float64(p.came))
	}
	return 0
}

// troublesOf takes the sizes from the frames, since the settings may have changed since.
func troublesOf(w *report.PoolWindow, findings []report.Finding) (troubles []Trouble) {
	for _, f := range findings {
		if f.PoolKey != w.PoolKey || diagnose.Of(f.Cause).HidesDemand {
			continue
		}
		for i := range w.Instances {
			in := &w.Instances[i]
			during := frame.Between(in.Frames, f.Since, f.Until.Or(w.Now))
			if len(during) == 0 {
				continue
			}
			t := Trouble{Cause: f.Cause, Since: f.Since, Limit: cmp.Or(int(during[0].Limit), in.Settings.Max.Or(0))}
			for _, gate := range in.Gates {
				blamed := f.Cause == diagnose.GateTooTight && (gate.Name == f.Blame || len(in.Gates) == 1)
				if then := frame.After(gate.Frames, f.Since); blamed && len(then) > 0 {
					t.Gate, t.Permits = gate.Name, int(then[0].Permits)
				}
			}
			troubles = append(troubles, t)
			break
		}
	}
	return withTroubles(nil, troubles)
}

func dialsOf(w *report.PoolWindow) (usual, slow time.Duration) {
	sketch := dialSketch(w)
	return sketch.Mean(), sketch.Quantile(0.99)
}

func dialSketch(w *report.PoolWindow) frame.Sketch {
	var dials frame.Histogram
	for i := range w.Instances {
		in := &w.Instances[i]
		for j := range in.Frames {
			dials.Merge(in.Frames[j].Dial)
		}
		for _, c := range in.Conns {
			dials.Add(c.Dial)
		}
	}
	return dials.Sketch()
}

// patienceOf goes by the frames in which callers gave up, waiting or in the middle of a query.
func patienceOf(w *report.PoolWindow) (patience time.Duration) {
	for i := range w.Instances {
		for j := range w.Instances[i].Frames {
			f := &w.Instances[i].Frames[j]
			if f.Timeouts+f.Closed[frame.CloseCancelled] > 0 && f.Harm.Hurts() {
				patience = max(patience, f.Wait.Quantile(0.9))
			}
		}
	}
	return patience
}

// closingOf goes by the places in the pool that were neither open nor being dialled, although callers waited.
func closingOf(w *report.PoolWindow) time.Duration {
	var missing float64
	var closed int64
	for i := range w.Instances {
		for j := range w.Instances[i].Frames {
			if f := &w.Instances[i].Frames[j]; f.Waiters.Min > 0 && f.Limit > 0 {
				missing += max(0, float64(float32(f.Limit)-f.Total.Mean-f.Opening.Mean)) * f.Span.Seconds()
				closed += f.Closed[frame.CloseCancelled]
			}
		}
	}
	if closed < fewestHolds {
		return 0
	}
	return duration(missing / float64(closed))
}

func diedAfter(w *report.PoolWindow, findings []report.Finding) (least time.Duration) {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f report.Finding) bool { return f.Cause != diagnose.DeadConnections })
	for i := range w.Instances {
		for _, e := range w.Instances[i].Events {
			died := e.Close == frame.CloseBroken || e.Close == frame.CloseFailedPing
			shortest := e.IdleFor >= time.Second/2 && (least == 0 || e.IdleFor < least)
			if died && shortest && causeAt(frame.Period{End: e.At.Add(time.Millisecond), Span: time.Second}, w.PoolKey, findings) != "" {
				least = e.IdleFor
			}
		}
	}
	return least
}
