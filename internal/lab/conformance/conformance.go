// Package conformance holds a probe to the feed's format and meaning, through its HTTP address alone.
package conformance

import (
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/poolwatch/poolwatch/internal/frame"
)

const (
	// Size is the maximum that a subject's pool must have.
	Size = 2
	// Token is the one that its feed must ask for.
	Token = "feed-t0ken"
	// Secret must be a value in its statement, and in no answer.
	Secret = "hunter2"
)

// Subject is a service with one pool that has not been used yet.
type Subject struct {
	// Feed is its address.
	Feed string
	// Use takes a connection, runs one statement and gives the connection back. It fails if none comes within about a second.
	Use func() error
	// Block makes that statement wait on the server, until the function that it returns is called.
	Block func() (unblock func())
	// Function is part of the name of the one that takes the connection, and Statement part of what it runs.
	Function, Statement string
	// Sessions, if set, lists the server's numbers for the sessions that run the statement.
	Sessions func() []uint32
}

// Run fills the pool, has a caller wait in vain, lets it drain and uses it some more.
func Run(t *testing.T, s Subject) {
	for _, token := range []string{"", "another"} {
		if status, _ := Ask(t, http.MethodGet, s.Feed, token, ""); status != http.StatusUnauthorized {
			t.Errorf("with the token %q, the status is %d", token, status)
		}
	}
	r := Follow(t, s.Feed, Token)
	unblock := sync.OnceFunc(s.Block())
	var holders sync.WaitGroup
	defer holders.Wait()
	defer unblock()
	for range Size {
		holders.Go(func() { use(t, s) })
	}
	checkHolders(t, s, r)
	gaveUp := checkWaiter(t, s, r)
	unblock()
	holders.Wait()
	const more = 40
	for range more {
		use(t, s)
	}
	r.Settle()
	checkCounts(t, r, Size+more, gaveUp)
	checkProfiles(t, r)
	checkCoarse(t, s, Size+more, gaveUp)
	if strings.Contains(r.Text, Secret) {
		t.Error("the feed has a value of the statement's")
	}
	if again := r.read("another run's cursor").Pools[0].Frames; len(again) == 0 || !again[0].End.Equal(r.Pool.Frames[0].End) {
		t.Error("a foreign cursor does not start at the oldest frame")
	}
}

func use(t *testing.T, s Subject) {
	if err := s.Use(); err != nil {
		t.Error(err)
	}
}

func callsOf(s Subject, groups []frame.CallGroup) (calls []frame.Call) {
	for _, group := range groups {
		if strings.Contains(group.Stack.Site().Function, s.Function) {
			calls = append(calls, group.Calls...)
		}
	}
	return calls
}

func checkHolders(t *testing.T, s Subject, r *Reader) {
	r.Await("the holders in the profile, at their call site and on their statement", func() bool {
		if len(r.Pool.Profiles) == 0 || len(r.Pool.Profiles[len(r.Pool.Profiles)-1].Rows) == 0 {
			return false
		}
		row := r.Pool.Profiles[len(r.Pool.Profiles)-1].Rows[0]
		named := strings.Contains(r.Pool.Names.Paths[row.Path].Stack.Site().Function, s.Function) && strings.Contains(r.Pool.Names.Statements[row.Statement], s.Statement)
		return named && row.Doing == frame.DoingServer && row.Connections > Size-0.01 && r.Sum.Active.Last == Size && r.Sum.OldestHolder > frame.FrameLength
	})
	holders := callsOf(s, r.Pool.Callers.Holders)
	if len(holders) != Size || r.Pool.Settings.Max != frame.Known(Size) || r.Sum.Limit != Size {
		t.Errorf("the pool is not %d of %[1]d: %+v", Size, r.Pool.PoolStatus)
	}
	for _, holder := range holders {
		if !holder.Reading || s.Sessions != nil && !slices.Contains(s.Sessions(), holder.PID) {
			t.Errorf("a holder is not on one of the server's sessions: %+v", holder)
		}
	}
}

