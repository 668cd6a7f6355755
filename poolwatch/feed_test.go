package poolwatch_test

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
)

// scriptedPool numbers its frames in Attempts, and gives each a new error code and the same sketches and events.
type scriptedPool struct {
	cuts   int64
	times  frame.Histogram
	events int
	// opens is what the next frame counts.
	opens atomic.Int64
}

func (p *scriptedPool) Status() frame.PoolStatus {
	return frame.PoolStatus{Name: "orders", Driver: "other", Facts: frame.AllFacts, Conns: []frame.Conn{{ID: 1}}}
}

func (p *scriptedPool) Cut(period frame.Period) (frame.PoolFrame, []frame.Event) {
	p.cuts++
	events := make([]frame.Event, p.events)
	for i := range events {
		events[i] = frame.Event{At: period.End, Kind: frame.EventOpened, Conn: uint64(p.cuts)}
	}
	s := p.times.Sketch
	codes := frame.ErrorCounts{{Code: frame.ErrorCode(strconv.FormatInt(p.cuts, 10)), Count: 1}}
	f := frame.PoolFrame{Attempts: p.cuts, Errors: codes, Wait: s(), QueueWait: s(), DialWait: s(), Waiting: s(), Hold: s(), Dial: s()}
	f.Opened[frame.OpenRefill] = p.opens.Swap(0)
	return f, events
}

func watchScripted(t *testing.T, pool *scriptedPool) *poolwatch.Watcher {
	t.Helper()
	w := watchtest.New(t)
	if err := w.AddPool(pool); err != nil {
		t.Fatal(err)
	}
	return w
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestACursorGetsEveryFrameAndEventOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watchScripted(t, &scriptedPool{events: 1})
		var seen int64
		var feed frame.Feed
		for _, pause := range []time.Duration{0, 100 * time.Millisecond, time.Second, 0, 4 * time.Minute, 250 * time.Millisecond} {
			pass(pause)
			for more := true; more; more = feed.More {
				feed = watchtest.Feed(t, w, feed.Cursor)
				pool := feed.Pools[0]
				for i, f := range pool.Frames {
					seen++
					if f.Attempts != seen || pool.Events[i].Conn != uint64(seen) || !f.End.Equal(feed.Started.Add(time.Duration(seen)*frame.FrameLength)) {
						t.Fatalf("frame %d = %+v", seen, f)
					}
				}
			}
			if want := int64(time.Since(feed.Started) / frame.FrameLength); seen != want {
				t.Fatalf("%d frames, want %d", seen, want)
			}
		}
		if feed.Version != frame.FeedVersion || feed.Service != "shop" || feed.Instance != "shop-1" {
			t.Errorf("feed = %+v", feed)
		}
	})
}

func TestAnUnusableCursorGetsTheOldestFrameKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, restarted := watchScripted(t, &scriptedPool{}), watchtest.New(t)
		overtaken := watchtest.Feed(t, w, "").Cursor
		pass(6 * time.Minute)
		for _, cursor := range []string{"", "nonsense", overtaken, overtaken + "999999", watchtest.Feed(t, restarted, "").Cursor} {
			feed := watchtest.Feed(t, w, cursor)
			if first := feed.Pools[0].Frames[0]; time.Since(first.Start()) != 5*time.Minute || !feed.More {
				t.Errorf("cursor %q: the first frame is %s old", cursor, time.Since(first.Start()))
			}
		}
	})
}

func TestConnectionsAreListedAtFirstOnAChangeAndEveryTwoSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := &scriptedPool{}
		w := watchScripted(t, pool)
		var listed []int
		var feed frame.Feed
		for f := 1; f <= 17; f++ {
			if f == 5 {
				pool.opens.Store(1)
			}
			pass(frame.FrameLength)
			feed = watchtest.Feed(t, w, feed.Cursor)
			if news := feed.Pools[0]; news.SameConns == (len(news.Conns) > 0) {
				t.Fatalf("frame %d: sameConns is %v beside %v", f, news.SameConns, news.Conns)
			} else if !news.SameConns {
				listed = append(listed, f)
			}
		}
		if want := []int{1, 5, 8, 16}; !slices.Equal(listed, want) {
			t.Errorf("listed with frames %v, want %v", listed, want)
		}
	})
}

