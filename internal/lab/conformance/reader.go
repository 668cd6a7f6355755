package conformance

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

// Reader follows a feed's first pool, and holds every answer to docs/feed.md.
type Reader struct {
	// Pool is all that it has read, and Sum stands for all of its frames.
	Pool frame.PoolFeed
	Sum  frame.PoolFrame
	// Text is every answer, as it came.
	Text string

	t              *testing.T
	address, token string
	cursor         string
	// query is what it asks for beside the cursor.
	query string
}

// Follow takes the address of a feed, and its token if it has one.
func Follow(t *testing.T, address, token string) *Reader {
	return &Reader{t: t, address: address, token: token}
}

// Ask sends a request, with a bearer token unless that is empty.
func Ask(t *testing.T, method, address, token, body string) (status int, answer string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

func (r *Reader) read(cursor string) (feed frame.Feed) {
	r.t.Helper()
	status, text := Ask(r.t, http.MethodGet, r.address+"?cursor="+url.QueryEscape(cursor)+r.query, r.token, "")
	r.Text += text
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&feed); err != nil || status != http.StatusOK {
		r.t.Fatalf("status %d: %v in %s", status, err, text)
	}
	if feed.Version != frame.FeedVersion || feed.Service == "" || feed.Instance == "" || feed.Cursor == "" || feed.Started.IsZero() || feed.Now.Before(feed.Started) {
		r.t.Fatalf("the feed does not say what, whose and when it is: %s", text)
	}
	return feed
}

// Await reads on until the condition holds.
func (r *Reader) Await(what string, condition func() bool) {
	r.t.Helper()
	localtest.Eventually(r.t, what, func() bool {
		feed := r.read(r.cursor)
		r.cursor = feed.Cursor
		if len(feed.Pools) > 0 {
			r.add(feed.Pools[0])
		}
		return !feed.More && len(feed.Pools) > 0 && condition()
	})
}

// Settle reads on until the frames cover all that happened before the call.
func (r *Reader) Settle() {
	r.t.Helper()
	later := time.Now().Add(frame.FrameLength)
	r.Await("the next frames", func() bool { return r.Sum.End.After(later) })
}

func (r *Reader) add(news frame.PoolFeed) {
	r.t.Helper()
	old := r.Pool
	news.Frames, news.Events = slices.Concat(old.Frames, news.Frames), slices.Concat(old.Events, news.Events)
	news.Profiles, news.Names = slices.Concat(old.Profiles, news.Profiles), old.Names.With(news.Names)
	if news.SameConns {
		news.Conns = old.Conns
	}
	r.Pool, r.Sum = news, frame.MergePoolFrames(frame.OverTime, news.Frames)
	for i := len(old.Frames); i < len(news.Frames); i++ {
		r.checkFrame(news.Frames[i])
		if i > 0 && !news.Frames[i].Start().Equal(news.Frames[i-1].End) {
			r.t.Errorf("a frame ends at %s, and the next starts at %s", news.Frames[i-1].End, news.Frames[i].Start())
		}
	}
	for _, p := range news.Profiles[len(old.Profiles):] {
		r.checkProfile(p)
	}
}

func (r *Reader) checkFrame(f frame.PoolFrame) {
	r.t.Helper()
	if f.Span <= 0 || f.Full < 0 || f.Full > f.Span || !f.End.Truncate(frame.FrameLength).Equal(f.End) {
		r.t.Errorf("a frame of %s ends at %s, and was full for %s", f.Span, f.End, f.Full)
	}
	const rounding = 0.001
	for _, g := range []frame.Gauge{f.Total, f.Idle, f.Active, f.Opening, f.Waiters} {
		if g.Min < 0 || g.Min > g.Last || g.Last > g.Max || g.Mean < float32(g.Min)-rounding || g.Mean > float32(g.Max)+rounding {
			r.t.Errorf("a gauge contradicts itself: %+v", g)
		}
	}
	if f.Total.Last != f.Idle.Last+f.Active.Last || min(f.Attempts, f.Acquired, f.Timeouts, f.Refused, f.Released) < 0 {
		r.t.Errorf("a frame's counts cannot be: %+v", f)
	}
	for _, s := range []frame.Sketch{f.Wait, f.QueueWait, f.DialWait, f.Waiting, f.Hold, f.Dial} {
		var count int64
		var sum time.Duration
		for value, n := range s.Values() {
			count, sum = count+n, sum+value*time.Duration(n)
		}
		slack := s.Sum/20 + time.Duration(s.Count)*5*time.Microsecond
		if len(s.Bins) > 0 && (count != s.Count || (sum-s.Sum).Abs() > slack) {
			r.t.Errorf("a sketch of %d values and %s has bins for %d and %s", s.Count, s.Sum, count, sum)
		}
	}
}

func (r *Reader) checkProfile(p frame.Profile) {
	r.t.Helper()
	for i, row := range p.Rows {
		_, knowsPath := r.Pool.Names.Paths[row.Path]
		_, knowsStatement := r.Pool.Names.Statements[row.Statement]
		if row.Path != 0 && !knowsPath || row.Statement != 0 && !knowsStatement || i > 0 && row.Connections > p.Rows[i-1].Connections {
			r.t.Errorf("row %d has no name, or is out of order: %+v", i, p)
		}
	}
}
