package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// skewTolerance is how far an instance's clock may be off before its times are corrected.
	skewTolerance = 2 * time.Second
	// strainSpan is how much of its last moments decides whether an instance left in trouble.
	strainSpan = 5 * time.Second
)

// instance is the recent past of one process.
type instance struct {
	report.Presence
	service string
	relayed bool
	origin  frame.Origin
	// target is nil once it no longer reports the instance.
	target *target
	// retired is set if it left a healthy service: it is not missing, and only its past counts.
	retired bool
	// crowded is set if it last reported to a large fleet.
	crowded bool
	// skew is added to the instance's times to give ours.
	skew time.Duration
	// progressed is when it last brought a new frame.
	progressed time.Time
	// readings counts those that it has taken.
	readings uint64

	pools map[string]frame.PoolFeed
	// faults has, for each pool that has a frame with a fault, the end of the last.
	faults map[string]time.Time
	gates  map[string]frame.GateFeed
	sale   *frame.SaleFeed
}

func newInstance(key instanceKey) *instance {
	return &instance{
		service: key.service, relayed: key.relayed, Presence: report.Presence{Instance: key.instance},
		pools: map[string]frame.PoolFeed{}, faults: map[string]time.Time{},
	}
}

// admit refuses a second target that claims to be this instance while the first
// still reports it: their frames would be shuffled into one series.
func (in *instance) admit(t *target, feed *frame.Feed, now time.Time) error {
	switch {
	case in.target == nil || in.target == t || in.stale(now):
		return nil
	case feed.Started.Equal(in.Started) && in.target.discovered && !t.discovered:
		return nil // What the operator wrote down comes first.
	case feed.Started.Equal(in.Started):
		return fmt.Errorf("%s / %s is already read from %s, so it is left out here", in.service, in.Instance, in.target.Name)
	default:
		return fmt.Errorf("%s also calls itself %s / %s; give each process an instance name of its own", in.target.Name, in.service, in.Instance)
	}
}

func (in *instance) stale(now time.Time) bool {
	return in.target == nil || silent(in.progressed, now, max(in.Resolution, in.target.Interval))
}

// span is how much of its past is kept.
func (in *instance) span() time.Duration {
	if in.crowded {
		return max(crowdedSpan, fewestFrames*in.Resolution)
	}
	return max(Span, fewestFrames*in.Resolution)
}

// take adds the feed's news. What the feed no longer lists has been closed.
func (in *instance) take(t *target, feed *frame.Feed, now time.Time, waitBudget func(frame.PoolKey) time.Duration) {
	restarted := !in.Started.IsZero() && !feed.Started.Equal(in.Started)
	if in.progressed.IsZero() {
		in.progressed = now
	}
	// A new reader of the same process is told all its events again.
	retold := in.target != t && !restarted && feed.Cursor != ""
	in.readings++
	in.followClock(feed, now)
	in.target, in.origin, in.retired = t, feed.Origin, false
	in.Presence = report.Presence{
		Instance: in.Instance, Labels: feed.Labels, Target: t.Name, Resolution: cmp.Or(feed.Origin.Resolution, t.Interval),
		Started: feed.Started, LastSeen: now, Behind: feed.More, TakesControls: feed.TakesControls, Controls: feed.Controls,
	}
	keep := retention{skew: in.skew, span: in.span()}

	listed := make(map[string]bool, len(feed.Pools))
	for _, news := range feed.Pools {
		past := in.pools[news.Name]
		if retold {
			past.Events = nil
		}
		if restarted {
			past.Events = slices.Concat(past.Events, lastCloses(past), []frame.Event{{At: feed.Started.Add(in.skew), Kind: frame.EventRestart}})
		}
		if len(news.Frames) > 0 {
			in.progressed = now
		}
		budget := budgetOf(past.Frames)
		if budget == 0 {
			budget = waitBudget(frame.PoolKey{Service: in.service, Pool: news.Name})
		}
		for i := range news.Frames {
			news.Frames[i].Assess(budget)
		}
		added := len(news.Frames)
		news.Frames = extend(keep, past.Frames, news.Frames, func(f *frame.PoolFrame) *frame.Period { return &f.Period })
		in.noteFaults(news.Name, news.Frames, added)
		news.Events = keep.events(past.Events, news.Events, now)
		news.Profiles = extend(keep, past.Profiles, news.Profiles, func(p *frame.Profile) *frame.Period { return &p.Period })
		if in.Resolution >= frame.CoarseFrame {
			news.Profiles = frame.Thinned(news.Profiles)
		}
		news.Names = past.Names.Extended(news.Names, news.Profiles)
		keep.status(&news.PoolStatus)
		if news.SameConns {
			news.Conns, news.SameConns = past.Conns, false
		}
		in.pools[news.Name], listed[news.Name] = news, true
	}
	if len(in.pools) > len(listed) {
		maps.DeleteFunc(in.pools, func(name string, _ frame.PoolFeed) bool { return !listed[name] })
		maps.DeleteFunc(in.faults, func(name string, _ time.Time) bool { return !listed[name] })
	}
	gates := make(map[string]frame.GateFeed, len(feed.Gates))
	for _, news := range feed.Gates {
		past := in.gates[news.Name]
		if retold {
			past.Events = nil
		}
		news.Frames = extend(keep, past.Frames, news.Frames, func(f *frame.GateFrame) *frame.Period { return &f.Period })
		news.Events = keep.events(past.Events, news.Events, now)
		gates[news.Name] = news
	}
	if retold && in.sale != nil {
		in.sale = &frame.SaleFeed{Frames: in.sale.Frames}
	}
	in.gates = gates
	in.takeSale(keep, feed.Sale, now)
}

