package advise

import (
	"cmp"
	"hash/crc32"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// A troubled pool is measured every troubledEvery, and any other every calmEvery.
	troubledEvery = time.Second
	calmEvery     = 10 * time.Second
	// PeakKept is how long a peak stays the evidence, unless a greater one comes.
	PeakKept = 24 * time.Hour
	// samePeak is how far two rates may differ and be the same peak, seen twice.
	samePeak = 1.2
)

// Advisor advises on successive snapshots. It remembers each pool's greatest
// peak after that has left the window. The zero value is ready; it is not safe
// for concurrent use.
type Advisor struct {
	pools map[frame.PoolKey]*peakRecord
}

type peakRecord struct {
	load Load
	// peak is the window that load came from, for what-if.
	peak         report.PoolWindow
	at, measured time.Time
	// chosen is set while load is that of a recording that the operator chose.
	chosen bool
	// last is the advice from when the pool last reported.
	last []report.Advice
}

// Update takes the next snapshot with its findings, and returns the advice on every pool but Redis's.
// A pool that has gone silent keeps its last advice: one that died under load needs it most.
func (a *Advisor) Update(rep *report.Report) []report.Advice {
	var subjects []Subject
	var kept []report.Advice
	findingsOf := report.ByPool(rep.Findings)
	for i := range rep.Pools {
		w := &rep.Pools[i]
		if !driver.Of(w.Driver()).UsesDatabase() || len(w.Fresh()) == 0 {
			if m := a.pools[w.PoolKey]; m != nil {
				kept = append(kept, m.last...)
			}
			continue
		}
		findings := findingsOf[w.PoolKey]
		m := a.recordOf(w.PoolKey)
		if !m.chosen && m.due(w, findings) {
			m.take(w, measureWithSale(w, findings, rep.Sales), rep.Now)
		}
		subjects = append(subjects, subjectOf(w, rep.Sales, findings, m.load))
	}
	advice := Advise(subjects)
	for i := range advice {
		a.recordOf(advice[i].PoolKey).last = []report.Advice{advice[i]}
	}
	for key, m := range a.pools {
		if unseen := rep.Now.Sub(m.measured); !m.chosen && (unseen > PeakKept || !m.load.Peak && unseen > time.Hour) {
			delete(a.pools, key)
		}
	}
	return append(advice, kept...)
}

// Recall offers a report from the past. Its peaks count if they are the greatest or, if chosen, in any case.
func (a *Advisor) Recall(past *report.Report, chosen bool) {
	for i := range past.Pools {
		w := &past.Pools[i]
		m := a.recordOf(w.PoolKey)
		if chosen {
			*m = peakRecord{}
		}
		if !m.chosen {
			m.take(w, measureWithSale(w, past.Findings, past.Sales), past.Now)
			m.chosen = chosen
		}
	}
}

// Forget drops what is remembered of a pool, so that the next snapshot starts afresh.
func (a *Advisor) Forget(key frame.PoolKey) { delete(a.pools, key) }

// Peak returns the window that a pool's advice is drawn from, with its load.
func (a *Advisor) Peak(key frame.PoolKey) (report.PoolWindow, Load, bool) {
	m, known := a.pools[key]
	if !known || !m.load.Peak {
		return report.PoolWindow{}, Load{}, false
	}
	return m.peak, m.load, true
}

func (a *Advisor) recordOf(key frame.PoolKey) *peakRecord {
	if a.pools == nil {
		a.pools = map[frame.PoolKey]*peakRecord{}
	}
	if a.pools[key] == nil {
		a.pools[key] = &peakRecord{}
	}
	return a.pools[key]
}

// due spreads the calm pools' turns over time, so that a large fleet is not measured all at once.
func (m *peakRecord) due(w *report.PoolWindow, findings []report.Finding) bool {
	troubled := slices.ContainsFunc(findings, func(f report.Finding) bool { return w.Now.Sub(f.Until.Or(w.Now)) < calmEvery })
	if troubled || len(w.Instances[0].Frames) < int(calmEvery/frame.FrameLength) || w.State() != report.StateOK {
		return w.Now.Sub(m.measured) >= troubledEvery
	}
	offset := time.Duration(crc32.ChecksumIEEE([]byte(w.String()))) * time.Microsecond % calmEvery
	return !w.Now.Add(offset).Truncate(calmEvery).Equal(m.measured.Add(offset).Truncate(calmEvery))
}

// take keeps the greater of two peaks. As a peak leaves the window less and less
// of it is seen, so of two alike the one with more callers stands.
func (m *peakRecord) take(w *report.PoolWindow, next Load, now time.Time) {
	kept := m.load
	greater := next.PeakRate > samePeak*kept.PeakRate || next.PeakRate == 0 && next.MostAtOnce >= kept.MostAtOnce
	fuller := next.PeakRate*samePeak >= kept.PeakRate && next.callers >= kept.callers && next.PeakRate > 0
	outdated := !kept.Peak || now.Sub(m.at) > PeakKept
	m.measured = frame.Later(m.measured, now)
	if outdated || next.Peak && (greater || fuller) {
		m.load, m.at, m.peak = next, now, report.PoolWindow{}
		if next.Peak {
			m.peak = busiestPart(*w)
		}
	} else if next.Cause != "" {
		// Newer trouble says more of the present settings, though its load was less.
		m.load.Cause, m.load.Limit, m.load.Permits = next.Cause, next.Limit, next.Permits
	}
	if now.Sub(m.at) <= PeakKept {
		m.load.learn(kept)
	}
	m.load.learn(next)
}

// learn takes from another window what holds whatever the load.
func (l *Load) learn(other Load) {
	if other.Knee != nil && other.kneeWork >= l.kneeWork {
		l.Knee, l.kneeWork = other.Knee, other.kneeWork
	}
	if other.DiedAfter > 0 {
		l.DiedAfter = min(cmp.Or(l.DiedAfter, other.DiedAfter), other.DiedAfter)
	}
	if other.Queue.Deepest >= l.Queue.Deepest && other.Queue.Drain > 0 {
		l.Queue = other.Queue
	}
	l.Dial, l.SlowDial, l.Hold = cmp.Or(l.Dial, other.Dial), cmp.Or(l.SlowDial, other.SlowDial), cmp.Or(l.Hold, other.Hold)
}
