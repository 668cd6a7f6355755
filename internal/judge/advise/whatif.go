package advise

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// maxCallers bounds a forecast to about a second of one processor.
	maxCallers = 2_000_000
	// replayedSpan is how much of a window is kept for what-if, around its peak.
	replayedSpan = 30 * time.Second
)

// Forecast runs a window's arrivals through a model of its pool, with the
// present settings and with the proposed ones. It is the same each time.
func Forecast(w report.PoolWindow, load Load, now report.InstanceWindow, given report.Given, ask report.WhatIf) (report.Forecast, error) {
	if !w.Facts().Has(frame.FactAttempts|frame.FactHold) || load.Hold == 0 {
		return report.Forecast{}, errors.New("a forecast needs arrivals and hold times, which this pool's source has not given")
	}
	m := newPoolModel(&w, load, &now, given)
	if callers := m.callers() * ask.Load; ask.Load <= 0 || callers > maxCallers {
		return report.Forecast{}, fmt.Errorf("the load must be above 0 and at most %s times the recorded one", words.Number(maxCallers/max(1, m.callers())))
	}
	current := sizes{permits: permitsOf(&now).Or(0), max: now.Settings.Max.Or(maxServers), minIdle: now.Settings.MinIdle.Or(0)}
	proposed := sizes{permits: ask.Permits.Or(current.permits), max: ask.Max.Or(current.max), minIdle: ask.MinIdle.Or(current.minIdle)}
	if proposed.max < 1 || proposed.permits < 0 || proposed.minIdle < 0 {
		return report.Forecast{}, errors.New("the maximum must be at least 1, and no setting may be negative")
	}
	proposed.minIdle = min(proposed.minIdle, proposed.max)
	f := report.Forecast{Current: m.predict(current, ask.Load), Proposed: m.predict(proposed, ask.Load)}
	f.Caveats = m.caveats(f.Proposed, ask.Load)
	return f, nil
}

// sizes is the settings that a what-if can change. With no permits there is no gate.
type sizes struct{ permits, max, minIdle int }

// poolModel is a service's pool as the recording shows it.
type poolModel struct {
	driver      *driver.Driver
	instances   []recorded
	holds       sampler
	dials       sampler
	idleTimeout time.Duration
	gateWait    time.Duration
	// deadline is when a caller gives up, or 0 if none was seen to.
	deadline time.Duration
	// Beyond saturation connections in use, more only slow each other down. It is 0 if they never did.
	saturation float64
	// seen is the most connections that were in use at once.
	seen   int
	coarse bool
}

// recorded is one instance's arrivals.
type recorded struct {
	frames []arrivals
	// total is the connections that it began with.
	total int
	// regular is set if its callers came at even intervals, as from a timer, and not at random.
	regular bool
}

// arrivals is the callers of one frame, of whom together came at the same moment.
type arrivals struct {
	start, span     time.Duration
	count, together int64
}

func newPoolModel(w *report.PoolWindow, load Load, now *report.InstanceWindow, given report.Given) *poolModel {
	m := &poolModel{driver: driver.Of(w.Driver()), idleTimeout: now.Settings.IdleTimeout.Or(0), gateWait: usualGateWait}
	if len(now.Gates) > 0 {
		m.gateWait = now.Gates[0].MaxWait
	}
	var holds, dials frame.Histogram
	var gaveUp time.Duration
	for i := range w.Instances {
		in := &w.Instances[i]
		if len(in.Frames) == 0 {
			continue
		}
		m.instances = append(m.instances, recordedOf(in))
		m.coarse = m.coarse || in.Resolution > time.Second
		var most int32
		for j := range in.Frames {
			f := &in.Frames[j]
			if f.Closed[frame.CloseCancelled] == 0 && f.Hold.Mean() <= load.Hold*3/2 {
				holds.Merge(f.Hold)
			}
			dials.Merge(f.Dial)
			if f.Timeouts > 0 {
				gaveUp = max(gaveUp, f.Wait.Quantile(0.9))
			}
			most = max(most, f.Active.Max)
		}
		m.seen += int(most)
	}
	m.holds, m.dials = samplerOf(holds.Sketch(), load.Hold), samplerOf(dials.Sketch(), load.Dial)
	m.deadline = cmp.Or(now.Settings.AcquireTimeout.Or(0), given.CallerTimeout, gaveUp)
	if knee := cmp.Or(given.Knee, load.Knee); knee != nil && len(knee.Curve) > 0 {
		best := slices.MaxFunc(knee.Curve, func(a, b report.KneePoint) int { return cmp.Compare(a.Throughput, b.Throughput) })
		m.saturation = best.Throughput * load.Hold.Seconds() / float64(len(m.instances))
	}
	return m
}

