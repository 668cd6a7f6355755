package diagnose

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

const (
	// moreArrivals is the least rise in arrivals that counts, if chance does not explain it.
	moreArrivals = 1.3
	// clearRise is one that needs no test against chance.
	clearRise = 1.5
	// strainSpan is the most that a usage covers.
	strainSpan = 6 * time.Second
)

// usage is where the connections of some instances go during their trouble, beside where they usually do.
// Instances whose pools are full together share one, so that chance does not give each a cause of its own.
type usage struct {
	usual *usual
	// share is these instances' part of the service, and size their connections.
	share, size float64
	// sum is their frames of the trouble; whole goes back to just before it began.
	sum, whole frame.PoolFrame
	names      frame.Names
	titles     *frame.Titles
	// profiled is set if a probe tells the paths apart. Otherwise the whole pool is one.
	profiled bool
	// paths are those that hold the most first.
	paths []*pathUsage
	held  byActivity
	// roundTrip is the median of the profiles'.
	roundTrip time.Duration
}

// pathUsage is one path's part. Rates are a second.
type pathUsage struct {
	key  pathKey
	rows []frame.ProfileRow
	held byActivity
	// peakArrivals is the greater of the rate now and that over the whole episode.
	arrivals, peakArrivals, releases float64
	// ended is the mean connections that the holds which ended account for.
	ended float64
	// usual is scaled to these instances.
	usual habit
}

