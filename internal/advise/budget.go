package advise

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/poolwatch/poolwatch/internal/model"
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

// shareBudget divides a limit in proportion to demand. A pool that wants less
// than its share leaves the rest to the others.
func shareBudget(limit Limit, plans []*plan) {
	free, wanted, demand := limit.Sessions-limit.Unwatched, 0, 0.0
	left := free
	for _, p := range plans {
		// Every instance needs one, whatever its demand.
		wanted, demand, left = wanted+p.wants()*p.fleet(), demand+p.weight(), left-p.fleet()
	}
	slices.SortStableFunc(plans, func(a, b *plan) int {
		return cmp.Compare(float64((a.wants()-1)*a.fleet())/a.weight(), float64((b.wants()-1)*b.fleet())/b.weight())
	})
	for _, p := range plans {
		room := 1 + floor(float64(max(0, left))*min(1, p.weight()/demand)/float64(p.fleet()))
		if wanted <= free {
			room = p.wants() + (free-wanted)/p.fleet()
		}
		left, demand = left-(min(room, p.wants())-1)*p.fleet(), demand-p.weight()
		if room < p.room.Or(room+1) {
			p.room, p.roomWhy = model.Known(room), p.sayBudget(limit, wanted, len(plans))
		}
	}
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

// weight is the service's demand or, if no peak has shown that, what it wants.
func (p *plan) weight() float64 {
	if p.hasPeak() {
		return max(1, p.demand()*float64(p.Instances))
	}
	return float64(p.wants() * p.fleet())
}

func (p *plan) sayBudget(limit Limit, wanted, sharers int) string {
	text := fmt.Sprintf("%s × %d = %d", model.SayCount(p.fleet(), "instance"), p.wants(), p.wants()*p.fleet())
	if p.Given.Surge > 0 {
		text = "During a rollout, " + text
	}
	if sharers > 1 {
		text += fmt.Sprintf(", and %d with the other pools", wanted)
	}
	text += fmt.Sprintf(", but %s allows %d", limit.Name, limit.Sessions)
	if limit.Unwatched > 0 {
		text += fmt.Sprintf(", of which other clients take %d", limit.Unwatched)
	}
	return text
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
		p.knee = max(1, floor(float64(p.curve.Concurrency)*share/float64(max(p.Instances, p.Given.Instances))))
	}
}
