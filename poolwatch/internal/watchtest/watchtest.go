// Package watchtest lets tests read a Watcher as a dashboard and Prometheus do.
package watchtest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch"
)

// Token is the control token of the Watchers that New makes.
const Token = "t0ken"

// New returns a Watcher that is closed when the test ends.
func New(tb testing.TB) *poolwatch.Watcher {
	w := poolwatch.New(poolwatch.Options{Service: "shop", Instance: "shop-1", ControlToken: Token})
	tb.Cleanup(w.Close)
	return w
}

// Request calls the Watcher's handler, with a bearer token unless it is empty.
func Request(w *poolwatch.Watcher, method, path, token, body string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	w.Handler().ServeHTTP(answer, request)
	return answer
}

func decode[T any](tb testing.TB, answer *httptest.ResponseRecorder) (v T) {
	tb.Helper()
	if err := json.Unmarshal(answer.Body.Bytes(), &v); err != nil {
		tb.Fatalf("status %d, body %q: %v", answer.Code, answer.Body, err)
	}
	return v
}

// Feed returns one answer of the feed.
func Feed(tb testing.TB, w *poolwatch.Watcher, cursor string) frame.Feed {
	tb.Helper()
	return decode[frame.Feed](tb, Request(w, http.MethodGet, "/poolwatch/feed?cursor="+url.QueryEscape(cursor), "", ""))
}

// CoarseFeed is Feed as the dashboard of a large fleet asks for it.
func CoarseFeed(tb testing.TB, w *poolwatch.Watcher, cursor string) frame.Feed {
	tb.Helper()
	return decode[frame.Feed](tb, Request(w, http.MethodGet, "/poolwatch/feed?coarse=1&cursor="+url.QueryEscape(cursor), "", ""))
}

// Control puts exactly these controls in force, and returns the Watcher's word on each.
func Control(tb testing.TB, w *poolwatch.Watcher, controls ...frame.Control) []frame.ControlAck {
	tb.Helper()
	body, err := json.Marshal(frame.ControlSet{Controls: controls})
	if err != nil {
		tb.Fatal(err)
	}
	answer := Request(w, http.MethodPut, "/poolwatch/controls", Token, string(body))
	return decode[struct{ Controls []frame.ControlAck }](tb, answer).Controls
}

// Pool is all that a Watcher has kept of its first pool.
type Pool struct {
	frame.PoolFeed
	// Sum stands for all the frames.
	Sum frame.PoolFrame
}

// Now reads the first pool at once. Its status is current; its frames may lack the last 250 ms.
func Now(tb testing.TB, w *poolwatch.Watcher) Pool {
	tb.Helper()
	var all frame.PoolFeed
	for feed := (frame.Feed{More: true}); feed.More; {
		feed = Feed(tb, w, feed.Cursor)
		page := feed.Pools[0]
		page.Frames, page.Events = slices.Concat(all.Frames, page.Frames), slices.Concat(all.Events, page.Events)
		page.Profiles, page.Names = slices.Concat(all.Profiles, page.Profiles), all.Names.With(page.Names)
		if page.SameConns {
			page.Conns = all.Conns
		}
		all = page
	}
	return Pool{all, frame.MergePoolFrames(frame.OverTime, all.Frames)}
}

// Settled reads the first pool once its frames cover all that happened before the call.
func Settled(tb testing.TB, w *poolwatch.Watcher) Pool {
	tb.Helper()
	for called := time.Now(); ; time.Sleep(frame.FrameLength / 10) {
		if pool := Now(tb, w); pool.Sum.End.After(called) {
			return pool
		}
	}
}

// Page returns the Watcher's metrics page.
func Page(tb testing.TB, w *poolwatch.Watcher) string {
	tb.Helper()
	registry, answer := prometheus.NewPedanticRegistry(), httptest.NewRecorder()
	registry.MustRegister(w)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if answer.Code != http.StatusOK {
		tb.Fatal(answer.Body)
	}
	return answer.Body.String()
}

// Metric adds up a page's series of one name that have all the labels, each
// written name="value". It is unknown if there are none.
func Metric(page, name string, labels ...string) (sum frame.Maybe[float64]) {
	for line := range strings.Lines(page) {
		lacks := func(label string) bool { return !strings.Contains(line, label) }
		if strings.HasPrefix(line, name+"{") && !slices.ContainsFunc(labels, lacks) {
			v, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			sum = frame.KnownIf(err == nil, sum.Or(0)+v)
		}
	}
	return sum
}
