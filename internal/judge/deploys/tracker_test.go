package deploys_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/collect/fleet"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/deploys"
	"github.com/poolwatch/poolwatch/internal/report"
)

const usual = 10 * time.Millisecond

type process struct {
	version string
	started time.Time
	// checkout is that route's mean hold. The other route's is always the usual.
	checkout time.Duration
}

// service is read through a real fleet once a second, so that its instances come and go as they do there.
type service struct {
	now       time.Time
	random    *rand.Rand
	fleet     *fleet.Fleet
	tracker   deploys.Tracker
	processes map[string]*process
	// slowdown multiplies every hold, as a busy server does.
	slowdown float64
	window   report.PoolWindow
}

func newService(seed uint64, instances int) *service {
	s := &service{now: time.Date(2026, 11, 27, 20, 0, 0, 0, time.UTC), random: rand.New(rand.NewPCG(seed, 1)), fleet: fleet.New(), processes: map[string]*process{}, slowdown: 1}
	for i := range instances {
		s.start(fmt.Sprint("old-", i), "v1", usual)
	}
	s.run(time.Minute)
	return s
}

func (s *service) start(name, version string, checkout time.Duration) {
	if s.processes[name] == nil {
		s.fleet.AddDiscovered(name, frame.FrameLength, s.now)
	}
	s.processes[name] = &process{version, s.now, checkout}
}

func (s *service) stop(name string) {
	delete(s.processes, name)
	s.fleet.RemoveTarget(name)
}

// roll replaces each of the first instances with one of another name.
func (s *service) roll(version string, checkout time.Duration) {
	for _, name := range slices.Sorted(maps.Keys(s.processes)) {
		s.start(name+"-next", version, checkout)
		s.run(5 * time.Second)
		s.stop(name)
		s.run(5 * time.Second)
	}
}

func (s *service) run(d time.Duration) {
	for range d / time.Second {
		s.now = s.now.Add(time.Second)
		for _, name := range slices.Sorted(maps.Keys(s.processes)) {
			s.fleet.Ingest(name, report.Reading{Kind: report.TargetFeed, Feeds: []frame.Feed{s.feedOf(name)}}, s.now)
		}
		snapshot := s.fleet.Snapshot(s.now)
		s.tracker.Mark(&snapshot)
		if len(snapshot.Pools) > 0 {
			s.window = snapshot.Pools[0]
		}
	}
}

func (s *service) feedOf(name string) frame.Feed {
	p, period := s.processes[name], frame.Period{End: s.now, Span: time.Second}
	pool := frame.PoolFeed{
		PoolStatus: frame.PoolStatus{Name: "orders", Facts: frame.AllFacts}, Frames: []frame.PoolFrame{{Period: period, Attempts: 20, Acquired: 20}},
		Profiles: []frame.Profile{{Period: period}}, Names: frame.Names{Paths: map[frame.ID]frame.Path{}},
	}
	for i, mean := range []time.Duration{p.checkout, usual} {
		// Each version has its own line numbers.
		path := frame.Path{Route: []string{"POST /checkout", "GET /cart"}[i], Stack: frame.Stack{{Function: "shop.handle", Line: int(frame.IDOf(p.version) % 100)}}}
		use := frame.PathUse{Path: path.ID(), Released: 10}
		for range use.Released {
			use.Hold += time.Duration(s.slowdown * s.random.ExpFloat64() * float64(mean))
		}
		pool.Names.Paths[path.ID()], pool.Profiles[0].Paths = path, append(pool.Profiles[0].Paths, use)
	}
	feed := frame.Feed{Service: "shop", Instance: name, Started: p.started, Build: p.version, Pools: []frame.PoolFeed{pool}}
	feed.Labels = feed.WithBuild()
	return feed
}

func (s *service) summary() (all []string) {
	for _, d := range s.window.Deploys {
		line := fmt.Sprintf("%s>%s on %d", d.From, d.To, d.Instances)
		for _, route := range d.Routes {
			if route.Doubled {
				line += ", slows " + route.Route
			}
		}
		all = append(all, line)
	}
	return all
}

