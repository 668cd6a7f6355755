package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// hangSpan is how long a dial must take, at least, to be called hung.
	hangSpan = time.Second
	// A dial takes about dialTrips round trips. An answer that took longer than farthest was a slow statement's.
	dialTrips, farthest = 4, 3 * time.Second
	// The server answers a dial with this while it starts or shuts down.
	codeCannotConnectNow frame.ErrorCode = "57P03"
	// PgBouncer ends a connection with this, whatever its reason.
	codePoolerRefusal frame.ErrorCode = "08P01"
)

// Unreachable is when dials fail or hang and none succeeds, or a pooler has no server to pass statements to.
var Unreachable = register(Cause{
	Name: "unreachable", rank: 20,
	check: unreachable, order: 30,
	do:          "Look at the server, and at the network and name lookup on the way to it.",
	avoid:       "Changing pool settings: none of them brings the server back.",
	HidesDemand: true,
})

func unreachable(e *evidence) *detection {
	codes := e.recentSum.Errors
	failed := min(e.recentSum.DialsFailed, codes.Of(frame.CodeNetwork)+codes.Of(frame.CodeDialTimeout)+codes.Of(codeCannotConnectNow))
	f := report.Finding{
		Blame: e.Endpoint.Address,
	}
	switch {
	case failed >= 2 && merge(e.Recent(max(time.Second, e.Resolution))).Opened.Sum() == 0:
		f.Since = e.firstRecent(func(f frame.PoolFrame) bool { return f.DialsFailed > 0 })
		f.Summary = fmt.Sprintf("dials fail, and the pool has %s left", e.sayOfMax(e.newest.Total.Last))
		f.Evidence = []string{fmt.Sprintf("%s failed in %s, and none has succeeded in the last second.", words.Count(failed, "dial"), say(e.recentSum.Span))}
	case e.harmed() && e.recentSum.DialsFailed == 0 && (e.dialsHang() || e.drained()):
		f.Summary = fmt.Sprintf("the server does not answer, and the pool has %s left", e.sayOfMax(e.newest.Total.Last))
		f.Evidence = []string{"Callers are waiting, and no dial has come through for over a second."}
	case e.poolerRefuses():
		f.Since = e.firstRecent(func(f frame.PoolFrame) bool { return f.Errors.Of(codePoolerRefusal) > 0 })
		f.Summary = "the pooler takes connections, and refuses their statements"
		f.Evidence = []string{"It closes each connection at once with SQLSTATE 08P01, as PgBouncer does when it cannot log in to the server."}
	default:
		return nil
	}
	if db := e.pool.Database; db != nil && db.Problem != "" && !db.Restricted {
		f.Evidence = append(f.Evidence, "The dashboard cannot reach the server either.")
	} else if e.server() != nil {
		f.Evidence = append(f.Evidence, "The dashboard's own connection still works, so look at the path from this instance.")
	}
	found := e.found(f)
	// A server that still answers statements, or is seen to be swamped, may only be slow to take new sessions.
	quiet := e.silence()
	found.weak = e.recentSum.DialsFailed == 0 && e.harmed() && !e.poolerRefuses() && (quiet.Released > quiet.Closed.Sum() || e.serverCrowded())
	return found
}

// poolerRefuses reports whether nearly every caller lost its connection at once. After a long
// hold, the same code is the timeout of the pooler's queue.
func (e *evidence) poolerRefuses() bool {
	f := merge(e.Recent(2 * hangSpan))
	refused := min(f.Errors.Of(codePoolerRefusal), f.Closed[frame.CloseBroken])
	return refused >= 4 && 10*refused >= 9*f.Released && f.Hold.Quantile(0.5) < e.budget
}

// silence returns the newest frames, for as long as a dial may take.
func (e *evidence) silence() frame.PoolFrame {
	var slowest time.Duration
	if e.Facts.Has(frame.FactOpens) && e.Totals.Opened.Sum() == 0 {
		slowest = hangSpan // Nothing says yet how long its dials take.
	}
	for i := range e.Frames {
		slowest = max(slowest, e.Frames[i].Dial.Mean())
	}
	return merge(e.Recent(max(hangSpan, 3*slowest, dialTrips*e.roundTripRise(), 2*e.Resolution)))
}

// roundTripRise is how much longer than usual the last answers took. Every step of a dial may take that much longer too.
func (e *evidence) roundTripRise() time.Duration {
	for _, p := range slices.Backward(e.Profiles) {
		if p.RoundTrip > 0 {
			return min(p.RoundTrip-e.usual().roundTrip, farthest)
		}
	}
	return 0
}

func (e *evidence) dialsHang() bool {
	f := e.silence()
	return f.Opening.Min > 0 && f.Opened.Sum() == 0 && f.Lag < hangSpan/2
}

// drained reports whether the pool has lost most of its connections, and gets no new ones.
func (e *evidence) drained() bool {
	f := e.silence()
	openedNone := f.Opened.Sum() == 0 && (e.Facts.Has(frame.FactOpens) || f.Total.Max == 0)
	return f.Total.Max <= e.newest.Limit/4 && openedNone && f.Acquired == 0 && f.Lag < hangSpan/2
}