func recordedOf(in *report.InstanceWindow) recorded {
	r := recorded{total: int(in.Frames[0].Total.Last)}
	counts := make([]int64, len(in.Frames))
	for i, f := range in.Frames {
		counts[i] = f.Attempts
		for _, gate := range in.Gates {
			for _, g := range frame.Between(gate.Frames, f.Start(), f.End) {
				// The gate counts its callers as they come, and the pool only once they are let through.
				counts[i] = max(0, counts[i]+g.Attempts-g.Admitted)
			}
		}
	}
	sorted := slices.Sorted(slices.Values(counts))
	usual, spread := sorted[len(sorted)/2], sorted[len(sorted)*3/4]-sorted[len(sorted)/4]
	// By chance alone, the middle half of the counts would span 1.35 √usual.
	r.regular = float64(spread) < 0.75*math.Sqrt(float64(usual))

	var before frame.PoolFrame
	for i, f := range in.Frames {
		a := arrivals{start: f.Start().Sub(in.Frames[0].Start()), span: f.Span, count: counts[i]}
		// Callers who came at once show as a number in the pool that grew by nearly all of them, though holds were ending.
		rise := int64(f.Active.Max + f.Waiters.Max - before.Active.Last - before.Waiters.Last)
		if extra := a.count - usual; extra > usual && rise >= extra*3/4 {
			a.together = extra
		}
		r.frames = append(r.frames, a)
		before = f
	}
	return r
}

func (m *poolModel) callers() (n float64) {
	for _, in := range m.instances {
		for _, a := range in.frames {
			n += float64(a.count)
		}
	}
	return n
}

// predict averages several draws if they are cheap: one p99 is much luck.
func (m *poolModel) predict(s sizes, factor float64) report.Prediction {
	draws := min(8, max(1, int64(maxCallers/10/max(1, m.callers()*factor))))
	var total tally
	var peak int
	for draw := range draws {
		peak = 0
		for i, in := range m.instances {
			one := simulation{poolModel: m, sizes: s, tally: &total, random: rand.New(rand.NewPCG(uint64(draw), uint64(i)))}
			peak += one.run(in, factor)
		}
	}
	return report.Prediction{
		WaitP99: total.waits.Sketch().Quantile(0.99), PeakConnections: peak,
		Served: total.served / draws, Timeouts: total.timeouts / draws, Rejected: total.rejected / draws,
	}
}

func (m *poolModel) caveats(proposed report.Prediction, factor float64) (caveats []string) {
	if m.saturation == 0 && proposed.PeakConnections > m.seen*5/4 {
		caveats = append(caveats, fmt.Sprintf("No more than %d connections were seen in use. The model assumes that holds stay as short with %d; poolwatch knee would tell.",
			m.seen, proposed.PeakConnections))
	}
	if m.saturation > 0 {
		caveats = append(caveats, "The database was contended. The model caps throughput at the best seen, and does not know that fewer connections may get more done.")
	}
	if m.deadline == 0 && proposed.WaitP99 > time.Second {
		caveats = append(caveats, "No caller was seen to give up, so in the model they wait for ever. Give the pool's caller_timeout in the settings.")
	}
	if m.coarse {
		caveats = append(caveats, "The source is too coarse to show bursts, so real waits may be longer.")
	}
	if factor > 1 {
		caveats = append(caveats, "The application's own processor time is not modelled, and may run out first.")
	}
	return caveats
}

// busiestPart cuts a window down to the time around its peak, on memory of its own.
func busiestPart(w report.PoolWindow) report.PoolWindow {
	points, step := seriesOf(&w, nil)
	if len(points) == 0 {
		return w
	}
	peak := slices.MaxFunc(points, func(a, b point) int { return cmp.Compare(a.came, b.came) }).End
	span := max(replayedSpan, 8*step)
	w.Database, w.Pooler, w.Budgets = nil, nil, nil
	w = report.Snapshot{Pools: []report.PoolWindow{w}}.Within(report.Range{From: peak.Add(-span / 2), To: peak.Add(span / 2)}).Pools[0]
	for i := range w.Instances {
		in := &w.Instances[i]
		in.Frames = slices.Clone(in.Frames)
		in.Events, in.Callers, in.Conns = nil, frame.Callers{}, nil
		for j := range in.Gates {
			in.Gates[j].Frames = slices.Clone(in.Gates[j].Frames)
		}
	}
	return w
}

// sampler draws durations from a recorded distribution.
type sampler struct {
	values []time.Duration
	// upTo holds the running counts.
	upTo []int64
}

// samplerOf falls back on one value for a sketch that has no bins.
func samplerOf(sketch frame.Sketch, otherwise time.Duration) sampler {
	var s sampler
	var count int64
	for value, n := range sketch.Values() {
		count += n
		s.values = append(s.values, value)
		s.upTo = append(s.upTo, count)
	}
	if count == 0 {
		return sampler{values: []time.Duration{otherwise}, upTo: []int64{1}}
	}
	return s
}

func (s sampler) draw(random *rand.Rand) time.Duration {
	i, _ := slices.BinarySearch(s.upTo, 1+random.Int64N(s.upTo[len(s.upTo)-1]))
	return s.values[i]
}