func TestAPeakIsVisibleForAMinuteToEveryScraper(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watchtest.New(t)
		permit, _ := newGate(t, w, poolwatch.GateOptions{Permits: 1}).Acquire(t.Context())
		permit.Release()
		for _, step := range []struct {
			pause time.Duration
			want  float64
		}{{time.Second, 1}, {0, 1}, {59 * time.Second, 1}, {10 * time.Second, 0}} {
			pass(step.pause)
			if got := watchtest.Metric(watchtest.Page(t, w), "poolwatch_gate_permits_in_use_peak"); got != frame.Known(step.want) {
				t.Errorf("after a further %s: %v, want %v", step.pause, got, step.want)
			}
		}
	})
}

func TestSeriesDoNotGrowWithTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watchScripted(t, &scriptedPool{events: 1})
		pass(5 * time.Second)
		early := strings.Count(watchtest.Page(t, w), "\n")
		pass(20 * time.Minute)
		if late := strings.Count(watchtest.Page(t, w), "\n"); late != early {
			t.Errorf("the page went from %d lines to %d", early, late)
		}
	})
}

func TestTheHandlerRefusesWithAReason(t *testing.T) {
	open, guarded, closed := poolwatch.New(poolwatch.Options{}), poolwatch.New(poolwatch.Options{FeedToken: "read", ControlToken: "write"}), watchtest.New(t)
	defer open.Close()
	defer guarded.Close()
	closed.Close()
	for _, c := range []struct {
		w                    *poolwatch.Watcher
		request, token, body string
		code                 int
		says                 string
	}{
		{open, "GET /any/prefix/feed", "", "", http.StatusOK, `"version":1`},
		{open, "GET /poolwatch/", "", "", http.StatusNotFound, "feed and controls"},
		{open, "POST /feed", "", "", http.StatusMethodNotAllowed, "use GET"},
		{open, "PUT /controls", "write", "{}", http.StatusForbidden, "controls are off"},
		{closed, "GET /feed", "", "", http.StatusServiceUnavailable, "closed"},
		{guarded, "GET /feed", "", "", http.StatusUnauthorized, "FeedToken"},
		{guarded, "GET /feed", "read", "", http.StatusOK, `"takesControls":true`},
		{guarded, "PUT /controls", "read", "{}", http.StatusUnauthorized, "ControlToken"},
		{guarded, "PUT /controls", "write", "permits=3", http.StatusBadRequest, "must be JSON"},
		{guarded, "PUT /controls", "write", `{"control": []}`, http.StatusBadRequest, `no "controls"`},
		{guarded, "PUT /controls", "write", `{"controls": [{}]}`, http.StatusBadRequest, `needs an "id"`},
		{guarded, "PUT /controls", "write", strings.Repeat(" ", 1<<20), http.StatusRequestEntityTooLarge, "is over"},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		if got := watchtest.Request(c.w, method, path, c.token, c.body); got.Code != c.code || !strings.Contains(got.Body.String(), c.says) {
			t.Errorf("%s %.20q: %d %q, want %d with %q", c.request, c.body, got.Code, got.Body, c.code, c.says)
		}
	}
	if page := watchtest.Page(t, closed); page != "" {
		t.Errorf("a closed Watcher exports:\n%s", page)
	}
}

func TestACoarseFeedHasWholeSecondsAndAReaderWhoSwitchesLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watchScripted(t, &scriptedPool{events: 1})
		random := rand.New(rand.NewPCG(1, 2))
		var feed frame.Feed
		var frames []frame.PoolFrame
		var events int
		for range 200 {
			pass(time.Duration(random.IntN(2500)) * time.Millisecond)
			read, step := watchtest.CoarseFeed, frame.CoarseFrame
			if random.IntN(4) == 0 {
				read, step = watchtest.Feed, frame.FrameLength
			}
			feed = read(t, w, feed.Cursor)
			news := feed.Pools[0].Frames
			if slices.ContainsFunc(news, func(f frame.PoolFrame) bool { return !f.End.Truncate(step).Equal(f.End) }) || feed.More {
				t.Fatalf("an answer in steps of %s is %+v", step, feed)
			}
			frames, events = append(frames, news...), events+len(feed.Pools[0].Events)
			if sum := frame.MergePoolFrames(frame.OverTime, frames); sum.Span < time.Since(feed.Started).Truncate(step) {
				t.Fatalf("after %s, the frames cover %s", time.Since(feed.Started), sum.Span)
			}
		}
		sum := frame.MergePoolFrames(frame.OverTime, frames)
		cuts := int64(sum.End.Sub(feed.Started) / frame.FrameLength)
		if sum.Attempts != cuts*(cuts+1)/2 || int64(events) != cuts {
			t.Errorf("%d cuts came as %d callers and %d events", cuts, sum.Attempts, events)
		}
	})
}
