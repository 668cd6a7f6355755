package history

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/reporttest"
)

func TestAnIncidentAndARecordingKeepTheInstanceThatLeftBeforeThem(t *testing.T) {
	s, watched, left := open(t, Options{}), between(0, 40*time.Second), start.Add(20*time.Second)
	rep := reporttest.Shop{PoolKey: orders, Instances: 2, Routes: 2, Rush: between(35*time.Second, time.Minute)}.Report(watched)
	w := &rep.Pools[0]
	gone := w.Instances[1]
	gone.Frames, gone.Profiles, gone.Stale = frame.Between(gone.Frames, start, left), frame.Between(gone.Profiles, start, left), true
	w.Instances, w.Departed, w.Deploys = w.Instances[:1], []report.InstanceWindow{gone}, []report.Deploy{{Since: left, Until: left, From: "v1", To: "v2", Instances: 1}}
	s.Record(t.Context(), rep)
	incident := s.Incidents()[0].ID
	recording := must[string](t)(s.Keep(t.Context(), "the deploy", rep, orders, watched))

	for _, id := range []string{incident, recording} {
		read := must[*report.Recording](t)(decodeFile(must[[]byte](t)(s.Export(t.Context(), id))))
		past := read.Report.Timeline(whole, watched, 10*time.Second)
		var limits []int32
		for _, f := range past.Pool {
			limits = append(limits, f.Limit)
		}
		if !slices.Equal(limits, []int32{400, 400, 200, 200}) || len(past.Deploys) != 1 || past.Profiles[0].Connections() < 60 {
			t.Errorf("%s has the maxima %v, the deploys %v and %g connections held", id, limits, past.Deploys, past.Profiles[0].Connections())
		}
		if state := read.AtWorst().Pools[0].State(); len(read.Report.Pools[0].Instances) != 1 || state != report.StateExhausted {
			t.Errorf("in %s, the one that left counts as an instance, or the pool is %s", id, state)
		}
	}
}

func TestAFindingIsStoredOnceHoweverItsStartMovesAndExpiresWithTheRest(t *testing.T) {
	s := open(t, Options{MaxAge: time.Hour})
	for i, since := range []time.Duration{155 * time.Second, 152 * time.Second, 150 * time.Second} {
		rep := rushed.Report(between(2*time.Minute, time.Duration(157+i)*time.Second))
		rep.Findings[0].Since = start.Add(since)
		s.Record(t.Context(), rep)
	}
	stored := func() []report.KeptFinding {
		return must[[]report.KeptFinding](t)(s.Findings(t.Context(), orders, between(0, time.Hour)))
	}
	if got := stored(); len(got) != 1 || !got[0].Since.Equal(rushed.Rush.From) || len(got[0].Blockers) != 1 {
		t.Errorf("stored %+v", got)
	}
	s.Record(t.Context(), rushed.Report(between(2*time.Hour, 2*time.Hour+time.Second)))
	if closes := must[[]frame.Event](t)(s.Closes(t.Context(), whole, between(0, time.Hour))); len(stored())+len(closes) > 0 {
		t.Errorf("past the age limit, there are %d findings and %d closes", len(stored()), len(closes))
	}
}

func TestALifeKeepsItsDialAndEndsWithItsInstance(t *testing.T) {
	s, two := open(t, Options{}), reporttest.Shop{PoolKey: orders, Instances: 2}
	s.Record(t.Context(), two.Report(between(0, 2*time.Second)))
	rep := two.Report(between(0, 4*time.Second))
	w := &rep.Pools[0]
	w.Instances, w.Departed = w.Instances[:1], w.Instances[1:]
	closed := frame.Event{At: start.Add(3 * time.Second), Kind: frame.EventClosed, Conn: 1, Close: frame.CloseBroken, Age: 3 * time.Second, Uses: 7}
	w.Instances[0].Events = []frame.Event{closed}
	s.Record(t.Context(), rep)
	s.Record(t.Context(), rep)

	closesOf := func(instance string) []frame.Event {
		return must[[]frame.Event](t)(s.Closes(t.Context(), report.Subject{PoolKey: orders, Instance: instance}, between(0, time.Second)))
	}
	closed.Dial = 75 * time.Millisecond
	if diff := cmp.Diff([]frame.Event{closed}, closesOf("shop-1")); diff != "" {
		t.Error(diff)
	}
	if last := closesOf("shop-2"); len(last) != len(w.Departed[0].Conns) || last[0].Close != frame.ClosePoolClosed {
		t.Errorf("the instance that left has the closes %+v", last)
	}
}

func TestAnIncidentOfATightGateLastsWhileItRefusesCallers(t *testing.T) {
	s, refusing := open(t, Options{}), between(10*time.Second, 30*time.Second)
	// Its first second also harms callers at the pool.
	shop := reporttest.Shop{PoolKey: orders, Gated: true, Rush: between(10*time.Second, 11*time.Second)}
	for now := 12 * time.Second; now <= 45*time.Second; now += 3 * time.Second {
		rep := shop.Report(between(0, now))
		rep.Findings = nil
		if refusing.Holds(rep.Now) {
			rep.Findings = []report.Finding{{PoolKey: orders, Cause: "gate_too_tight", Since: refusing.From}}
		}
		gate := rep.Pools[0].Instances[0].Gates[0].Frames
		for i := range gate {
			gate[i].QueueFull = 10
		}
		s.Record(t.Context(), rep)
	}
	got := s.Incidents()
	if len(got) != 1 || !got[0].Until.Or(start).Equal(refusing.To) || got[0].Impact.Rejected != 800 {
		t.Errorf("the incidents are %+v", got)
	}
}
