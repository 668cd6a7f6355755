package advise

import (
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
)

// Load is what a window shows of a whole service's use of its pool.
type Load struct {
	// Peak is set if the pool was busy enough to be sized by; Spiky if that was far above the usual.
	Peak, Spiky bool
	// The rates are callers a second, 0 if the source does not count them.
	PeakRate, UsualRate float64
	// UsualActive and Ungated are connections in use: usually, and outside the gate.
	UsualActive, Ungated float64
	// MostAtOnce is the most callers at once, holding or waiting, that no backlog explains.
	MostAtOnce float64
	// Hold is the uncontended hold; Dial the usual dial, and SlowDial the p99.
	Hold, Dial, SlowDial time.Duration
	// PeakGap is the longest gap between two peaks.
	PeakGap time.Duration
	// DiedAfter is the least idle time after which a connection was found dead.
	DiedAfter time.Duration
	// Cause is the finding at the peak, when each instance had Limit connections and Permits.
	Cause          report.Cause
	Limit, Permits int
	Knee           *report.Knee
	Queue          Queue

	// callers is how many came during the peak, and kneeWork the connection-seconds behind Knee.
	callers, kneeWork float64
}

// Measure reduces a window to its load. The findings say which part not to trust.
func Measure(w *report.PoolWindow, findings []report.Finding) Load {
	all, step := seriesOf(w, findings)
	points := where(all, func(p point) bool { return !diagnose.Of(p.cause).HidesDemand })
	load := Load{Limit: w.Instances[0].Settings.Max.Or(0), Permits: permitsOf(&w.Instances[0]).Or(0)}
	load.Dial, load.SlowDial = dialsOf(w)
	load.DiedAfter = diedAfter(w, findings)
	if len(points) == 0 {
		return load
	}
	load.Hold = uncontendedHold(points)
	load.UsualRate = quantile(points, 0.25, func(p point) float64 { return p.Rate(p.came) })
	load.UsualActive = quantile(where(points, calm), 0.5, active)
	load.Ungated = quantile(where(points, func(p point) bool { return p.shed && !p.harmed }), 0.5, func(p point) float64 { return p.ungated })
	load.findPeak(points, step, float64(load.Limit*len(w.Instances)))
	load.PeakRate = max(load.PeakRate, burstRate(w, findings, load.UsualRate))
	load.Knee, load.kneeWork = estimateKnee(points, load.Hold, w.Database)
	return load
}

func calm(p point) bool {
	return !p.harmed && !p.shed && !diagnose.Of(p.cause).QueuesAtServer
}

// uncontendedHold comes from calm steps. Hold swells under contention, and would
// only recommend the pool that caused it.
func uncontendedHold(points []point) time.Duration {
	timed := where(points, func(p point) bool { return p.holds > 0 })
	if quiet := where(timed, calm); len(quiet) > 0 {
		return quantile(quiet, 0.5, point.hold)
	}
	return quantile(where(timed, func(p point) bool { return p.done == p.holds }), 0.1, point.hold)
}

func (l *Load) findPeak(points []point, step time.Duration, size float64) {
	width := min(len(points), max(1, int(max(peakSpan, l.Hold)/step)))
	var peak []point
	for i := 0; i+width <= len(points); i++ {
		var sum point
		for _, p := range points[i : i+width] {
			sum.came += p.came
			sum.Span += p.Span
		}
		if rate := sum.Rate(sum.came); rate > l.PeakRate {
			l.PeakRate, peak = rate, points[i:i+width]
		}
	}
	var lastBusy time.Time
	most := quantile(points, 1, func(p point) float64 { return p.concurrent })
	for _, p := range points {
		l.MostAtOnce = max(l.MostAtOnce, l.atOnce(p))
		if p.concurrent >= most/2 {
			if !lastBusy.IsZero() && p.Start().Sub(lastBusy) >= 2*peakSpan {
				l.PeakGap = max(l.PeakGap, p.Start().Sub(lastBusy))
			}
			lastBusy = p.End
		}
		if p.Rate(p.came) >= l.PeakRate/2 {
			l.callers += float64(p.came)
		}
	}
	l.Cause = causeOfPeak(points, peak)
	l.Spiky = most >= spike*max(1, quantile(points, 0.25, func(p point) float64 { return p.concurrent }))
	suffered := slices.ContainsFunc(points, func(p point) bool { return p.shed || p.harmed && p.cause != "" })
	busy := size > 0 && most >= max(2, busyShare*size)
	l.Peak = suffered || busy || l.Spiky && most >= max(2*spike, size/4)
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
	switch {
	case l.PeakRate == 0:
		return p.concurrent // The source counts no arrivals, so this is all there is.
	case p.Rate(p.came) >= 2*l.PeakRate, !p.harmed && p.hold() <= contendedHold*l.Hold:
		return min(p.concurrent, p.active+float64(p.came))
	}
	return 0
}

// causeOfPeak is the cause that was active at the peak or, if none was, the last one.
func causeOfPeak(points, peak []point) (cause report.Cause) {
	for _, p := range slices.Concat(points, peak) {
		if p.cause != "" && (p.cause != report.CauseUnexplained || cause == "") {
			cause = p.cause
		}
	}
	return cause
}

func dialsOf(w *report.PoolWindow) (usual, slow time.Duration) {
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
	sketch := dials.Sketch()
	return sketch.Mean(), sketch.Quantile(0.99)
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

func permitsOf(in *report.InstanceWindow) frame.Maybe[int] {
	if len(in.Gates) == 0 {
		return frame.Maybe[int]{}
	}
	return frame.Known(in.Gates[0].Permits)
}
