package diagnose

import (
	"fmt"
	"math"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// crowd is how many more running sessions of other clients it takes to crowd ours out.
	crowd = 2
	// slowLook is the least latency of the monitor that speaks of a starved server.
	slowLook = 10 * time.Millisecond
	// lookSpan has a few of the monitor's looks even when it rests.
	lookSpan = 10 * time.Second
	// A delay that everybody has explains holds that rose by up to 1/explainShare times as much.
	explainShare = 0.25
	// leastRest is the share of the usual work that the other statements must have for their pace to tell.
	leastRest = 0.08
	// A slow statement also slows the rest, by taking the processor, but is itself over slowestBy times as slow as they.
	slowestBy = 3
	// Beside a load that other clients have brought, it is enough that the rest take slightlySlower times as long.
	slightlySlower = 1.2
	// With swampingRise times the usual callers, which is more than retries bring, it is they who keep the server busy.
	swampingRise = 6
)

// ServerBusy is when everybody's work is slower, and no statement of ours is to blame.
var ServerBusy = register(Cause{
	Name: "server_busy", rank: 55,
	check: serverBusy, order: 115, needsExhaustion: true,
	possible:    func(e *evidence) bool { return e.mayBeIn(frame.DoingRunning) },
	do:          "Stop or move what else runs on the server. If nothing does, look at its CPU limit and its disk.",
	avoid:       "A bigger pool, which gives a busy server more to do, and tuning one statement.",
	HidesDemand: true,
})

func serverBusy(e *evidence) *detection {
	x, s := e.excess(), e.sessions()
	// A starved session may not have read its statement yet, and then looks like time on the wire.
	working := x.by[frame.DoingRunning]
	if s.joined {
		working += x.by[frame.DoingNetwork]
	}
	crowded := e.serverCrowded() && x.held[frame.DoingRunning]+x.held[frame.DoingNetwork] >= x.held.sum()/2
	if !s.seen || !crowded && (!x.slower || !x.mostly(working)) {
		return nil
	}
	// Without a probe the statements are not counted, so a queue that drains passes for slower ones.
	if !crowded && !x.profiled && x.usual.known && x.completions() >= moreArrivals*x.usual.pool.arrivals*x.share {
		return nil
	}
	rest, top, measured := x.slowdowns()
	othersCame := s.foreignAbove(x.usual.foreignWhenQuick)
	restSlower := rest >= flatHold || rest >= slightlySlower && othersCame
	// To a process that stands still every statement seems slower, though the server answers the monitor at once.
	allSlower := measured && restSlower && rest >= top/slowestBy && (s.took >= slowLook || !e.mayBePaused())
	if !crowded && !allSlower && (measured || !e.looksAreSlow()) {
		return nil
	}
	if x.usual.known && !crowded && x.whole.Rate(x.whole.Attempts) >= swampingRise*x.usual.pool.arrivals*x.share {
		return e.foundOverload(x.whole.Rate(x.whole.Attempts), e.hold(x.sum), "That many at once slow the whole database down.")
	}
	f := report.Finding{Summary: "the whole database is slow, and " + x.sayConnections(x.held.atServer()) + " wait for it"}
	if allSlower {
		f.Evidence = append(f.Evidence, fmt.Sprintf("It is not one statement: the busiest takes %s times as long as usual, and the others %s times.",
			words.Number(top), words.Number(rest)))
	}
	if s.foreign >= 1 {
		f.Blame = s.topForeign.Client()
		f.Summary += fmt.Sprintf(", while other clients such as %s run %s", f.Blame, words.Count(int(math.Round(s.foreign)), "statement"))
		f.Evidence = append(f.Evidence, fmt.Sprintf("The busiest of them, %s, runs: %s", f.Blame, s.topForeign.Statement))
	}
	if s.took >= slowLook {
		f.Evidence = append(f.Evidence, fmt.Sprintf("The dashboard's own trivial query takes up to %s.", say(s.took)))
	}
	f.Evidence = append(f.Evidence, e.sayLoad())
	found := e.found(f)
	// With no other sign of a busy server, a second in which the rest are a little slower may be chance.
	found.weak = measured && rest < longHold && !crowded && !othersCame && s.took < slowLook
	return found
}

// slowdowns says how many times longer than usual the statement with the most excess takes, and all the others.
func (x *excess) slowdowns() (rest, top float64, measured bool) {
	c := x.greatest(byStatement, frame.DoingRunning, frame.DoingNetwork)
	share := x.usual.statements[c.top.Statement]
	var expected, now float64
	for _, p := range x.paths {
		expected += p.releases * p.usual.perHold().atServer()
		now += p.held[frame.DoingRunning] + p.held[frame.DoingNetwork] + p.held[frame.DoingCommit]
	}
	if !x.slower || expected == 0 || 1-share < leastRest {
		return 0, 0, false
	}
	onTop := x.heldBy(c.top.Statement, frame.DoingRunning, frame.DoingNetwork)
	return (now - onTop) / (expected * (1 - share)), onTop / (expected * max(share, leastRest/10)), true
}

// serverCrowded reports whether other clients keep the server far busier than it was.
func (e *evidence) serverCrowded() bool {
	s := e.sessions()
	if !s.seen || s.foreignAtWork < crowd {
		return false
	}
	if usually := e.usual().foreign; usually.IsKnown() {
		return s.foreignAbove(usually)
	}
	// With no calm to compare with, they must be a match for ours, and on long statements.
	return s.foreignAtWork >= s.running/4 && s.topForeign.StateAge >= longStatement
}

// foreignAbove reports whether other clients have far more sessions at work than they are known to have had.
func (s sessions) foreignAbove(before frame.Maybe[float64]) bool {
	had, known := before.Get()
	return known && s.foreignAtWork >= clearRise*had+crowd
}

// looksAreSlow reports whether the monitor's own query is held up by as much as would explain the holds.
func (e *evidence) looksAreSlow() bool {
	db := e.server()
	if db == nil || !e.excess().slower {
		return false
	}
	from := frame.Later(e.wholeTrouble()[0].Start().Add(-leadIn), e.pool.Now.Add(-lookSpan))
	looks, slow := frame.Between(db.Samples, from, e.pool.Now), 0
	for _, look := range looks {
		if look.Took >= max(slowLook, scale(e.hold(e.trouble)-e.usual().pool.hold, explainShare)) {
			slow++
		}
	}
	return slow > 0 && slow >= len(looks)/6
}
