package metrics_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/metrics"
)

// profiled is a pool whose profiles go into a tally.
type profiled struct {
	tally metrics.PoolTally
	now   time.Time
}

func newProfiled() *profiled { return &profiled{now: time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)} }

// holder is a path that holds some connections.
type holder struct {
	frame.Path
	connections float32
}

func route(name string, connections float32) holder {
	return holder{frame.Path{Route: name}, connections}
}

func routes(prefix string, from, to int, each float32) (holders []holder) {
	for i := from; i < to; i++ {
		holders = append(holders, route(fmt.Sprint(prefix, i), each))
	}
	return holders
}

func called(functions ...string) holder {
	h := holder{connections: 1}
	for _, function := range functions {
		h.Stack = append(h.Stack, frame.Site{Function: "example.com/" + function})
	}
	return h
}

func (p *profiled) next() frame.Profile {
	p.now = p.now.Add(frame.FrameLength)
	return frame.Profile{Period: frame.Period{End: p.now, Span: frame.FrameLength}}
}

func (p *profiled) hold(d time.Duration, holders ...holder) {
	names := frame.Names{Paths: map[frame.ID]frame.Path{}}
	var rows []frame.ProfileRow
	for _, h := range holders {
		names.Paths[h.ID()] = h.Path
		rows = append(rows, frame.ProfileRow{RowKey: frame.RowKey{Path: h.ID()}, Connections: h.connections})
	}
	for range d / frame.FrameLength {
		profile := p.next()
		profile.Rows = rows
		p.tally.Profile.Add(profile, names)
	}
}

func (*profiled) Describe(chan<- *prometheus.Desc) {}

func (p *profiled) Collect(out chan<- prometheus.Metric) {
	p.tally.Collect(out, metrics.Process{Service: "shop", Instance: "shop-1"}, frame.PoolStatus{Name: "orders"})
}

// scrape adds up a family's series by one label.
func (p *profiled) scrape(t *testing.T, f *metrics.Family, by string) map[string]float64 {
	t.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(p)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	sums := map[string]float64{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				if family.GetName() == f.Name && label.GetName() == by {
					sums[label.GetValue()] += series.GetCounter().GetValue()
				}
			}
		}
	}
	return sums
}

func (p *profiled) held(t *testing.T) map[string]float64 {
	t.Helper()
	return p.scrape(t, metrics.PoolRouteHeld, metrics.LabelRoute)
}

func TestAProfileBecomesSecondsByRouteAndActivity(t *testing.T) {
	p := newProfiled()
	if n := testutil.CollectAndCount(p, metrics.PoolRouteHeld.Name); n != 0 {
		t.Errorf("%d series from a pool that has no profile", n)
	}
	names := frame.Names{Paths: map[frame.ID]frame.Path{1: {Route: "GET /cart"}, 2: {Route: "GET /cart", Stack: called("shop.price").Stack}}}
	for range 8 {
		profile := p.next()
		profile.Rows = []frame.ProfileRow{
			{RowKey: frame.RowKey{Path: 1, Statement: 7}, Connections: 3},
			{RowKey: frame.RowKey{Path: 1, Statement: 8}, Connections: 1},
			{RowKey: frame.RowKey{Path: 2, Doing: frame.DoingIdleInTransaction}, Connections: 2},
			{RowKey: frame.RowKey{Doing: frame.DoingIdle}, Connections: 0.5},
			{RowKey: frame.RowKey{Path: 99, Doing: frame.DoingIdle}, Connections: 1},
		}
		profile.Paths = []frame.PathUse{{Path: 1, Attempts: 5, Released: 4, Waiting: 10}, {Path: 2, Attempts: 1, Released: 1}}
		p.tally.Profile.Add(profile, names)
	}
	for _, c := range []struct {
		family   *metrics.Family
		by, want string
	}{
		{metrics.PoolRouteHeld, metrics.LabelRoute, "map[GET /cart:12 other:3]"},
		{metrics.PoolRouteHeld, metrics.LabelDoing, "map[idle:3 idle_in_transaction:4 reading_rows:0 server:8]"},
		{metrics.PoolRouteWaited, metrics.LabelRoute, "map[GET /cart:20 other:0]"},
		{metrics.PoolRouteAcquires, metrics.LabelRoute, "map[GET /cart:48 other:0]"},
		{metrics.PoolRouteReleases, metrics.LabelRoute, "map[GET /cart:40 other:0]"},
	} {
		if got := fmt.Sprint(p.scrape(t, c.family, c.by)); got != c.want {
			t.Errorf("%s by %s = %s, want %s", c.family, c.by, got, c.want)
		}
	}
	if problems, err := testutil.CollectAndLint(p); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v, %v", problems, err)
	}
}

