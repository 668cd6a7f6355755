package advise

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/words"
)

// shareBudgets gives each plan its room under every limit that it is under.
func shareBudgets(plans []*plan) {
	sharers, limits := map[string][]*plan{}, map[string]Limit{}
	for _, p := range plans {
		for _, limit := range p.Limits {
			sharers[limit.Name], limits[limit.Name] = append(sharers[limit.Name], p), limit
		}
	}
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		shareBudget(limits[name], sharers[name])
	}
}

// shareBudget gives each plan its room under one limit.
func shareBudget(limit Limit, plans []*plan) {
	free, wanted, instances := limit.Sessions-limit.Unwatched-limit.Reserved, 0, 0
	for _, p := range plans {
		wanted, instances = wanted+p.wants()*p.fleet(), instances+p.fleet()
	}
	var rationed map[*plan]int
	if wanted > free {
		rationed = ration(free, plans)
	}
	for _, p := range plans {
		room := cmp.Or(rationed[p], p.wants()+(free-wanted)/p.fleet())
		if room < p.room.Or(room+1) || instances > free {
			p.room, p.roomLimit, p.nothingFits = frame.Known(room), limit, instances > free
			p.roomWhy = p.sayBudget(limit, wanted, len(plans))
		}
	}
}

// ration hands out connections one to an instance at a time, always to the pool
// that has the fewest for its demand. Each gets one at least, and no more than it
// wants. The order does not depend on today's maxima, so asking again changes nothing.
func ration(free int, plans []*plan) map[*plan]int {
	type claim struct {
		*plan
		perDemand float64
	}
	var claims []claim
	rooms, typical := map[*plan]int{}, typicalWeight(plans)
	for _, p := range plans {
		weight := typical * float64(p.Instances)
		if p.hasPeak() {
			weight = p.weight()
		}
		for n := 2; n <= min(p.wants(), 1+free/p.fleet()); n++ {
			claims = append(claims, claim{p, float64(n*p.fleet()) / weight})
		}
		rooms[p], free = 1, free-p.fleet()
	}
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Compare(a.perDemand, b.perDemand) })
	for _, c := range claims {
		if c.fleet() <= free {
			rooms[c.plan], free = rooms[c.plan]+1, free-c.fleet()
		}
	}
	return rooms
}

// typicalWeight stands in, for each instance, for the demand of a pool that has shown no peak.
func typicalWeight(plans []*plan) float64 {
	var weight, instances float64
	for _, p := range plans {
		if p.hasPeak() {
			weight, instances = weight+p.weight(), instances+float64(p.Instances)
		}
	}
	return max(1, weight/max(1, instances))
}

// startingMax is the least that is set aside for a pool whose maximum is unlimited or unknown.
const startingMax = 10

// wants is the maximum that each instance would have if there were no budget.
func (p *plan) wants() int {
	if wanted, known := settled(p.max); known {
		return max(1, int(wanted))
	}
	return max(startingMax, ceil(2*p.Load.Crowd/float64(p.Instances)))
}

// weight is the whole service's demand at its peak.
func (p *plan) weight() float64 { return max(1, p.demand()) * float64(p.Instances) }

func (p *plan) sayBudget(limit Limit, wanted, sharers int) string {
	text := fmt.Sprintf("%s × %d = %d", words.Count(p.fleet(), "instance"), p.wants(), p.wants()*p.fleet())
	if p.Surge > 0 {
		text = "During a rollout, " + text
	}
	if sharers > 1 {
		text += fmt.Sprintf(", and %d with the other pools", wanted)
	}
	return text + ", but " + limit.say()
}

func (p *plan) overBudget() bool {
	room, limited := p.room.Get()
	return limited && (p.Settings.Unlimited || p.Settings.Max.Or(0) > room)
}

// shareKnees divides a measured knee among a database's busy pools, in
// proportion to demand. An estimate comes from one pool's frames, and is its own.
func shareKnees(plans []*plan) {
	demand := map[string]float64{}
	for _, p := range plans {
		if p.Given.Knee != nil && p.hasPeak() {
			demand[p.Database] += p.weight()
		}
	}
	for _, p := range plans {
		share := 1.0
		if p.curve = cmp.Or(p.Given.Knee, p.Load.Knee); p.curve == nil {
			continue
		} else if p.curve == p.Given.Knee && p.Database != "" && p.hasPeak() {
			share = p.weight() / demand[p.Database]
		}
		p.knee = max(1, floor(float64(p.curve.Concurrency)*share/float64(max(p.Instances, p.Expected))))
	}
}
