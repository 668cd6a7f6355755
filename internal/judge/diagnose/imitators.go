package diagnose

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// Trouble from outside the pool imitates its causes. It has no cause of its own,
// so it is reported as unexplained, with what was seen.

const (
	// pausedLag is the least lateness of a frame that is more than scheduling.
	pausedLag = 50 * time.Millisecond
	// A lag, or a rise in the monitor's own latency, explains holds that rose by up to 1/explainShare times as much.
	explainShare = 0.25
	// slowLook is the least latency of the monitor that speaks of a starved server.
	slowLook = 10 * time.Millisecond
	// crowd is how many more sessions of other clients it takes to crowd ours out.
	crowd = 2
	// fewestReadOnly is more refused writes than a stray statement on a replica makes.
	fewestReadOnly = 3
)

var (
	_ = registerUnexplained(Cause{check: readOnly, order: 40})
	_ = registerUnexplained(Cause{check: pausedApplication, order: 70, needsExhaustion: true})
)

// paused reports whether the process itself stood still for long enough to explain its holds.
func (e *evidence) paused() bool {
	var lost, longest time.Duration
	frames := frame.Between(e.Frames, e.trouble.Start().Add(-frame.FrameLength), e.trouble.End)
	for i := range frames {
		lost, longest = lost+frames[i].Lag, max(longest, frames[i].Lag)
	}
	rise := e.hold(e.trouble) - e.usual().hold
	return longest >= max(pausedLag, scale(rise, explainShare)) && lost >= e.trouble.Span/10
}

func pausedApplication(e *evidence) *detection {
	// A flood of callers also makes the process late.
	if !e.paused() || e.arrivalsUp(merge(e.Frames[max(0, e.onset-1):])) {
		return nil
	}
	return e.foundUnexplained(
		fmt.Sprintf("the application itself stood still for up to %s at a time", say(e.trouble.Lag)),
		"Its own timer fired that late. A paused or throttled process holds its connections for longer, whatever they do.",
		"Look at the process: CPU limits and throttling, garbage collection, swapping.")
}

// serverStarved reports whether the server is slow for everybody, or busy with somebody else's work.
func (e *evidence) serverStarved() bool {
	db, usual, hold := e.server(), e.usual(), e.hold(e.trouble)
	if db == nil || !e.holdIsUp(hold) {
		return false
	}
	before := frame.Between(db.Samples, usual.until.Add(-usualSpan), usual.until)
	if s := e.sessions(); s.foreign >= max(crowd, min(s.running/2, meanRunning(before)+crowd)) {
		return true
	}
	// The monitor backs off from a slow server, so its looks are few.
	looks := frame.Between(db.Samples, frame.Later(usual.until, e.pool.Now.Add(-usualSpan)), e.pool.Now)
	slow := 0
	for _, look := range looks {
		if look.Took >= max(slowLook, scale(hold-usual.hold, explainShare)) {
			slow++
		}
	}
	return slow > 0 && slow >= len(looks)/6
}

func meanRunning(samples []report.DatabaseSample) (mean float64) {
	for _, sample := range samples {
		mean += float64(sample.Counts[report.SessionRunning]) / float64(len(samples))
	}
	return mean
}

func readOnly(e *evidence) *detection {
	refused := e.recentSum.Errors.Of(frame.CodeReadOnly)
	if refused < fewestReadOnly {
		return nil
	}
	s := e.foundUnexplained(
		fmt.Sprintf("the server refuses %s writes a second as read-only", words.Number(e.recentSum.Rate(refused))),
		"It answers with 25006, as a standby does. After a failover, pooled connections may still lead to the old primary.",
		"Point the pool at the primary, with target_session_attrs=read-write, and reset its connections.")
	s.Candidates = nil
	return s
}
