package diagnose

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// hangSpan is how long a dial must take, at least, to be called hung.
	hangSpan = time.Second
	// The server answers a dial with this while it starts or shuts down.
	codeCannotConnectNow frame.ErrorCode = "57P03"
)

// unreachable: dials fail or hang, and none succeeds.
func unreachable(e *exam) *suspicion {
	failed := min(e.lately.DialsFailed, e.lately.Errors.Of(frame.CodeNetwork)+e.lately.Errors.Of(frame.CodeDialTimeout)+e.lately.Errors.Of(codeCannotConnectNow))
	f := report.Finding{
		Cause: report.CauseUnreachable, Blame: e.Endpoint.Address,
		Do:    "Look at the server, and at the network and name lookup on the way to it.",
		Avoid: "Changing pool settings: none of them brings the server back.",
	}
	switch {
	case failed >= 2 && merge(e.Recent(max(time.Second, e.Resolution))).Opened.Sum() == 0:
		f.Since = e.firstRecent(func(f frame.PoolFrame) bool { return f.DialsFailed > 0 })
		f.Summary = fmt.Sprintf("dials fail, and %d of %s connections are left", e.last.Total.Last, words.Number(e.size()))
		f.Evidence = []string{fmt.Sprintf("%s failed in %s, and none has succeeded in the last second.", words.Count(failed, "dial"), say(e.lately.Span))}
	case e.harmed() && e.lately.DialsFailed == 0 && (e.dialsHang() || e.drained()):
		f.Summary = fmt.Sprintf("the server does not answer, and %d of %s connections are left", e.last.Total.Last, words.Number(e.size()))
		f.Evidence = []string{"Callers are waiting, and no dial has come through for over a second."}
	default:
		return nil
	}
	if db := e.pool.Database; db != nil && db.Problem != "" && !db.Blind {
		f.Evidence = append(f.Evidence, "The dashboard cannot reach the server either.")
	} else if e.server() != nil {
		f.Evidence = append(f.Evidence, "The dashboard's own connection still works, so look at the path from this instance.")
	}
	return e.found(f)
}

// silence returns the newest frames, for as long as a dial may take.
func (e *exam) silence() frame.PoolFrame {
	var slowest time.Duration
	if e.Facts.Has(frame.FactOpens) && e.Totals.Opened.Sum() == 0 {
		slowest = hangSpan // Nothing says yet how long its dials take.
	}
	for i := range e.Frames {
		slowest = max(slowest, e.Frames[i].Dial.Mean())
	}
	return merge(e.Recent(max(hangSpan, 3*slowest, 2*e.Resolution)))
}

func (e *exam) dialsHang() bool {
	f := e.silence()
	return f.Opening.Min > 0 && f.Opened.Sum() == 0 && f.Lag < hangSpan/2
}

// drained reports whether the pool has lost most of its connections, and gets no new ones.
func (e *exam) drained() bool {
	f := e.silence()
	return f.Total.Max <= e.last.Limit/4 && f.Opened.Sum() == 0 && f.Acquired == 0 && f.Lag < hangSpan/2 && (e.Facts.Has(frame.FactOpens) || f.Total.Max == 0)
}
