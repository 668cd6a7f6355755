package advise

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

const (
	// longestPatience is the deadline of callers who were never seen to give up.
	longestPatience = 30 * time.Second
	// holdSpread is the log-normal σ of a route's holds, where the pool's own spread is that of several routes.
	holdSpread = 0.7
	// smoothSteps on each side give the rate that chance scatters a step's arrivals around.
	smoothSteps = 4
)

// poolModel is a service's pool, gates and routes as the evidence shows them.
type poolModel struct {
	*plan
	replay  *Replay
	streams []stream
	// holds has the shape of the holds, if one route has them all.
	holds, dials sampler
	// deadline is when a caller gives up.
	deadline time.Duration
	// split is set if the streams are a guess, made from one for all callers.
	split bool
}

// stream is one route's callers.
type stream struct {
	Stream
	title string
	hold  time.Duration
	// gate is an index of the plan's, or -1. outside is how long a caller keeps its permit after its connection.
	gate    int
	outside time.Duration
	// serial is how long each caller has the hot row to itself, while there is one.
	serial time.Duration
}

func newPoolModel(p *plan) (*poolModel, error) {
	load := &p.Load
	routes := p.seen
	m := &poolModel{plan: p, replay: load.Replay}
	if m.replay == nil || p.asked.ordinary {
		m.replay = steadyReplay(routes)
		m.replay.Open = p.Settings.Max.Or(0)
	}
	switch {
	case load.Whole.Hold == 0 || m.replay.callers() == 0:
		return nil, errors.New("a forecast needs arrivals and hold times, which this pool's source has not given")
	case p.asked.route != "" && !slices.Contains(namesOf(routes), p.asked.route):
		return nil, fmt.Errorf("no route %q has been seen on this pool", p.asked.route)
	}
	m.deadline = cmp.Or(min(p.Settings.AcquireTimeout.Or(0), p.Given.CallerTimeout), p.Settings.AcquireTimeout.Or(0), p.Given.CallerTimeout, load.Patience, longestPatience)
	m.dials = samplerOf(m.replay.Dials, load.Dial)
	streams := m.replay.Streams
	if routes[0].Name == "" {
		streams = []Stream{joined(streams)}
	}
	for _, s := range streams {
		m.add(s, routes)
	}
	if len(m.replay.Streams) == 1 && m.replay.Holds.Count > 0 {
		m.holds = samplerOf(m.replay.Holds, load.Whole.Hold)
	}
	return m, nil
}

// joined makes one stream without a name.
func joined(streams []Stream) Stream {
	all := Stream{Arrivals: make([]int64, len(streams[0].Arrivals)), HotFrom: streams[0].HotFrom, HotTo: streams[0].HotTo}
	for _, s := range streams {
		for i, n := range s.Arrivals {
			all.Arrivals[i] += n
		}
	}
	return all
}

func (m *poolModel) add(recorded Stream, routes []Route) {
	route, known := find(routes, func(r Route) bool { return r.Name == recorded.Route })
	s := stream{Stream: recorded, title: cmp.Or(recorded.Route, "all callers"), hold: cmp.Or(route.Hold, m.Load.Whole.Hold)}
	s.gate = slices.IndexFunc(m.gates, func(g *gatePlan) bool {
		return slices.ContainsFunc(g.routes, func(r Route) bool { return r.Name == recorded.Route || !known && recorded.Route == "" })
	})
	if s.gate >= 0 {
		g := m.gates[s.gate]
		s.outside = scaled(s.hold, m.stretch(g)-1)
		hot := route.Knee != nil || len(g.routes) == 1 || !known
		if g.throughput > 0 && hot && !m.asked.ordinary && m.Load.Replay != nil {
			s.serial = duration(1 / g.throughput)
		}
		// A sweep's result holds for any load; an estimate only for one that met its hot row.
		if s.HotTo == 0 && s.serial > 0 && g.curve.Measured {
			s.HotTo = len(s.Arrivals)
		}
	}
	if beside := m.besideDemand().rate * float64(m.running()); recorded.Route == "" && s.gate >= 0 && beside > 0 {
		s = m.splitOff(s, beside)
	}
	m.streams = append(m.streams, s)
}

// splitOff makes a stream of its own of so many callers a second, and returns the rest.
func (m *poolModel) splitOff(all stream, rate float64) stream {
	ordinary := stream{title: "the other callers", hold: all.hold, gate: -1}
	all.title, all.Arrivals = "the busy path", slices.Clone(all.Arrivals)
	var due float64
	for i := range all.Arrivals {
		due += rate * m.replay.Step.Seconds()
		n := min(all.Arrivals[i], int64(due))
		due -= math.Floor(due)
		all.Arrivals[i] -= n
		ordinary.Arrivals = append(ordinary.Arrivals, n)
	}
	m.streams, m.split = append(m.streams, ordinary), true
	return all
}

// factorOf is what a route's arrivals are multiplied by.
func (m *poolModel) factorOf(s *stream, factor float64) float64 {
	return asked{factor: factor, route: m.asked.route}.factorOf(s.Route)
}

func (m *poolModel) callers(factor float64) (n float64) {
	for i := range m.streams {
		for _, count := range m.streams[i].Arrivals {
			n += float64(count) * m.factorOf(&m.streams[i], factor)
		}
	}
	return n
}

// expected is a step's callers at a factor. What chance added to the recorded ones grows only with its root.
func (s *stream) expected(step int, factor float64) float64 {
	var sum float64
	around := s.Arrivals[max(0, step-smoothSteps):min(len(s.Arrivals), step+smoothSteps+1)]
	for _, n := range around {
		sum += float64(n)
	}
	mean, count := sum/float64(len(around)), float64(s.Arrivals[step])
	if factor <= 1 || math.Abs(count-mean) > 3*math.Sqrt(mean) {
		return count * factor
	}
	return mean*factor + (count-mean)*math.Sqrt(factor)
}

// drawHold returns a hold as a multiple of the mean.
func (m *poolModel) drawHold(random *rand.Rand) float64 {
	if m.holds.mean > 0 {
		return float64(m.holds.draw(random)) / float64(m.holds.mean)
	}
	return math.Exp(holdSpread*random.NormFloat64() - holdSpread*holdSpread/2)
}

// sampler draws durations from a recorded distribution.
type sampler struct {
	values []time.Duration
	// upTo holds the running counts.
	upTo []int64
	mean time.Duration
}

// samplerOf falls back on one value for a sketch that has no bins.
func samplerOf(sketch frame.Sketch, otherwise time.Duration) sampler {
	s := sampler{mean: sketch.Mean()}
	var count int64
	for value, n := range sketch.Values() {
		count += n
		s.values = append(s.values, value)
		s.upTo = append(s.upTo, count)
	}
	if count == 0 {
		return sampler{values: []time.Duration{otherwise}, upTo: []int64{1}, mean: otherwise}
	}
	return s
}

func (s sampler) draw(random *rand.Rand) time.Duration {
	i, _ := slices.BinarySearch(s.upTo, 1+random.Int64N(s.upTo[len(s.upTo)-1]))
	return s.values[i]
}