// checkWaiter returns how many callers gave up. On a slow machine one may come and go between two readings.
func checkWaiter(t *testing.T, s Subject, r *Reader) (gaveUp int64) {
	for seen := false; !seen && gaveUp < 10; gaveUp++ {
		failed := make(chan error, 1)
		go func() { failed <- s.Use() }()
		r.Await("a waiter to give up", func() bool {
			seen = seen || len(callsOf(s, r.Pool.Callers.Waiters)) == 1
			return len(failed) > 0
		})
		if <-failed == nil {
			t.Fatal("a full pool served one more")
		}
	}
	r.Settle()
	stalled := slices.ContainsFunc(frame.Assessed(r.Pool.Frames, frame.DefaultWaitBudget), func(f frame.PoolFrame) bool {
		return f.Exhausted() && f.Waiters.Last == 1 && f.Harm.Overdue == 1
	})
	if gaveUp == 10 || !stalled {
		t.Errorf("the waiter is not listed, or its wait is no harm while it lasts: %+v", r.Sum)
	}
	return gaveUp
}

func checkCounts(t *testing.T, r *Reader, served, gaveUp int64) {
	f, totals := r.Sum, r.Pool.Totals
	if f.Attempts != served+gaveUp || f.Acquired != served || f.Timeouts != gaveUp || f.Released != served || f.Hold.Count != served {
		t.Errorf("%d were served and %d gave up, but the frames have %+v", served, gaveUp, f)
	}
	if r.Pool.Facts.Has(frame.FactWaitQuantiles) && (f.Wait.Count != served+gaveUp || f.Wait.Above(frame.DefaultWaitBudget) < gaveUp) {
		t.Errorf("the waits of %d callers, of whom %d gave up, are %+v", served+gaveUp, gaveUp, f.Wait)
	}
	if totals.Attempts != f.Attempts || totals.Timeouts != f.Timeouts || totals.Opened != f.Opened || totals.Closed != f.Closed {
		t.Errorf("the totals %+v are not those of the frames %+v", totals, f)
	}
	if f.Active.Last != 0 || f.Waiters.Last != 0 || f.Opened.Sum()-f.Closed.Sum() != int64(f.Total.Last) || f.Dial.Count != f.Opened.Sum() {
		t.Errorf("at rest, the connections do not add up: %+v", f)
	}
	opens := slices.DeleteFunc(slices.Clone(r.Pool.Events), func(e frame.Event) bool { return e.Kind != frame.EventOpened })
	if r.Pool.Facts.Has(frame.FactCloseReasons) && (int64(len(opens)) != f.Opened.Sum() || len(r.Pool.Conns) != int(f.Total.Last)) {
		t.Errorf("%d opens have the events %+v, and left %+v", f.Opened.Sum(), opens, r.Pool.Conns)
	}
}

// checkCoarse reads it all again in whole seconds, which must add up to the same.
func checkCoarse(t *testing.T, s Subject, served, gaveUp int64) {
	r := Follow(t, s.Feed, Token)
	r.query = "&coarse=1"
	r.Settle()
	checkCounts(t, r, served, gaveUp)
	checkProfiles(t, r)
	if !slices.ContainsFunc(r.Pool.Profiles, func(p frame.Profile) bool { return p.Span >= frame.CoarseFrame }) {
		t.Errorf("none of %d coarse profiles is of a second", len(r.Pool.Profiles))
	}
}

func checkProfiles(t *testing.T, r *Reader) {
	sum := frame.MergeProfiles(frame.OverTime, r.Pool.Profiles)
	var use frame.PathUse
	for _, path := range sum.Paths {
		use.Add(path, 1)
	}
	if active := float64(r.Sum.Active.Mean); math.Abs(sum.Connections()-active) > 0.15*active || use.Waiting == 0 {
		t.Errorf("the profile has %.2f connections and %.2f waiters, and the frames %.2f and %.2f", sum.Connections(), use.Waiting, active, r.Sum.Waiters.Mean)
	}
	if use.Attempts != r.Sum.Attempts || use.Released != r.Sum.Released || use.Hold != r.Sum.Hold.Sum {
		t.Errorf("the paths have %+v, and the frames %+v", use, r.Sum)
	}
}
