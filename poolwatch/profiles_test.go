package poolwatch_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
	"github.com/poolwatch/poolwatch/poolwatch/internal/profiler"
	"github.com/poolwatch/poolwatch/poolwatch/internal/route"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
)

// profiledPool has callersInFrame callers in each frame, who take its routes in turn and hold all through it.
type profiledPool struct {
	scriptedPool
	routes, callers int
	mu              sync.Mutex
	profiler        *profiler.Profiler
}

const callersInFrame = 60

func watchProfiled(t *testing.T, pool *profiledPool) *poolwatch.Watcher {
	t.Helper()
	pool.profiler = profiler.New(&pool.mu, frame.ServerPostgres)
	w := watchtest.New(t)
	if err := w.AddPool(pool); err != nil {
		t.Fatal(err)
	}
	return w
}

// pathOf gives each of 1,024 numbers a deep stack of its own.
//
//go:noinline
func (p *profiledPool) pathOf(bits, depth int, route string) *profiler.Path {
	switch {
	case depth == 0:
		return p.profiler.Path(profiler.Here(), route)
	case bits>>(depth-1)&1 == 0:
		return p.pathOf(bits, depth-1, route)
	}
	return p.pathOf(bits, depth-1, route)
}

func (p *profiledPool) CutProfile(period frame.Period) frame.Profile {
	var seen []profiler.Sighting
	for range callersInFrame {
		p.callers++
		n := p.callers % p.routes
		path := p.pathOf(n%1024, 16, fmt.Sprintf("GET /api/v2/customers/%d/%s", n, strings.Repeat("orders/", 8)))
		path.Arrived()
		query := fmt.Sprintf("SELECT %s id FROM table_%d_%d WHERE id = $1", strings.Repeat("a_column, ", 20), n, p.callers%3)
		seen = append(seen, profiler.Sighting{Path: path, Query: query})
	}
	p.profiler.Sample(seen)
	return p.profiler.Cut(period, func(now meter.Instant) {
		for _, s := range seen {
			p.profiler.Held(s.Path, now-meter.Instant(time.Hour), now)
		}
	})
}

func (p *profiledPool) Names() frame.Names { return p.profiler.Names() }

func TestAWatcherHoldsAtMost4MiBForAPool(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // What the first finds in pools and finalizers goes in the second.
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	// pgxwatch's own histograms and pending events.
	const probeShare = 150 << 10
	for _, c := range []struct {
		longest time.Duration
		routes  int
	}{{100 * time.Millisecond, 20}, {time.Hour, 20}, {time.Hour, 10_000}} {
		synctest.Test(t, func(t *testing.T) {
			pool := &profiledPool{scriptedPool: scriptedPool{events: 20}, routes: c.routes}
			for d := time.Microsecond; d < c.longest; d += d / 20 {
				pool.times.AddN(d, 1000)
			}
			before := heap()
			w := watchProfiled(t, pool)
			pass(6 * time.Minute)
			held := heap() - before
			t.Logf("%d routes, times of up to %s: %.2f MiB", c.routes, c.longest, float64(held)/(1<<20))
			if held+probeShare > 4<<20 {
				t.Errorf("the Watcher holds %d bytes", held)
			}
			kept := frame.MergeProfiles(frame.OverTime, watchtest.Now(t, w).Profiles)
			if got := kept.Connections(); got < callersInFrame*0.99 || got > callersInFrame*1.01 {
				t.Errorf("the profile has %.1f of the %d connections", got, callersInFrame)
			}
			if c.routes == 20 && kept.Span < frame.ProfileKept-5*time.Second {
				t.Errorf("the profiles go back %s", kept.Span)
			}
		})
	}
}

func TestAReaderHasEveryNameAndRarelyGetsOneAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watchProfiled(t, &profiledPool{routes: 5})
		var feed frame.Feed
		var names frame.Names
		withNames := 0
		for range 96 {
			pass(frame.FrameLength)
			feed = watchtest.Feed(t, w, feed.Cursor)
			news := feed.Pools[0]
			names = names.With(news.Names)
			withNames += min(1, news.Names.Len())
			for _, row := range news.Profiles[0].Rows {
				if names.Paths[row.Path].Route == "" || names.Statements[row.Statement] == "" {
					t.Fatalf("no name for %+v", row)
				}
			}
		}
		if withNames < 2 || withNames > 8 {
			t.Errorf("%d of 96 answers had names", withNames)
		}
	})
}

func TestRoutesNamesARequestByItsPattern(t *testing.T) {
	var got string
	note := func(_ http.ResponseWriter, r *http.Request) { got = route.Of(r.Context()) + r.PathValue("id") }
	inner, mux := http.NewServeMux(), http.NewServeMux()
	inner.HandleFunc("GET /admin/stock", note)
	mux.HandleFunc("GET /orders/{id}", note)
	mux.Handle("/admin/", poolwatch.Routes(inner))
	mux.HandleFunc("/own", func(w http.ResponseWriter, r *http.Request) {
		note(w, r.WithContext(poolwatch.WithRoute(r.Context(), "settlement")))
	})
	for path, want := range map[string]string{"/orders/7": "GET /orders/{id}7", "/admin/stock": "GET /admin/stock", "/own": "settlement"} {
		request := httptest.NewRequest(http.MethodGet, path, nil)
		poolwatch.Routes(mux).ServeHTTP(httptest.NewRecorder(), request)
		if got != want || request.Pattern == "" {
			t.Errorf("%s: route %q, want %q; middleware sees the pattern %q", path, got, want, request.Pattern)
		}
	}
}