// hold counts those that have not ended, by Little's law.
func (p *pathUsage) hold(span time.Duration) time.Duration {
	return seconds(p.held.sum() / max(p.releases, 1/span.Seconds()))
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func usageOf(instances []*evidence) *usage {
	first := instances[0]
	u := &usage{usual: first.usual(), share: float64(len(instances)) / float64(len(first.pool.Fresh()))}
	var troubles, wholes []frame.PoolFrame
	var now, whole []frame.Profile
	var roundTrips []time.Duration
	for _, e := range instances {
		u.size += e.size()
		u.names = u.names.With(e.Names)
		strained := e.strained()
		troubles, wholes = append(troubles, strained), append(wholes, merge(e.wholeTrouble()))
		profiles := e.profilesIn(strained.Period)
		now = append(now, frame.MergeProfiles(frame.OverTime, profiles))
		whole = append(whole, frame.MergeProfiles(frame.OverTime, e.profilesIn(wholes[len(wholes)-1].Period)))
		for _, p := range profiles {
			if p.RoundTrip > 0 {
				roundTrips = append(roundTrips, p.RoundTrip)
			}
		}
	}
	u.sum, u.whole = frame.MergePoolFrames(frame.AcrossInstances, troubles), frame.MergePoolFrames(frame.AcrossInstances, wholes)
	u.titles = first.titles()
	if len(roundTrips) > 0 {
		u.roundTrip = slices.Sorted(slices.Values(roundTrips))[len(roundTrips)/2]
	}
	u.profiled = !slices.ContainsFunc(now, func(p frame.Profile) bool { return len(p.Paths) == 0 })
	if u.profiled {
		u.addPaths(first.baseline, now, whole)
	} else {
		u.addPool(instances, frame.MergeProfiles(frame.AcrossInstances, now))
	}
	for _, p := range u.paths {
		u.held.add(p.held)
	}
	return u
}

// strained sums up the trouble and the seconds of unusually high use that led to it. What creeps in
// first hurts in a moment of bad luck, and that moment alone would blame whoever was unlucky.
func (e *evidence) strained() frame.PoolFrame {
	usual := e.usual().pool.connections.sum() / float64(len(e.pool.Fresh()))
	if !e.harmed() || !e.Facts.Has(frame.FactProfile) {
		return e.trouble
	}
	high, from := max(clearRise*usual, usual+(e.size()-usual)/4), e.trouble.Start()
	for e.trouble.End.Sub(from) < strainSpan {
		second := merge(frame.Between(e.Frames, from.Add(-time.Second), from))
		if second.Span == 0 || !from.After(e.episode[0].Start()) && (usual == 0 || float64(second.Active.Mean) < high || float64(second.Active.Min) < usual) {
			break
		}
		from = second.Start()
	}
	return merge(frame.Between(e.Frames, from, e.trouble.End))
}

func (u *usage) addPaths(b *baseline, now, whole []frame.Profile) {
	paths := map[pathKey]*pathUsage{}
	of := func(id frame.ID) *pathUsage {
		key := b.keyOf(id, u.names)
		if paths[key] == nil {
			paths[key] = &pathUsage{key: key, usual: u.usual.paths[key].times(u.share)}
		}
		return paths[key]
	}
	for _, row := range frame.MergeProfiles(frame.AcrossInstances, now).Rows {
		of(row.Path).addRow(row)
	}
	for i := range now {
		for _, use := range now[i].Paths {
			p := of(use.Path)
			p.arrivals += now[i].Rate(use.Attempts)
			p.releases += now[i].Rate(use.Released)
			p.ended += use.Hold.Seconds() / now[i].Span.Seconds()
		}
		for _, use := range whole[i].Paths {
			of(use.Path).peakArrivals += whole[i].Rate(use.Attempts)
		}
	}
	u.paths = slices.SortedFunc(maps.Values(paths), func(a, b *pathUsage) int {
		return cmp.Or(cmp.Compare(b.held.sum(), a.held.sum()), cmp.Compare(a.key, b.key))
	})
	for _, p := range u.paths {
		p.peakArrivals = max(p.peakArrivals, p.arrivals)
	}
	u.inherit()
}

// inherit gives new paths the pool's habits if they have taken the old ones' callers, as after a deploy that renames them.
func (u *usage) inherit() {
	var known, unknown float64
	for _, p := range u.paths {
		if p.usual.hold > 0 {
			known += p.arrivals
		} else {
			unknown += p.arrivals
		}
	}
	pool := u.usual.pool.times(u.share)
	if unknown == 0 || known >= pool.arrivals/2 {
		return
	}
	for _, p := range u.paths {
		if p.usual.hold == 0 {
			p.usual = pool.times((1 - known/pool.arrivals) * p.arrivals / unknown)
		}
	}
}

// addPool makes one path of a pool that has only counts, and perhaps the database's view.
func (u *usage) addPool(instances []*evidence, view frame.Profile) {
	p := &pathUsage{usual: u.usual.pool.times(u.share)}
	for _, row := range view.Rows {
		p.addRow(row)
	}
	var held float64
	for _, e := range instances {
		f := e.trouble
		p.arrivals += f.Rate(f.Attempts)
		p.releases += f.Rate(f.Released)
		p.ended += f.Hold.Sum.Seconds() / f.Span.Seconds()
		if e.coarse() && f.Released > 0 {
			held += f.Hold.Sum.Seconds() / f.Span.Seconds()
		} else {
			held += float64(f.Active.Mean)
		}
	}
	p.peakArrivals = max(p.arrivals, u.whole.Rate(u.whole.Attempts))
	// The view does not say where the rest of the held connections are.
	p.held[frame.DoingServer] = max(0, held-p.held.sum())
	u.paths = []*pathUsage{p}
}

func (p *pathUsage) addRow(row frame.ProfileRow) {
	p.rows = append(p.rows, row)
	p.held[row.Doing] += float64(row.Connections)
}

func (h habit) times(share float64) habit {
	h.arrivals *= share
	for doing := range h.connections {
		h.connections[doing] *= share
	}
	return h
}

// seen reports whether the view has told what the callers who are blocked on the socket wait for.
func (u *usage) seen() bool { return u.held[frame.DoingServer] < 0.6*u.held.atServer() }

// arrivalsUp reports whether more callers come than usual, in all or on a path that matters, by more than chance.
func (u *usage) arrivalsUp() bool {
	if !u.usual.known || u.sum.Attempts == 0 && u.whole.Attempts == 0 {
		return false
	}
	var now, usually, counted float64
	for _, p := range u.paths {
		// Weighted by hold, since a few more long callers are as much as many short ones.
		hold := u.usualHold(p).Seconds()
		now += p.peakArrivals * hold
		usually += p.usual.arrivals * hold
		counted += p.usual.arrivals * hold * hold
	}
	chance := 3 * math.Sqrt(counted/u.sum.Span.Seconds())
	return now > 0 && now >= max(moreArrivals*usually, usually+chance)
}

// usualHold is the path's own. One that has none is granted an ordinary hold.
func (u *usage) usualHold(p *pathUsage) time.Duration {
	if p.usual.hold > 0 {
		return p.usual.hold
	}
	ordinary := longHold * u.usual.pool.hold
	if u.seen() {
		ordinary = max(ordinary, longStatement)
	}
	return min(p.hold(u.sum.Span), ordinary)
}

// demand is how many connections the callers would need at their usual holds.
func (u *usage) demand() (connections float64) {
	for _, p := range u.paths {
		connections += p.peakArrivals*u.usualHold(p).Seconds() + p.standing()
	}
	return connections
}

// standing is the connections that a path keeps for good, as for LISTEN.
func (p *pathUsage) standing() float64 {
	if p.usual.hold > 0 || p.arrivals > 0 {
		return 0
	}
	return min(p.held.sum(), p.usual.connections.sum())
}

// slowdown is how many times the usual number of connections the work that gets done takes.
func (u *usage) slowdown() float64 {
	var needed float64
	for _, p := range u.paths {
		needed += p.releases*u.usualHold(p).Seconds() + p.standing()
	}
	return u.held.sum() / max(needed, u.held.sum()/1000)
}

// collapsed reports whether deadlines end so many queries that the pool spends its time closing
// and dialling. Its few and short holds then say little of how that began.
func (u *usage) collapsed() bool { return u.cutShort() && u.held.sum() < fillingDemand*u.size }

func (u *usage) cutShort() bool { return u.completions() < (1-fewCancelled)*u.sum.Rate(u.sum.Released) }

// completions is the holds a second that ended and were not cut short by a deadline.
func (u *usage) completions() float64 {
	return u.sum.Rate(u.sum.Released - u.sum.Closed[frame.CloseCancelled])
}
