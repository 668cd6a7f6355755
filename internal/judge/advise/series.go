package advise

import (
	"iter"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

// point is one step of a whole service's pool, or of one of its routes or gates.
type point struct {
	frame.Period
	// came counts every caller, also those whom a gate refused; done counts holds that ran their course.
	came, refused, done, holds int64
	held                       time.Duration
	// active is the mean in use, and ungated the part that no permit explains.
	active, ungated float64
	// lockWaits is the part of active that waited for a lock, and working the part whose sessions were free to work.
	lockWaits, working float64
	// concurrent is the most callers at once, holding or waiting.
	concurrent float64
	// locked is set while its callers queued for locks.
	harmed, shed, locked bool
	// distorted is set while an instance catches up after a stall, or if the view
	// shows that an unexplained trouble's time went elsewhere than the server.
	distorted bool
	// cause is that of the finding that was active, if one was.
	cause report.Cause
}

func (p point) hold() time.Duration { return p.held / time.Duration(max(1, p.holds)) }

func (p point) rate() Rate {
	if p.came == 0 {
		return Rate{}
	}
	return Rate{PerSecond: p.Rate(p.came), Callers: float64(p.came), At: p.End}
}

// sumOf adds up the steps' lengths and counts. Its active is in connection-seconds.
func sumOf(points []point) (sum point) {
	for i := range points {
		p := &points[i]
		sum.End, sum.Span = p.End, sum.Span+p.Span
		sum.came, sum.refused = sum.came+p.came, sum.refused+p.refused
		sum.done, sum.holds, sum.held = sum.done+p.done, sum.holds+p.holds, sum.held+p.held
		sum.active += p.active * p.Span.Seconds()
	}
	return sum
}

// emptyLike returns the pool's steps with no callers in them.
func emptyLike(whole []point) []point {
	points := make([]point, len(whole))
	for i, p := range whole {
		points[i] = point{Period: p.Period, harmed: p.harmed, distorted: p.distorted, cause: p.cause}
	}
	return points
}

// steps finds the pool's steps by time.
type steps struct {
	whole  []point
	length time.Duration
	bySlot map[int64]int
}

func stepsOf(whole []point, length time.Duration) steps {
	s := steps{whole, length, make(map[int64]int, len(whole))}
	for i, p := range whole {
		s.bySlot[p.Slot(length)] = i
	}
	return s
}

// share is the part of a period that falls into one step: the nth of so many, covering ofStep of it.
type share struct {
	nth, parts int64
	ofStep     float64
}

// of divides a count so that the parts add up.
func (s share) of(count int64) int64 { return count*(s.nth+1)/s.parts - count*s.nth/s.parts }

// within yields the steps that a period covers. An incident's profiles are longer than its frames.
func (s steps) within(p frame.Period) iter.Seq2[int, share] {
	return func(yield func(int, share) bool) {
		last, known := s.bySlot[p.Slot(s.length)]
		if !known {
			return
		}
		first := last
		for first > 0 && s.whole[first-1].End.After(p.Start().Add(s.length/2)) {
			first--
		}
		for at := first; at <= last; at++ {
			if !yield(at, share{int64(at - first), int64(last - first + 1), min(1, float64(p.Span)/float64(s.length))}) {
				return
			}
		}
	}
}

// seriesOf adds up a window's instances, step by step. Steps without data are left out.
func seriesOf(w *report.PoolWindow, findings []report.Finding) (points []point, step time.Duration) {
	step = w.Step()
	var longest int
	for i := range w.Instances {
		longest = max(longest, len(w.Instances[i].Frames))
	}
	points, places := make([]point, 0, longest+1), make(map[int64]int, longest)
	at := func(p frame.Period) (*point, float64) {
		slot := p.Slot(step)
		place, known := places[slot]
		if !known {
			place, places[slot] = len(points), len(points)
			points = append(points, point{Period: frame.Period{End: time.Unix(0, (slot+1)*int64(step)), Span: step}})
		}
		// A frame that was cut late is longer than its step.
		points[place].Span = max(points[place].Span, p.Span)
		return &points[place], min(1, float64(p.Span)/float64(step))
	}
	for i := range w.Instances {
		in := &w.Instances[i]
		var caughtUp time.Time
		for j := range in.Frames {
			f := &in.Frames[j]
			p, share := at(f.Period)
			if j > 0 && isStall(&in.Frames[j-1], f) {
				caughtUp = f.End.Add(max(f.Lag, peakSpan))
			}
			p.distorted = p.distorted || f.Start().Before(caughtUp)
			p.came += f.Attempts
			p.done += f.Released - min(f.Released, f.Closed[frame.CloseCancelled])
			p.holds += f.Hold.Count
			p.held += f.Hold.Sum
			p.active += share * float64(f.Active.Mean)
			p.concurrent += share * float64(f.Active.Max+f.Waiters.Max)
			p.harmed = p.harmed || f.Harm.Hurts()
		}
		for _, gate := range in.Gates {
			for j := range gate.Frames {
				f := &gate.Frames[j]
				p, share := at(f.Period)
				p.came += f.Rejected() + f.Cancelled
				p.shed = p.shed || f.Rejected() > 0
				p.ungated -= share * float64(f.InUse.Mean)
			}
		}
	}
	for i := range points {
		p := &points[i]
		p.cause = causeAt(p.Period, w.PoolKey, findings)
		p.locked = p.cause == diagnose.LockContention
		if p.locked && w.Database != nil {
			p.takeSessions(frame.Between(w.Database.Samples, p.Start(), p.End))
		}
		if p.cause == report.CauseUnexplained && w.Database != nil {
			p.distorted = p.distorted || mostlyIdle(frame.Between(w.Database.Samples, p.Start(), p.End), p.active)
		}
		if p.ungated < 0 {
			p.ungated = max(0, p.ungated+p.active)
		}
	}
	slices.SortFunc(points, func(a, b point) int { return a.End.Compare(b.End) })
	return points, step
}

// isStall reports whether the process stood still, so that the callers of that time come all at once after it.
// A flood of callers also makes it late, so only a stall that begins in calm counts.
func isStall(before, f *frame.PoolFrame) bool {
	return f.Lag >= frame.FrameLength && before.Lag < frame.FrameLength && !before.Harm.Hurts()
}

// mostlyIdle reports whether the server worked, or waited on locks, for under half of the connections in use.
func mostlyIdle(samples []report.DatabaseSample, active float64) bool {
	var busy int64
	for _, s := range samples {
		busy += s.Counts[report.SessionRunning] + s.Counts[report.SessionLocked] + s.Counts[report.SessionHidden]
	}
	return float64(busy) < active/2*float64(len(samples))
}

// takeSessions goes by the last look at the server, whose sessions may also be those of other pools.
func (p *point) takeSessions(samples []report.DatabaseSample) {
	if len(samples) > 0 {
		counts := samples[len(samples)-1].Counts
		p.lockWaits = min(p.active, float64(counts[report.SessionLocked]))
		p.working = min(p.active-p.lockWaits, float64(counts[report.SessionRunning]+counts[report.SessionIdleInTransaction]))
	}
}

func causeAt(p frame.Period, pool frame.PoolKey, findings []report.Finding) report.Cause {
	for _, f := range findings {
		if f.PoolKey == pool && p.End.After(f.Since) && p.Start().Before(f.Until.Or(p.End)) {
			return f.Cause
		}
	}
	return ""
}

// quantile returns the value that a share q of the points do not exceed, or 0 if there are none.
func quantile[V float64 | time.Duration](points []point, q float64, value func(point) V) V {
	if len(points) == 0 {
		return 0
	}
	values := make([]V, len(points))
	for i, p := range points {
		values[i] = value(p)
	}
	slices.Sort(values)
	return values[int(q*float64(len(values)-1))]
}

// where may share the points' memory.
func where(points []point, holds func(point) bool) []point {
	// Most often it holds of all or of none, and nothing needs copying.
	first := slices.IndexFunc(points, holds)
	if first < 0 {
		return nil
	}
	points = points[first:]
	if !slices.ContainsFunc(points, func(p point) bool { return !holds(p) }) {
		return slices.Clip(points)
	}
	return slices.DeleteFunc(slices.Clone(points), func(p point) bool { return !holds(p) })
}

func active(p point) float64 { return p.active }
