package advise

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// SilentKept is how long a pool keeps its advice after its last report.
const SilentKept = 24 * time.Hour

// Advisor advises on successive snapshots, and adds up the evidence in them. The zero
// value is ready; it is not safe for concurrent use.
type Advisor struct {
	pools map[frame.PoolKey]*record
	// subjects are those of the last update.
	subjects []*Subject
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
	// advised is set while last is drawn from the present evidence. It was worked out for subject, with limit as its maximum.
	advised bool
	subject *Subject
	limit   int
	// budgets are those of the last update, which all its subjects share.
	budgets []*report.Budget
}

// Update takes the next snapshot with its findings, and returns the advice on every pool.
// A pool that has gone silent keeps its last advice: one that died under load needs it most.
func (a *Advisor) Update(rep *report.Report) []report.Advice {
	live := make([]turn, 0, len(rep.Pools))
	var kept []report.Advice
	findingsOf := report.ByPool(rep.Findings)
	for i := range rep.Pools {
		w := &rep.Pools[i]
		if len(w.Fresh()) > 0 {
			live = append(live, turn{window: w, findings: findingsOf[w.PoolKey], record: a.recordOf(w.PoolKey)})
		} else if m := a.pools[w.PoolKey]; m != nil {
			kept, m.advised, m.subject = append(kept, m.last...), false, nil
		}
	}
	for _, t := range takeTurns(live) {
		t.expire(rep.Now)
		t.add(measureWithSale(t.window, t.findings, rep.Sales, t.routesFrom))
		t.measured = rep.Now
	}
	advice := a.advise(live, rep.Sales)
	for key, m := range a.pools {
		unseen := rep.Now.Sub(frame.Later(m.measured, m.load.At))
		if unseen > SilentKept {
			m.last, m.advised = nil, false
		}
		if m.chosen == nil && (unseen > EvidenceKept || !m.load.Peak && unseen > SilentKept) {
			delete(a.pools, key)
		}
	}
	return append(advice, kept...)
}

// advise returns the advice on each pool. Among many, one that has no news keeps its words, unless its share of a budget has changed.
func (a *Advisor) advise(live []turn, sales []report.SaleWindow) []report.Advice {
	stands := func(t turn) bool { return t.advised && len(live) > measuredAtOnce }
	var planned []turn
	var subjects []Subject
	a.subjects = make([]*Subject, len(live))
	for i, t := range live {
		if !stands(t) {
			t.subject = new(SubjectOf(t.window, sales, t.findings, t.evidence()))
		}
		a.subjects[i], t.budgets = t.subject, t.window.Budgets
		if shares := len(t.budgets) > 0 || t.subject.Given.Knee != nil; shares || !stands(t) {
			planned, subjects = append(planned, t), append(subjects, *t.subject)
			subjects[len(subjects)-1].Budgets = t.budgets
		}
	}
	for i, p := range plansOf(subjects) {
		if t := planned[i]; !stands(t) || t.limit != p.limitedTo() {
			t.last, t.limit, t.advised = []report.Advice{p.finish()}, p.limitedTo(), true
		}
	}
	advice := make([]report.Advice, len(live))
	for i, t := range live {
		advice[i] = t.last[0]
	}
	return advice
}

// Subjects returns those of the last update.
func (a *Advisor) Subjects() []Subject {
	subjects := make([]Subject, len(a.subjects))
	for i, s := range a.subjects {
		subjects[i] = *s
		if m := a.pools[s.PoolKey]; m != nil {
			subjects[i].Budgets = m.budgets
		}
	}
	return subjects
}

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
	m.chosen, m.advised = nil, false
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
	if m.chosen == nil {
		return m.load
	}
	// A gate that was added since is no load, but part of the service as it now is.
	chosen := *m.chosen
	for _, g := range m.load.Gates {
		if chosen.gate(g.Name).Name == "" {
			chosen.Gates = append(slices.Clip(chosen.Gates), GateLoad{Route: Route{Name: g.Name}, Routes: g.Routes, Since: g.Since})
		}
	}
	return chosen
}

func (m *record) add(next Load) {
	m.set(m.load.With(next))
	m.advised = false
}

func (m *record) expire(now time.Time) {
	if now.Sub(m.expired) >= time.Hour {
		m.expired = now
		m.set(m.load.since(now.Add(-EvidenceKept)))
	}
}

func (m *record) set(load Load) {
	m.load, m.changed = load, m.changed || !reflect.DeepEqual(load, m.load)
}