// hasPoolsOf reports whether the feed lists the pools that the instance has, with the same facts.
func (in *instance) hasPoolsOf(feed *frame.Feed) bool {
	listed := make(map[string]bool, len(feed.Pools))
	for i := range feed.Pools {
		news := &feed.Pools[i]
		if past, known := in.pools[news.Name]; !known || past.Facts != news.Facts {
			return false
		}
		listed[news.Name] = true
	}
	return len(listed) == len(in.pools)
}

// noteFaults looks at a pool's last few frames, and forgets a fault that has aged out.
func (in *instance) noteFaults(pool string, frames []frame.PoolFrame, last int) {
	for i := max(0, len(frames)-last); i < len(frames); i++ {
		if frames[i].HasFault() {
			in.faults[pool] = frames[i].End
		}
	}
	if at, has := in.faults[pool]; has && (len(frames) == 0 || at.Before(frames[0].End)) {
		delete(in.faults, pool)
	}
}

// faultedLately reports whether the last second of any of its pools has a fault.
func (in *instance) faultedLately() bool {
	for name, at := range in.faults {
		if frames := in.pools[name].Frames; frames[len(frames)-1].End.Sub(at) < time.Second {
			return true
		}
	}
	return false
}

// budgetOf returns the wait budget that a series was assessed by, or 0 if it is empty.
func budgetOf(frames []frame.PoolFrame) time.Duration {
	if len(frames) == 0 {
		return 0
	}
	return frames[0].Harm.Budget
}

// lastCloses stands in for the events that a process had no time to tell before it ended.
func lastCloses(pool frame.PoolFeed) []frame.Event {
	closes, at := make([]frame.Event, len(pool.Conns)), pool.Callers.At
	for i, c := range pool.Conns {
		closes[i] = frame.Event{At: at, Kind: frame.EventClosed, Conn: c.ID, PID: c.PID, Close: frame.ClosePoolClosed, Age: at.Sub(c.Opened), Uses: c.Uses}
	}
	return closes
}

// followClock corrects the skew if the feed cannot have been written between the
// last answer and now. A slow answer alone must not: the frames after it would seem old.
func (in *instance) followClock(feed *frame.Feed, now time.Time) {
	earliest := in.LastSeen
	if !feed.Started.Equal(in.Started) || earliest.IsZero() {
		earliest = now // A new process may have another clock.
	}
	written := feed.Now.Add(in.skew)
	if !feed.Now.IsZero() && (earliest.Sub(written) > skewTolerance || written.Sub(now) > skewTolerance) {
		in.skew = now.Sub(feed.Now).Round(time.Second)
	}
}

func (in *instance) takeSale(keep retention, feed *frame.SaleFeed, now time.Time) {
	if feed == nil {
		in.sale = nil
		return
	}
	var past frame.SaleFeed
	if in.sale != nil {
		past = *in.sale
	}
	if len(feed.Frames) > 0 {
		in.progressed = now
	}
	keep.books(feed.Books)
	keep.books(feed.Final)
	in.sale = &frame.SaleFeed{
		SaleStatus: feed.SaleStatus,
		Frames:     extend(keep, past.Frames, feed.Frames, func(f *frame.SaleFrame) *frame.Period { return &f.Period }),
		Events:     keep.events(past.Events, feed.Events, now),
	}
}

// strainedAround reports whether any of its pools was in trouble shortly before or after a moment.
func (in *instance) strainedAround(at time.Time) bool {
	span := max(strainSpan, 2*in.Resolution)
	for name := range in.faults {
		pool := in.pools[name]
		frames := frame.Between(pool.Frames, at.Add(-span), at.Add(span))
		if report.StateOf(frames, pool.Facts).Rank() >= report.StateStrained.Rank() {
			return true
		}
	}
	return false
}
