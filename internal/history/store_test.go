package history

import (
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/reporttest"
)

var (
	start  = time.Date(2026, 11, 27, 20, 0, 0, 0, time.UTC)
	orders = frame.PoolKey{Service: "shop", Pool: "orders"}
	whole  = report.Subject{PoolKey: orders}
	calm   = reporttest.Shop{PoolKey: orders, Gated: true}
	rushed = reporttest.Shop{PoolKey: orders, Gated: true, Rush: between(150*time.Second, 160*time.Second)}
)

// between is a range, counted from start.
func between(from, to time.Duration) report.Range {
	return report.Range{From: start.Add(from), To: start.Add(to)}
}

func open(tb testing.TB, options Options) *Store {
	tb.Helper()
	s, err := Open(options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(s.Close)
	return s
}

// watch records a report after each step of r. Each has the frames of the last kept.
func watch(tb testing.TB, s *Store, shop reporttest.Shop, r report.Range, step, kept time.Duration) {
	tb.Helper()
	for now := r.From.Add(step); !now.After(r.To); now = now.Add(step) {
		s.Record(tb.Context(), shop.Report(report.Range{From: now.Add(-kept), To: now}))
		if warning := s.Warning(); warning != "" {
			tb.Fatal(warning)
		}
	}
}

func must[T any](tb testing.TB) func(T, error) T {
	return func(value T, err error) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

func timeline(tb testing.TB, s *Store, of report.Subject, r report.Range) report.Timeline {
	tb.Helper()
	return must[report.Timeline](tb)(s.Timeline(tb.Context(), of, r))
}

func TestEveryTierKeepsCountsPeaksAndPercentiles(t *testing.T) {
	s, shop, watched := open(t, Options{}), rushed, between(0, 5*time.Minute)
	shop.Instances = 2
	// Reports overlap, and end in the middle of a second.
	watch(t, s, shop, watched, 6250*time.Millisecond, 6250*time.Millisecond+time.Second)
	summary := func(frames []frame.PoolFrame) [4]int64 {
		sum := frame.MergePoolFrames(frame.OverTime, frame.Between(frames, watched.From, start.Add(time.Hour)))
		return [4]int64{sum.Attempts, sum.Timeouts, int64(sum.Waiters.Max) / 1000, int64(sum.Wait.Quantile(0.99))}
	}
	for _, instance := range []string{"", "shop-2"} {
		want := summary(shop.Window(watched).Only(instance).Timeline(watched, time.Second).Pool)
		for _, length := range []time.Duration{6 * time.Minute, time.Hour, 24 * time.Hour, 30 * 24 * time.Hour} {
			r := report.Range{From: watched.To.Add(-length), To: watched.To}
			frames := timeline(t, s, report.Subject{PoolKey: orders, Instance: instance}, r).Pool
			if got := summary(frames); got != want || len(frames) > int(length/r.Step()) {
				t.Errorf("instance %q over %s: %d frames give %v, want %v", instance, length, len(frames), got, want)
			}
		}
	}
	if sale := timeline(t, s, report.Subject{PoolKey: frame.PoolKey{Service: "shop"}}, watched).Sale; len(sale) != 300 {
		t.Errorf("the sale has %d frames", len(sale))
	}
	samples := timeline(t, s, report.Subject{Database: "db:5432/shop"}, between(-24*time.Hour, time.Hour)).Sessions
	if peak := report.MergeDatabaseSamples(frame.OverTime, samples); peak.Counts[report.SessionLocked] != 187 {
		t.Errorf("the database's peak is %v", peak.Counts)
	}
}

func TestAnIncidentIsKeptWholeWithTwoMinutesAroundIt(t *testing.T) {
	s := open(t, Options{})
	watch(t, s, rushed, between(150*time.Second, 152*time.Second), time.Second, 3*time.Minute)
	watch(t, s, rushed, between(152*time.Second, 300*time.Second), 2*time.Second, 3*time.Second)
	if n := len(s.Incidents()); n != 1 {
		t.Fatalf("%d incidents", n)
	}
	r := must[*report.Recording](t)(s.Recording(t.Context(), s.Incidents()[0].ID))
	impact := report.ImpactOf(rushed.Window(rushed.Rush).Timeline(rushed.Rush, frame.FrameLength))
	if i := r.Incident; !i.Since.Equal(rushed.Rush.From) || !i.Until.Or(start).Equal(rushed.Rush.To) || i.Cause != diagnose.LockContention || i.Impact != impact {
		t.Errorf("the incident is %#v, want the rush and an impact of %+v", i, impact)
	}
	want := rushed.Window(between(30*time.Second, 282*time.Second)).Instances[0].Frames
	if diff := cmp.Diff(want, r.Report.Pools[0].Instances[0].Frames); diff != "" {
		t.Errorf("frames (-want +got):\n%.2000s", diff)
	}
	worst := r.AtWorst()
	sample, _ := worst.Pools[0].Database.Latest()
	if worst.Pools[0].State() != report.StateExhausted || len(worst.Pools[0].Instances[0].Callers.Holders) == 0 || len(sample.Sessions) == 0 {
		t.Error("the worst moment lacks its state, holders or sessions")
	}
}

func TestEveryPoolOfAFleetWideBurstGetsItsIncident(t *testing.T) {
	const pools = 500
	burst := between(5*time.Second, 8*time.Second)
	// The second store's write takes so long that the whole burst falls between two.
	for _, step := range []time.Duration{2 * time.Second, 10 * time.Second} {
		s := open(t, Options{})
		for now := time.Second; now <= 35*time.Second; now += step {
			rep := &report.Report{Snapshot: report.Snapshot{Now: start.Add(now)}}
			w := reporttest.Shop{PoolKey: orders, Rush: burst}.Window(between(0, min(now, 12*time.Second)))
			for i := range pools {
				w.Pool, w.Instances[0].Stale = strconv.Itoa(i), now > 15*time.Second
				rep.Pools = append(rep.Pools, w)
			}
			s.Record(t.Context(), rep)
		}
		incidents := s.Incidents()
		if len(incidents) != pools {
			t.Fatalf("with a write every %s: %d incidents, want %d; %s", step, len(incidents), pools, s.Warning())
		}
		for _, i := range incidents {
			if !i.Since.Equal(burst.From) || !i.Until.Or(start).Equal(burst.To) || i.Impact.Harmed == 0 || i.Impact != incidents[0].Impact {
				t.Fatalf("with a write every %s: %#v, want the whole burst", step, i)
			}
		}
	}
}

func TestALargeIncidentIsReadWithNoTemporaryFile(t *testing.T) {
	s := open(t, Options{Dir: t.TempDir()})
	watch(t, s, rushed, between(150*time.Second, 152*time.Second), time.Second, time.Second)
	id := s.Incidents()[0].ID
	// Parts that do not compress, and come to more than SQLite's cache.
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for number := 100; number < 108; number++ {
		if err := s.change(t.Context(), func(db *transaction) {
			putPart(db, id, number, report.Report{Snapshot: report.Snapshot{Targets: []report.Target{{Name: hex.EncodeToString(noise)}}}})
		}); err != nil {
			t.Fatal(err)
		}
	}

	// A temporary file has no name, but is open while its rows are read.
	descriptors := func() int { return len(must[[]os.DirEntry](t)(os.ReadDir("/dev/fd"))) }
	err := s.read(t.Context(), func(db *transaction) {
		listIncidents(db)
		before := descriptors()
		db.each("read parts", []any{id}, []any{new(int), new([]byte)}, func() {
			if descriptors() > before {
				db.note(errors.New("SQLite opened a temporary file"))
			}
		})
	})
	if err != nil {
		t.Error(err)
	}
}

func TestAPoolThatDiedInTroubleOpensNoSecondIncident(t *testing.T) {
	s, last := open(t, Options{}), between(140*time.Second, 155*time.Second)
	record := func(now time.Duration, findings bool) {
		rep := rushed.Report(last)
		rep.Now = start.Add(now)
		if !findings {
			rep.Findings, rep.Pools = nil, nil
		}
		s.Record(t.Context(), rep)
	}
	record(155*time.Second, true)
	record(3*time.Minute, false)
	if all := s.Incidents(); len(all) != 1 || !all[0].Until.IsKnown() {
		t.Fatalf("want one incident that is over, not %+v", all)
	}
	// Prometheus goes on serving the pool's last scrapes.
	record(4*time.Minute, true)
	if all := s.Incidents(); len(all) != 1 {
		t.Errorf("%d incidents", len(all))
	}
}

func TestABusyPoolThatIsWellHasNoIncidentAndTakesAtMost30MBADay(t *testing.T) {
	expectDailyBytes(t, calm, 30e6)
}

func expectDailyBytes(t *testing.T, shop reporttest.Shop, most int64) {
	t.Helper()
	const watched = 20 * time.Minute
	s := open(t, Options{Dir: t.TempDir()})
	record := func(from, to time.Duration) (used int64) {
		for ; from < to; from += time.Minute {
			r := between(from, from+time.Minute)
			s.Record(t.Context(), &report.Report{Snapshot: report.Snapshot{Now: r.To, Pools: []report.PoolWindow{shop.Window(r)}}})
		}
		return usedBytes(t, s) - scan(t, s, namesBytes)
	}
	before := record(0, 2*time.Minute)
	daily := (record(2*time.Minute, 2*time.Minute+watched) - before) * int64(24*time.Hour/watched)
	// Every route comes by in the day, and is stored once.
	daily += scan(t, s, namesBytes) * int64(shop.Routes) / max(1, scan(t, s, "SELECT count(*) FROM names WHERE kind = ?", namePath))
	t.Logf("%.1f MB a day with %d routes", float64(daily)/1e6, shop.Routes)
	if daily <= 0 || daily > most || len(s.Incidents()) > 0 || s.Warning() != "" {
		t.Errorf("%d bytes a day, and %d incidents. %s", daily, len(s.Incidents()), s.Warning())
	}
}

const namesBytes = "SELECT sum(pgsize) FROM dbstat WHERE name = 'names'"

func scan(t *testing.T, s *Store, query string, args ...any) (n int64) {
	t.Helper()
	if err := s.writer.QueryRowContext(t.Context(), query, args...).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

func usedBytes(tb testing.TB, s *Store) (used int64) {
	tb.Helper()
	if err := s.read(tb.Context(), func(db *transaction) { used = integer(db, "used bytes") }); err != nil {
		tb.Fatal(err)
	}
	return used
}

func keep(t *testing.T, s *Store, now time.Duration, r report.Range) string {
	t.Helper()
	return must[string](t)(s.Keep(t.Context(), "load test", calm.Report(between(now-time.Second, now)), orders, r))
}

func TestSecondsExpireThenMinutesButRecordingsStay(t *testing.T) {
	s, first := open(t, Options{MaxAge: 48 * time.Hour}), between(0, 3*time.Minute)
	watch(t, s, rushed, between(140*time.Second, 180*time.Second), 20*time.Second, 3*time.Minute)
	id := keep(t, s, 3*time.Minute, first)
	for _, c := range []struct {
		at                time.Duration
		frames, incidents int
	}{{time.Hour, 180, 2}, {25 * time.Hour, 3, 2}, {50 * time.Hour, 0, 1}} {
		watch(t, s, calm, between(c.at, c.at+time.Second), time.Second, time.Second)
		if frames := len(timeline(t, s, whole, first).Pool); frames != c.frames || len(s.Incidents()) != c.incidents {
			t.Errorf("after %s: %d frames and %d incidents, want %d and %d", c.at, frames, len(s.Incidents()), c.frames, c.incidents)
		}
	}
	if r := must[*report.Recording](t)(s.Recording(t.Context(), id)); len(r.Report.Pools[0].Instances[0].Frames) != 180 || r.Incident.Impact.Timeouts == 0 {
		t.Errorf("the recording is %#v", r.Incident)
	}
	if err := s.Delete(t.Context(), id); err != nil || len(s.Incidents()) > 0 {
		t.Errorf("deleting: %v, leaving %v", err, s.Incidents())
	}
}

func TestAStallCountsThoseStillWaitingAsHarmedInARecordingAndInItsIncident(t *testing.T) {
	s, r := open(t, Options{}), between(0, 10*time.Second)
	rep := calm.Report(r)
	var waits frame.Histogram
	waits.AddN(time.Second, 300)
	frames := rep.Pools[0].Instances[0].Frames
	for i := range frames {
		f := &frames[i]
		f.Acquired, f.Wait, f.Waiters, f.Waiting = 0, frame.Sketch{}, frame.Steady(300), waits.Sketch()
		f.Full = f.Span
	}
	rep.Pools[0].Assess()
	must[string](t)(s.Keep(t.Context(), "stall", rep, orders, r))
	s.Record(t.Context(), rep)
	both := s.Incidents()
	if len(both) != 2 {
		t.Fatalf("history has %+v", both)
	}
	for _, i := range both {
		if i.Impact.Harmed != 300 || i.Impact.Callers != 300 {
			t.Errorf("%q has %+v", i.Name, i.Impact)
		}
	}
}

func TestARecordingHasEachNamedCauseOnce(t *testing.T) {
	s, r := open(t, Options{}), between(140*time.Second, 155*time.Second)
	rep := rushed.Report(r)
	named, unexplained := rep.Findings[0], rep.Findings[0]
	unexplained.Cause = report.CauseUnexplained
	rep.Findings = []report.Finding{unexplained, named, unexplained, named}
	id := must[string](t)(s.Keep(t.Context(), "sale", rep, orders, r))
	if got := must[*report.Recording](t)(s.Recording(t.Context(), id)).Report.Findings; len(got) != 1 || got[0].Cause != named.Cause {
		t.Errorf("the findings are %+v", got)
	}
}

func TestRecordingsMayTakeHalfOfTheSizeLimit(t *testing.T) {
	s, r := open(t, Options{MaxBytes: 400_000}), between(0, time.Minute)
	rep := calm.Report(r)
	var err error
	for err == nil {
		_, err = s.Keep(t.Context(), "load test", rep, orders, r)
	}
	if !strings.Contains(err.Error(), "over half") || len(s.Incidents()) == 0 || s.Warning() != "" {
		t.Errorf("after %d recordings: %v; %s", len(s.Incidents()), err, s.Warning())
	}
}

func TestTheOldestSecondsGiveWayToTheSizeLimit(t *testing.T) {
	const limit = 800_000
	s := open(t, Options{MaxBytes: limit})
	watch(t, s, calm, between(0, 30*time.Minute), time.Minute, time.Minute)
	oldest, newest := timeline(t, s, whole, between(0, time.Minute)).Pool, timeline(t, s, whole, between(25*time.Minute, 26*time.Minute)).Pool
	if used := usedBytes(t, s); used > limit || len(oldest) != 1 || len(newest) != 60 {
		t.Errorf("%d bytes; %d frames of the oldest minute and %d of a recent one", used, len(oldest), len(newest))
	}
}

func TestLastNightsPeakIsEvidenceThisAfternoon(t *testing.T) {
	s := open(t, Options{})
	watch(t, s, rushed, between(0, 5*time.Minute), time.Minute, time.Minute)
	watch(t, s, calm, between(18*time.Hour, 18*time.Hour+2*time.Minute), time.Minute, time.Minute)
	live := calm.Window(between(18*time.Hour, 18*time.Hour+time.Second))
	peaks := must[[]report.PoolWindow](t)(s.Peaks(t.Context(), live, 3))
	if len(peaks) != 2 || peaks[0].Summary(time.Hour).Timeouts == 0 || peaks[1].Summary(time.Hour).Timeouts > 0 || peaks[0].GateSummary(time.Hour).Permits != 160 {
		t.Fatalf("%d peaks; want the rush with its gate, then the afternoon", len(peaks))
	}

	first, second := keep(t, s, 19*time.Hour, between(0, time.Minute)), keep(t, s, 19*time.Hour, between(time.Minute, 2*time.Minute))
	for _, c := range []struct {
		id     string
		chosen bool
		want   string
	}{{first, true, first}, {second, true, second}, {first, false, second}, {second, false, ""}} {
		if err := s.Choose(t.Context(), c.id, c.chosen); err != nil {
			t.Fatal(err)
		}
		var got string
		for _, incident := range s.Incidents() {
			if incident.Evidence {
				got += incident.ID
			}
		}
		if got != c.want {
			t.Errorf("the evidence is %q, want %q", got, c.want)
		}
	}
}

// BenchmarkTimeline reads the longest range of each tier, from a month of a busy pool.
func BenchmarkTimeline(b *testing.B) {
	const month = 30 * 24 * time.Hour
	s := open(b, Options{Dir: b.TempDir()})
	watch(b, s, calm, between(month-90*time.Minute, month), time.Minute, time.Minute)
	sample := calm.Window(between(0, time.Minute)).Timeline(between(0, time.Minute), time.Minute)
	pool, gate := sample.Pool[0], sample.Gate[0]
	err := s.change(b.Context(), func(db *transaction) {
		for t, span := range map[tier]time.Duration{tierMinute: time.Minute, tierHour: time.Hour} {
			for at := start; at.Before(start.Add(month - 2*time.Hour)); at = at.Add(span) {
				pool.Period = frame.Period{End: at.Add(span), Span: span}
				gate.Period = pool.Period
				db.exec("put slot", s.recorder.series[seriesKey{poolKind.name, whole}].id, t, at.Unix(), 0, poolKind.encode(pool))
				db.exec("put slot", s.recorder.series[seriesKey{gateKind.name, whole}].id, t, at.Unix(), 0, gateKind.encode(gate))
			}
		}
	})
	if err != nil {
		b.Fatal(err)
	}
	for _, length := range []time.Duration{80 * time.Minute, 80 * time.Hour, month} {
		b.Run(length.String(), func(b *testing.B) {
			for b.Loop() {
				if n := len(timeline(b, s, whole, between(month-length, month)).Pool); n < 300 {
					b.Fatalf("%d frames", n)
				}
			}
		})
	}
}

// BenchmarkRecord writes one second of 500 busy pools, with its share of the rollups.
func BenchmarkRecord(b *testing.B) {
	s := open(b, Options{Dir: b.TempDir()})
	for now := time.Second; b.Loop(); now += time.Second {
		b.StopTimer()
		w := calm.Window(between(now-time.Second, now))
		rep := &report.Report{Snapshot: report.Snapshot{Now: w.Now}}
		for i := range 500 {
			w.Service = strconv.Itoa(i)
			rep.Pools = append(rep.Pools, w)
		}
		b.StartTimer()
		s.Record(b.Context(), rep)
		if s.Warning() != "" {
			b.Fatal(s.Warning())
		}
	}
}

func TestAnInstanceThatIsFoundLateOrLeavesIsInItsServicesPast(t *testing.T) {
	s, shop := open(t, Options{}), reporttest.Shop{PoolKey: orders, Instances: 2}
	all := between(0, 100*time.Second)
	want := shop.Window(all).Timeline(all, time.Second).Pool
	for now := 5 * time.Second; now <= 100*time.Second; now += 5 * time.Second {
		rep := shop.Report(between(0, now))
		w := &rep.Pools[0]
		switch {
		case now < 50*time.Second:
			w.Instances = w.Instances[:1]
		case now == 100*time.Second:
			w.Instances, w.Departed = w.Instances[:1], w.Instances[1:]
		}
		s.Record(t.Context(), rep)
	}
	r := between(10*time.Second, 100*time.Second)
	got := frame.MergePoolFrames(frame.OverTime, timeline(t, s, whole, r).Pool).Attempts
	if want := frame.MergePoolFrames(frame.OverTime, frame.Between(want, r.From, r.To)).Attempts; got != want {
		t.Errorf("%d callers, want %d", got, want)
	}
}
