package advise

import (
	"cmp"
	"container/heap"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// tally is how a simulation's callers fared, by stream.
type tally struct {
	waits frame.Histogram
	fates []report.Fates
	// harmed leaves out those whom a gate kept from a hot row. A run ends once it is above tolerated.
	harmed, tolerated int64
}

func newTally(m *poolModel) *tally {
	return &tally{fates: make([]report.Fates, len(m.streams)), tolerated: math.MaxInt64}
}

// simulation is a service's instances and the rows that they share, event by event. It runs until every caller has ended.
type simulation struct {
	*poolModel
	*tally
	sizes  report.Sizes
	random *rand.Rand

	now       time.Duration
	events    eventHeap
	instances []instance
	// rowFree is when each stream's hot row is next free.
	rowFree []time.Duration
}

// instance is one process's gates and pool. Its queues have the oldest caller first.
type instance struct {
	atGates  [][]caller
	admitted []int
	atPool   []caller
	// idleSince has an entry for each idle connection, the longest idle first.
	idleSince           []time.Duration
	held, opening, peak int
}

type caller struct {
	stream, instance int32
	hot              bool
	came, admitted   time.Duration
}

func newSimulation(m *poolModel, sizes report.Sizes, t *tally, seed uint64) *simulation {
	sizes.Max = cmp.Or(sizes.Max, maxServers)
	s := &simulation{
		poolModel: m, tally: t, sizes: sizes, random: rand.New(rand.NewPCG(seed, 0)),
		instances: make([]instance, m.running()), rowFree: make([]time.Duration, len(m.streams)),
	}
	for i := range s.instances {
		in := &s.instances[i]
		in.atGates, in.admitted = make([][]caller, len(m.gates)), make([]int, len(m.gates))
		if !m.Driver.MinIdleIsLimit {
			in.idleSince = make([]time.Duration, min(max(sizes.MinIdle, m.replay.Open), sizes.Max))
		}
	}
	return s
}

// run returns the most connections that were open at once.
func (s *simulation) run(factor float64) (peak int) {
	for step := 0; step < len(s.replay.Together) && s.harmed <= s.tolerated; step++ {
		for _, c := range s.arrivals(step, factor) {
			s.advance(c.came)
			in := &s.instances[c.instance]
			if gate := s.streams[c.stream].gate; gate >= 0 {
				in.atGates[gate] = append(in.atGates[gate], c)
			} else {
				in.atPool = append(in.atPool, c)
			}
			s.moveCallers(in)
		}
	}
	s.advance(math.MaxInt64)
	for _, in := range s.instances {
		peak += in.peak
	}
	return peak
}

// arrivals returns a step's callers in order. Those who come together or by a timer take the instances in turn.
func (s *simulation) arrivals(step int, factor float64) (callers []caller) {
	for i := range s.streams {
		stream := &s.streams[i]
		count := int(stream.expected(step, s.factorOf(stream, factor)) + s.random.Float64())
		together := min(count, int(float64(count)*float64(s.replay.Together[step])+0.5))
		for n := range count {
			place, instance := 0.0, (step+n)%len(s.instances)
			if n >= together && s.replay.Regular {
				place = (float64(n-together) + 0.5) / float64(count-together)
			} else if n >= together {
				place, instance = s.random.Float64(), s.random.IntN(len(s.instances))
			}
			came := scaled(s.replay.Step, float64(step)+place)
			hot := stream.serial > 0 && step >= stream.HotFrom && step < stream.HotTo
			callers = append(callers, caller{stream: int32(i), instance: int32(instance), hot: hot, came: came, admitted: came})
		}
	}
	slices.SortStableFunc(callers, func(a, b caller) int { return cmp.Compare(a.came, b.came) })
	return callers
}

func (s *simulation) advance(to time.Duration) {
	for len(s.events) > 0 && s.events[0].at <= to {
		next := s.events[0]
		heap.Pop(&s.events)
		s.now = next.at
		in := &s.instances[next.instance]
		switch next.kind {
		case dialled:
			in.opening--
			in.idleSince = append(in.idleSince, s.now)
		case released:
			in.held--
			in.idleSince = append(in.idleSince, s.now)
		case cancelled:
			in.held--
		case left:
			in.admitted[next.gate]--
		}
		s.moveCallers(in)
	}
	s.now = to
}

// moveCallers moves each of an instance's callers as far as it can go now.
func (s *simulation) moveCallers(in *instance) {
	s.retire(in)
	for len(in.atPool) > 0 && s.now-in.atPool[0].came >= s.deadline {
		c := in.atPool[0]
		in.atPool = in.atPool[1:]
		s.waits.Add(s.deadline)
		s.fail(c)
		if gate := s.streams[c.stream].gate; gate >= 0 {
			in.admitted[gate]--
		}
	}
	for gate := range in.atGates {
		s.admit(in, gate)
	}
	for len(in.atPool) > 0 && len(in.idleSince) > 0 {
		c := in.atPool[0]
		in.atPool, in.idleSince = in.atPool[1:], in.idleSince[:len(in.idleSince)-1]
		in.held++
		s.serve(c)
	}
	s.dial(in)
	in.peak = max(in.peak, in.held+len(in.idleSince))
}

func (s *simulation) admit(in *instance, gate int) {
	g := s.gates[gate]
	for ; len(in.atGates[gate]) > 0; in.atGates[gate] = in.atGates[gate][1:] {
		c, permits := in.atGates[gate][0], s.sizes.Permits[gate]
		adaptive := g.Adaptive || g.permits.Adaptive && float64(permits) == g.permits.Recommended.Or(0)
		if adaptive && c.hot {
			permits = min(permits, g.knee)
		}
		switch {
		case s.now-c.came >= g.MaxWait:
			s.waits.Add(g.MaxWait)
			s.fates[c.stream].Refused++
			if !c.hot {
				s.harmed++
			}
		case permits == 0 || in.admitted[gate] < permits:
			c.admitted = s.now
			in.atPool = append(in.atPool, c)
			in.admitted[gate]++
		default:
			return
		}
	}
}

// serve settles the fate of a caller who has just got a connection.
func (s *simulation) serve(c caller) {
	stream, length := &s.streams[c.stream], s.drawHold(s.random)
	s.waits.Add(s.now - c.came)
	end, limit := s.now+scaled(stream.hold, length), time.Duration(math.MaxInt64)
	if s.Driver.DeadlineEndsQuery {
		limit = c.came + s.deadline
	}
	if c.hot {
		// It takes its turn on the row for the last part of its hold, unless it has given up by then.
		turn := scaled(stream.serial, length)
		begins := max(s.now, end-turn, s.rowFree[c.stream])
		end = begins + turn
		if begins < limit {
			s.rowFree[c.stream] = min(end, limit)
		}
	}
	kind := released
	if end > limit {
		kind, end = cancelled, max(s.now, limit)
		s.fail(c)
	} else {
		s.fates[c.stream].Served++
		if s.now-c.admitted > s.WaitBudget {
			s.fates[c.stream].Late++
			s.harmed++
		}
	}
	free := end
	if kind == cancelled {
		free += s.Load.Closing
	}
	heap.Push(&s.events, event{at: free, kind: kind, instance: c.instance})
	if stream.gate >= 0 {
		heap.Push(&s.events, event{at: end + stream.outside, kind: left, instance: c.instance, gate: stream.gate})
	}
}

func (s *simulation) fail(c caller) {
	s.fates[c.stream].Failed++
	s.harmed++
}

// dial opens a connection for each waiter: all at once, or one at a time.
func (s *simulation) dial(in *instance) {
	pause := s.Driver.SerialDialPause
	for in.opening < len(in.atPool) && in.held+in.opening < s.sizes.Max && (pause == 0 || in.opening == 0) {
		in.opening++
		heap.Push(&s.events, event{at: s.now + s.dials.draw(s.random) + pause, kind: dialled, instance: in.atPool[0].instance})
	}
}

func (s *simulation) retire(in *instance) {
	timeout := s.Settings.IdleTimeout.Or(0)
	for len(in.idleSince) > 0 {
		expired := timeout > 0 && s.now-in.idleSince[0] > timeout && in.held+len(in.idleSince) > s.sizes.MinIdle
		overLimit := s.Driver.MinIdleIsLimit && len(in.idleSince)-len(in.atPool) > s.sizes.MinIdle
		if !expired && !overLimit {
			return
		}
		in.idleSince = in.idleSince[1:]
	}
}

type eventKind int32

const (
	dialled eventKind = iota
	released
	cancelled
	// left is when a caller gives its permit back.
	left
)

type event struct {
	at       time.Duration
	kind     eventKind
	instance int32
	gate     int
}

// eventHeap is a heap of events, the soonest first.
type eventHeap []event

func (a eventHeap) Len() int           { return len(a) }
func (a eventHeap) Less(i, j int) bool { return a[i].at < a[j].at }
func (a eventHeap) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *eventHeap) Push(e any)        { *a = append(*a, e.(event)) }
func (a *eventHeap) Pop() any          { *a = (*a)[:len(*a)-1]; return nil }
