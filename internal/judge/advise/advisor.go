package advise

import (
	"cmp"
	"hash/crc32"
	"reflect"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// A troubled pool is measured every troubledEvery, and any other every calmEvery.
	troubledEvery = time.Second
	calmEvery     = 10 * time.Second
	// calmOverlap is how much of what was measured before goes into a calm pool's routes again.
	calmOverlap = 20 * time.Second
	// SilentKept is how long a pool keeps its advice after its last report.
	SilentKept = 24 * time.Hour
)

// Advisor advises on successive snapshots, and adds up the evidence in them. The zero
// value is ready; it is not safe for concurrent use.
type Advisor struct {
	pools map[frame.PoolKey]*record
	// subjects are those of the last update.
	subjects []Subject
}

type record struct {
	load Load
	// chosen is that of the recording that the operator chose, which stands in for load.
	chosen            *Load
	measured, expired time.Time
	// changed is set until Changes has returned load.
	changed bool
	// last is the advice from when the pool last reported.
	last []report.Advice
}

// Update takes the next snapshot with its findings, and returns the advice on every pool.
// A pool that has gone silent keeps its last advice: one that died under load needs it most.
func (a *Advisor) Update(rep *report.Report) []report.Advice {
	var subjects []Subject
	var kept []report.Advice
	findingsOf := report.ByPool(rep.Findings)
	for i := range rep.Pools {
		w := &rep.Pools[i]
		if len(w.Fresh()) == 0 {
			if m := a.pools[w.PoolKey]; m != nil {
				kept = append(kept, m.last...)
			}
			continue
		}
		findings := findingsOf[w.PoolKey]
		m := a.recordOf(w.PoolKey)
		if routesFrom, due := m.due(w, findings); due {
			m.expire(rep.Now)
			m.add(measureWithSale(w, findings, rep.Sales, routesFrom))
			m.measured = rep.Now
		}
		subjects = append(subjects, SubjectOf(w, rep.Sales, findings, m.evidence()))
	}
	a.subjects = subjects
	advice := Advise(subjects)
	for i := range advice {
		a.recordOf(advice[i].PoolKey).last = []report.Advice{advice[i]}
	}
	for key, m := range a.pools {
		unseen := rep.Now.Sub(frame.Later(m.measured, m.load.At))
		if unseen > SilentKept {
			m.last = nil
		}
		if m.chosen == nil && (unseen > EvidenceKept || !m.load.Peak && unseen > SilentKept) {
			delete(a.pools, key)
		}
	}
	return append(advice, kept...)
}

// Subjects returns those of the last update. The caller must not change them.
func (a *Advisor) Subjects() []Subject { return a.subjects }

// Recall adds a report from the past to the evidence.
func (a *Advisor) Recall(past *report.Report) {
	for i := range past.Pools {
		a.recordOf(past.Pools[i].PoolKey).add(measureWithSale(&past.Pools[i], past.Findings, past.Sales, time.Time{}))
	}
}

// Restore starts a pool from stored evidence.
func (a *Advisor) Restore(pool frame.PoolKey, stored Load) { a.recordOf(pool).load = stored }

// Choose makes a recording the only evidence for its pool. With nil, what has added up meanwhile counts again.
func (a *Advisor) Choose(pool frame.PoolKey, recording *report.Recording) {
	m := a.recordOf(pool)
	m.chosen = nil
	if recording != nil {
		// Its findings are as they stood at the worst moment, and its frames run on past their end.
		findings := slices.Clone(recording.Report.Findings)
		for i, f := range findings {
			findings[i].Until = cmp.Or(f.Until, recording.Incident.Until)
		}
		w, _ := recording.Report.Pool(pool)
		m.chosen = new(measureWithSale(&w, findings, recording.Report.Sales, time.Time{}))
	}
}

// Changes returns the evidence that has changed since the last call.
func (a *Advisor) Changes() map[frame.PoolKey]Load {
	changes := map[frame.PoolKey]Load{}
	for key, m := range a.pools {
		if m.changed {
			changes[key], m.changed = m.load, false
		}
	}
	return changes
}

// HasPeak reports whether a pool's evidence has one.
func (a *Advisor) HasPeak(pool frame.PoolKey) bool {
	m, known := a.pools[pool]
	return known && m.evidence().Peak
}

func (a *Advisor) recordOf(key frame.PoolKey) *record {
	if a.pools == nil {
		a.pools = map[frame.PoolKey]*record{}
	}
	if a.pools[key] == nil {
		a.pools[key] = &record{}
	}
	return a.pools[key]
}

func (m *record) evidence() Load {
	if m.chosen != nil {
		return *m.chosen
	}
	return m.load
}

func (m *record) add(next Load) { m.set(m.load.With(next)) }

func (m *record) expire(now time.Time) {
	if now.Sub(m.expired) >= time.Hour {
		m.expired = now
		m.set(m.load.since(now.Add(-EvidenceKept)))
	}
}

func (m *record) set(load Load) {
	m.load, m.changed = load, m.changed || !reflect.DeepEqual(load, m.load)
}

// due spreads the calm pools' turns over time, so that a large fleet is not measured all at once.
// Trouble is measured with the whole window, which has the calm before it.
func (m *record) due(w *report.PoolWindow, findings []report.Finding) (routesFrom time.Time, due bool) {
	troubled := slices.ContainsFunc(findings, func(f report.Finding) bool { return w.Now.Sub(f.Until.Or(w.Now)) < calmOverlap })
	shedding := len(w.Instances[0].Gates) > 0 && w.GateSummary(calmOverlap).Rejected() > 0
	if troubled || shedding || len(w.Instances[0].Frames) < int(calmEvery/frame.FrameLength) || w.State() != report.StateOK {
		return time.Time{}, w.Now.Sub(m.measured) >= troubledEvery
	}
	offset := time.Duration(crc32.ChecksumIEEE([]byte(w.String()))) * time.Microsecond % calmEvery
	return m.measured.Add(-calmOverlap), !w.Now.Add(offset).Truncate(calmEvery).Equal(m.measured.Add(offset).Truncate(calmEvery))
}
