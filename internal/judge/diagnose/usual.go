package diagnose

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// usualSpan is how much calm traffic describes the usual, and leastUsual the least that does.
	usualSpan  = 10 * time.Second
	leastUsual = time.Second
	// leadIn is left out before harm: trouble starts before it hurts.
	leadIn = time.Second
	// fewestHolds is the least from which to know the usual hold.
	fewestHolds = 5

	// Hold is flat up to flatHold times the usual, and up from longHold times.
	flatHold = 1.5
	longHold = 2
	// moreArrivals is the least rise in arrivals that counts, if chance does not explain it.
	moreArrivals = 1.3
)

// usual is how the instance behaved before the trouble.
type usual struct {
	known bool
	// arrivals and releases are a second.
	arrivals, releases float64
	// hold is 0 if the source cannot tell it, or nothing was held.
	hold time.Duration
	// until is the end of the last calm frame.
	until time.Time
}

func (e *evidence) findUsual() usual {
	if e.harmed() {
		return e.usualBefore(e.episode[0].Start())
	}
	return e.usualBefore(e.recent[0].Start())
}

func (e *evidence) usualBefore(trouble time.Time) usual {
	var u usual
	var calm frame.Period
	var attempts, released int64
	var holds []time.Duration
	for i := len(e.Frames) - 1; i >= 0 && (calm.Span < max(usualSpan, 4*e.Resolution) || released < fewestHolds); i-- {
		f := &e.Frames[i]
		if trouble.Sub(f.End)+e.Resolution < leadIn+frame.FrameLength || !f.Start().Before(trouble) || f.Harm.Hurts() {
			continue
		}
		calm.Span += f.Span
		attempts += f.Attempts
		released += f.Released
		u.until = frame.Later(u.until, f.End)
		if f.Hold.Count > 0 {
			holds = append(holds, f.Hold.Mean())
		}
	}
	u.known, u.arrivals, u.releases = calm.Span >= leastUsual, calm.Rate(attempts), calm.Rate(released)
	if u.known && released >= fewestHolds && len(holds) > 0 {
		// The median is deaf to trouble that had begun, and to a single slow report.
		slices.Sort(holds)
		u.hold = holds[len(holds)/2]
	}
	return u
}

// arrivalsUp reports whether more callers came during f than usual, by more than chance.
func (e *evidence) arrivalsUp(f frame.PoolFrame) bool {
	expected := e.usual().arrivals * f.Span.Seconds()
	return e.usual().known && e.Facts.Has(frame.FactAttempts) &&
		float64(f.Attempts) >= max(moreArrivals*expected, expected+3*math.Sqrt(expected)+1)
}

// holdIsFlat and holdIsUp compare a hold with the usual one. Where either is unknown it is neither.
func (e *evidence) holdIsFlat(hold time.Duration) bool {
	return hold > 0 && hold <= scale(e.usual().hold, flatHold)
}

func (e *evidence) holdIsUp(hold time.Duration) bool {
	return e.usual().hold > 0 && hold >= scale(e.usual().hold, longHold)
}

// sayLoad compares the present with the usual.
func (e *evidence) sayLoad() string {
	u, arrivals, hold := e.usual(), words.Number(e.trouble.Rate(e.trouble.Attempts)), say(e.hold(e.trouble))
	switch {
	case !e.Facts.Has(frame.FactAttempts | frame.FactHold):
		return "This source gives neither arrivals nor hold time."
	case u.hold == 0:
		return fmt.Sprintf("%s callers a second hold a connection for %s each. No calm traffic has been seen to compare with.", arrivals, hold)
	}
	return fmt.Sprintf("%s callers a second (usually %s) hold a connection for %s each (usually %s).", arrivals, words.Number(u.arrivals), hold, say(u.hold))
}
