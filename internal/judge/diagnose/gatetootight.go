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
	// tightGate is the largest share of the pool that a gate can have and be too tight.
	// One with more is shedding load to protect the pool, which is its job.
	tightGate = 0.5
	// Without the server's view only hold time can show contention, so it must be flatter.
	flatHoldUnseen = 1.25
	// sheddingSpan is how long a gate must have been rejecting.
	sheddingSpan = time.Second
)

// GateTooTight is when the gate turns callers away from a pool, and a server, that have room.
var GateTooTight = register(Cause{
	Name: "gate_too_tight", rank: 150,
	check: gateTooTight, order: 170,
	do:    "Raise the gate's permits, up to the point where the database gets no more done (its knee).",
	avoid: "A bigger pool: the gate would not use it.",
	Cures: []report.Setting{report.SettingPermits},
})

func gateTooTight(e *evidence) *detection {
	name, since, shedding := e.shedding()
	gate := e.RecentGate(sheddingSpan)
	if !shedding || e.harmed() || float64(gate.Permits) > tightGate*e.size() || float64(e.recentSum.Active.Mean) > tightGate*e.size() {
		return nil
	}
	s, usual, hold := e.sessions(), e.usual().pool.hold, merge(e.Recent(sheddingSpan)).Hold.Mean()
	flat := flatHoldUnseen
	if s.seen {
		flat = flatHold
	}
	// Beside busy routes, a queue for one row shows only among the gate's own few sessions.
	contended := s.locked > min(s.busy(), float64(gate.Permits))/10
	holdRose := usual > 0 && hold > scale(usual, flat)
	cannotTell := usual == 0 && !s.seen
	if contended || holdRose || cannotTell {
		return nil
	}
	share := float64(gate.Rejected()) / float64(max(gate.Attempts, gate.Rejected()))
	return e.found(report.Finding{
		Since: since,
		Summary: fmt.Sprintf("the gate turns away %s of callers with %s, while the pool has room for %s",
			words.Share(share), words.Count(gate.Permits, "permit"), words.Number(e.size())),
		Evidence: []string{
			fmt.Sprintf("It rejects %s callers a second, and %s connections are in use.", words.Number(gate.Rate(gate.Rejected())), words.Number(e.recentSum.Active.Mean)),
			fmt.Sprintf("Callers keep a connection for %s, as they do without the load, so the database has room for more.", say(hold)),
		},
		Blame: name,
	})
}

// shedding returns a gate that has been rejecting for long enough, and since when. One that is
// below its ceiling by its own choice has found that more permits get no more done.
func (e *evidence) shedding() (name string, since time.Time, found bool) {
	for _, gate := range e.Gates {
		controlled := slices.ContainsFunc(e.Controls, func(a frame.ControlAck) bool { return a.Control != nil && a.Control.Gate == gate.Name })
		if gate.Adaptive && gate.Permits < gate.Own && !controlled {
			continue
		}
		if first, _, lasted := frame.LastEpisode(gate.Frames, e.newest.End, episodeGap, sheds); lasted >= sheddingSpan {
			return gate.Name, gate.Frames[first].Start(), true
		}
	}
	return "", time.Time{}, false
}

func sheds(f *frame.GateFrame) bool {
	return float64(f.Rejected()) > frame.HarmShare*float64(f.Attempts)
}
