package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// SlowNetwork is when callers wait for answers while their sessions are idle.
var SlowNetwork = register(Cause{
	Name: "slow_network", rank: 45,
	check: slowNetwork, order: 110, needs: frame.FactProfile, needsExhaustion: true,
	possible:    func(e *evidence) bool { return e.mayBeIn(frame.DoingNetwork) },
	do:          "Look at the network path to the server: a failover to another zone, a proxy, packet loss. Send several statements as one batch.",
	avoid:       "Tuning the database, which is idle.",
	HidesDemand: true,
})

func slowNetwork(e *evidence) *detection {
	x := e.excess()
	// A pooler's queue looks the same, unless its console shows that it has none.
	noQueue := e.sessions().joined || e.pool.Pooler != nil && e.pool.Pooler.Summary(troubleSpan).Waiters.Mean < 1
	if !x.mostly(x.by[frame.DoingNetwork]) || !noQueue || x.roundTrip < longRoundTrip/2 {
		return nil
	}
	// When answers have stopped altogether, the round trip is from before the trouble.
	if !e.answeredWithin(max(2*frame.FrameLength, 2*x.roundTrip, e.Resolution)) {
		return nil
	}
	// A process that is short of processor is as late in reading an answer as it is for its own timer.
	if _, share := e.lag(); scale(frame.FrameLength, share) > scale(x.roundTrip, explainShare/2) {
		return nil
	}
	f := report.Finding{
		Summary:  fmt.Sprintf("a round trip to the server takes %s", say(x.roundTrip)),
		Evidence: []string{"Callers wait for an answer while the server shows their sessions as idle.", e.sayLoad()},
		Blame:    e.Endpoint.Address,
	}
	if before := x.usual.roundTrip; before > 0 && x.roundTrip >= scale(before, clearRise) {
		f.Summary += ", up from " + say(before)
	}
	f.Summary += fmt.Sprintf(", and %s wait on the network", x.sayConnections(x.held[frame.DoingNetwork]))
	return e.found(f)
}

func (e *evidence) answeredWithin(span time.Duration) bool {
	return slices.ContainsFunc(e.profilesIn(merge(e.Recent(span)).Period), func(p frame.Profile) bool { return p.RoundTrip > 0 })
}