func TestDeploysAreToldFromOtherComingsAndGoings(t *testing.T) {
	for name, c := range map[string]struct {
		happen func(*service)
		want   []string
	}{
		"nothing":                 {func(*service) {}, nil},
		"a rolling deploy":        {func(s *service) { s.roll("v2", usual) }, []string{"v1>v2 on 3"}},
		"one that slows a route":  {func(s *service) { s.roll("v2", 22*time.Millisecond) }, []string{"v1>v2 on 3, slows POST /checkout"}},
		"one that slows it a bit": {func(s *service) { s.roll("v2", 13*time.Millisecond) }, []string{"v1>v2 on 3"}},
		"a slow canary":           {func(s *service) { s.start("canary", "v2", 3*usual) }, []string{"v1>v2 on 1, slows POST /checkout"}},
		"a canary on a server that has slowed for all": {func(s *service) {
			s.start("canary", "v2", usual)
			s.slowdown = 3
			s.run(time.Minute)
		}, []string{"v1>v2 on 1"}},
		"a stall soon after a deploy": {func(s *service) {
			s.roll("v2", usual)
			s.run(time.Minute)
			s.slowdown = 50
			s.run(5 * time.Second)
			s.slowdown = 1
		}, []string{"v1>v2 on 3"}},
		"all restart in place with a slower version": {func(s *service) {
			for name := range s.processes {
				s.start(name, "v2", 3*usual)
			}
		}, []string{"v1>v2 on 3, slows POST /checkout"}},
		"all stop for five minutes, and a slower version starts": {func(s *service) {
			for name := range s.processes {
				s.stop(name)
			}
			s.run(5 * time.Minute)
			s.start("new", "v2", 3*usual)
		}, []string{"v1>v2 on 1, slows POST /checkout"}},
		"a rolling restart":   {func(s *service) { s.roll("v1", usual) }, []string{"v1>v1 on 3"}},
		"one restart of many": {func(s *service) { s.start("old-0", "v1", usual) }, nil},
		"scaling out": {func(s *service) {
			s.start("more-1", "v1", usual)
			s.start("more-2", "v1", usual)
		}, nil},
		"two deploys": {func(s *service) {
			s.roll("v2", usual)
			s.roll("v3", usual)
		}, []string{"v1>v2 on 3", "v2>v3 on 3"}},
	} {
		for seed := range uint64(5) {
			s := newService(seed, 3)
			c.happen(s)
			s.run(time.Minute)
			if got := s.summary(); !slices.Equal(got, c.want) {
				t.Errorf("%s, seed %d: %q, want %q", name, seed, got, c.want)
			}
		}
	}
}

func TestASlowedRouteIsPointedOutUntilItsVersionIsGone(t *testing.T) {
	s := newService(1, 2)
	s.start("canary", "v2", 3*usual)
	s.run(20 * time.Second)
	if d, slowed := s.window.Slowed(); !slowed || d.Routes[0].Factor() < 2.4 || d.Routes[0].Factor() > 3.6 {
		t.Fatalf("after 20 s, the deploy is %+v", d)
	}
	s.run(20 * time.Minute)
	if _, slowed := s.window.Slowed(); !slowed {
		t.Error("it is forgotten while the version runs")
	}
	s.stop("canary")
	s.run(5 * time.Second)
	if _, slowed := s.window.Slowed(); slowed {
		t.Error("it is still pointed out after the rollback")
	}
}

func TestARouteNearTheLineDoesNotComeAndGo(t *testing.T) {
	for seed := range uint64(5) {
		s := newService(seed, 2)
		s.start("canary", "v2", 19*time.Millisecond)
		s.run(time.Minute)
		changes, was := 0, false
		for range 90 {
			s.run(2 * time.Second)
			if _, slowed := s.window.Slowed(); slowed != was {
				changes, was = changes+1, slowed
			}
		}
		if changes != 1 {
			t.Errorf("seed %d: the notice came or went %d times", seed, changes)
		}
	}
}

// BenchmarkLookAt5000Pools times a look in which nothing has changed. There is one every two seconds.
func BenchmarkLookAt5000Pools(b *testing.B) {
	s := newService(1, 1)
	snapshot := report.Snapshot{Now: s.now}
	for i := range 5000 {
		s.window.Pool = fmt.Sprint(i)
		snapshot.Pools = append(snapshot.Pools, s.window)
	}
	for b.Loop() {
		snapshot.Now = snapshot.Now.Add(2 * time.Second)
		s.tracker.Mark(&snapshot)
	}
}