func TestAPathKeepsItsTitleWhenTheOthersFallSilent(t *testing.T) {
	p := newProfiled()
	cart, search := called("store.begin", "shop.cart"), called("store.begin", "shop.search")
	p.hold(time.Second, cart, search)
	// So many paths pass by that it has to be titled again.
	for i := range 10 {
		p.hold(frame.FrameLength, routes("GET /orders/", 100*i, 100*(i+1), 0.01)...)
	}
	p.hold(time.Second, cart)
	if held := p.held(t); held["shop.cart"] != 2 || held["shop.search"] != 1 || held["store.begin"] != 0 {
		t.Errorf("held = %v", held)
	}
}

func TestAHelperIsTheTitleOnlyUntilASecondPathGoesThroughIt(t *testing.T) {
	p := newProfiled()
	cart, search := called("store.begin", "shop.cart"), called("store.begin", "shop.search")
	p.hold(time.Second, cart)
	p.hold(5*time.Second, cart, search)
	if got, want := fmt.Sprint(p.held(t)), "map[other:0 shop.cart:5 shop.search:5 store.begin:1]"; got != want {
		t.Errorf("held = %s, want %s", got, want)
	}
}

func TestTenThousandRoutesMakeFewSeriesAndTheRightTotal(t *testing.T) {
	p := newProfiled()
	ever := map[string]float64{}
	for i := range 400 {
		// Each has over 1% of the pool while it lasts.
		p.hold(time.Second, routes("GET /orders/", 25*i, 25*(i+1), 0.5)...)
		for name, seconds := range p.held(t) {
			ever[name] = seconds
		}
	}
	var total float64
	for _, seconds := range ever {
		total += seconds
	}
	if len(ever) != metrics.MaxRoutes+1 || total != 5000 {
		t.Errorf("%d routes have had series, with %v seconds in all; want %d and 5000", len(ever), total, metrics.MaxRoutes+1)
	}
}

func TestARouteThatMattersLaterGetsSeriesAndNoCounterGoesBack(t *testing.T) {
	p := newProfiled()
	last := map[string]float64{}
	var increases, want float64
	junk := 0
	// Each phase has a crowd of passing routes too, ahead of its own in every profile.
	phase := func(d time.Duration, holders ...holder) map[string]float64 {
		t.Helper()
		var held map[string]float64
		for range d / time.Second {
			all := append(routes("GET /orders/", junk, junk+100, 0.01), holders...)
			junk += 100
			p.hold(time.Second, all...)
			for _, h := range all {
				want += float64(h.connections)
			}
			held = p.held(t)
			for name, seconds := range held {
				if seconds < last[name] {
					t.Fatalf("%s went back from %v to %v", name, last[name], seconds)
				}
				increases += seconds - last[name]
				last[name] = seconds
			}
			if len(held) > metrics.MaxRoutes+1 {
				t.Fatalf("%d routes have series", len(held))
			}
		}
		return held
	}
	phase(15 * time.Second)
	if held := phase(30*time.Second, route("checkout", 0.5)); held["checkout"] == 0 {
		t.Errorf("early routes lock checkout out: %v", held)
	}
	if held := phase(time.Minute, routes("report ", 0, metrics.MaxRoutes, 5)...); held["checkout"] != 0 || held["report 31"] == 0 {
		t.Errorf("the busier routes have not replaced checkout: %v", held)
	}
	if held := phase(30*time.Second, route("checkout", 50)); held["checkout"] == 0 {
		t.Errorf("checkout has not returned: %v", held)
	}
	if math.Abs(increases-want) > 1e-6*want {
		t.Errorf("the increases add up to %v, want %v", increases, want)
	}
}

func TestRoutesOfTheSameWeightDoNotTakeTurns(t *testing.T) {
	p := newProfiled()
	alike := routes("page ", 0, metrics.MaxRoutes+10, 1)
	p.hold(5*time.Minute, alike...)
	for name, seconds := range p.held(t) {
		if name != frame.OtherPaths && seconds != 300 {
			t.Errorf("%s has had series for %v s of 300", name, seconds)
		}
	}
}

func TestRoutesThatAreNotUTF8DoNotFailTheScrape(t *testing.T) {
	p := newProfiled()
	p.hold(time.Second, route("a\xff", 1), route("a\xfe", 1), route(frame.OtherPaths, 1))
	if held := p.held(t); len(held) != 3 {
		t.Errorf("held = %v", held)
	}
}
