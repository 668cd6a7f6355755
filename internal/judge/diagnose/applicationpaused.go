package diagnose

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// pausedLag is the least lateness of a frame that is more than scheduling.
	pausedLag = 50 * time.Millisecond
	// pausedShare is how much of the time must be lost that way. Pauses between two frames' ends go unseen, so it is low.
	// From mostlyPaused, it explains holds of any length.
	pausedShare, mostlyPaused = 0.1, 0.4
)

// ApplicationPaused is when the process itself stands still, and holds its connections meanwhile.
var ApplicationPaused = register(Cause{
	Name: "application_paused", rank: 25,
	check: applicationPaused, order: 70,
	do:          "Look at the process: its CPU limit and throttling, garbage collection and swapping.",
	avoid:       "Tuning the database or growing the pool: neither is what is slow.",
	HidesDemand: true,
})

func applicationPaused(e *evidence) *detection {
	longest, share := e.lag()
	if !e.harmed() || max(e.harmedFor, longest) < lastingHarm || !e.paused() {
		return nil
	}
	// A flood of callers also makes the process late, and so does a busy server on the same machine.
	if e.flooded() || e.serverCrowded() {
		return nil
	}
	found := e.found(report.Finding{
		Summary: fmt.Sprintf("the application itself stood still for up to %s at a time", say(longest)),
		Evidence: []string{
			fmt.Sprintf("The probe's timer fired that late, and the process was stopped for at least %s of the time.", words.Share(share)),
			"A paused process holds its connections for longer, whatever they do.",
			e.sayLoad(),
		},
		Blame: e.Instance,
	})
	// A process is often a little late while it starts, or while other trouble keeps it busy.
	found.weak = e.firstFill() || share < mostlyPaused
	return found
}

// lag is the longest that the process was late during the trouble and just before, and the share of the time that it lost.
func (e *evidence) lag() (longest time.Duration, share float64) {
	return lagOf(frame.Between(e.Frames, e.trouble.Start().Add(-frame.FrameLength), e.trouble.End))
}

// mayBePaused also looks further back: pauses that keep time with the frames go unseen for seconds.
func (e *evidence) mayBePaused() bool {
	_, now := e.lag()
	_, lately := lagOf(e.Recent(lookSpan))
	return max(now, lately) >= pausedShare
}

func lagOf(frames []frame.PoolFrame) (longest time.Duration, share float64) {
	var lost, span time.Duration
	for i := range frames {
		lost += frames[i].Lag
		span += frames[i].Span
		longest = max(longest, frames[i].Lag)
	}
	return longest, float64(lost) / float64(max(span, 1))
}

// paused reports whether the process stood still for long enough to explain its holds.
func (e *evidence) paused() bool {
	longest, share := e.lag()
	if longest < pausedLag || share < pausedShare {
		return false
	}
	// Holds that have grown by many pauses have some other reason.
	rise := e.hold(e.trouble) - e.usual().pool.hold
	for _, p := range e.usage().paths {
		if p.held.sum() >= e.usage().held.sum()/2 {
			rise = max(rise, p.hold(e.trouble.Span)-p.usual.hold)
		}
	}
	return longest >= scale(rise, explainShare) || share >= mostlyPaused
}

// flooded reports whether far more callers come than usual. Pauses bunch them up, which is no flood.
func (e *evidence) flooded() bool {
	u := e.usage()
	_, lost := e.lag()
	return u.usual.known && u.whole.Rate(u.whole.Attempts)*(1-lost) >= clearRise*u.usual.pool.arrivals*u.share
}
