package diagnose

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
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
	// fewestReadOnly is more refused writes than a stray statement on a replica makes.
	fewestReadOnly = 3
)

// paused reports whether the process itself stood still for long enough to explain its holds.
func (e *exam) paused() bool {
	var lost, longest time.Duration
	frames := model.Between(e.Frames, e.now.Start().Add(-model.FrameLength), e.now.End)
	for i := range frames {
		lost, longest = lost+frames[i].Lag, max(longest, frames[i].Lag)
	}
	rise := e.hold(e.now) - e.usual().hold
	return longest >= max(pausedLag, scale(rise, explainShare)) && lost >= e.now.Span/10
}

func pausedApplication(e *exam) *suspicion {
	// A flood of callers also makes the process late.
	if !e.paused() || e.arrivalsUp(merge(e.Frames[max(0, e.onset-1):])) {
		return nil
	}
	return e.foundUnexplained(
		fmt.Sprintf("the application itself stood still for up to %s at a time", say(e.now.Lag)),
		"Its own timer fired that late. A paused or throttled process holds its connections for longer, whatever they do.",
		"Look at the process: CPU limits and throttling, garbage collection, swapping.")
}

// serverStarved reports whether the server is slow for everybody, the monitor included.
func (e *exam) serverStarved() bool {
	s, db := e.sessions(), e.server()
	if db == nil {
		return false
	}
	if s.joined && s.foreign >= max(2, s.running/2) {
		return true
	}
	usual := e.usual()
	before := medianTook(model.Between(db.Samples, usual.until.Add(-usualSpan), usual.until))
	var slowest time.Duration
	var slow int
	for _, sample := range model.Between(db.Samples, e.now.Start(), e.pool.Now) {
		if sample.Took >= slowLook {
			slowest, slow = max(slowest, sample.Took), slow+1
		}
	}
	hold := e.hold(e.now)
	asMuch := slow > 0 && slowest >= scale(hold-usual.hold, explainShare) && s.took >= slowest/4
	asManyTimes := s.took >= slowLook && before > 0 && usual.hold > 0 && float64(s.took)/float64(before) >= float64(hold)/float64(usual.hold)
	return asMuch || asManyTimes && s.took >= scale(hold-usual.hold, explainShare/2)
}

func readOnly(e *exam) *suspicion {
	refused := e.lately.Errors.Of(model.CodeReadOnly)
	if refused < fewestReadOnly {
		return nil
	}
	s := e.foundUnexplained(
		fmt.Sprintf("the server refuses %s writes a second as read-only", model.SayNumber(e.lately.Rate(refused))),
		"It answers with 25006, as a standby does. After a failover, pooled connections may still lead to the old primary.",
		"Point the pool at the primary, with target_session_attrs=read-write, and reset its connections.")
	s.Candidates = nil
	return s
}
