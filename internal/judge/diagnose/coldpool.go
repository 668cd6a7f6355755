package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// settledAge is how long a pool must have existed before its dials are no longer the first.
	settledAge = 3 * time.Second
	// growthSpan is how far back a climb is looked for: a pool that dials one at a time climbs for long.
	growthSpan = 6 * time.Second
)

// ColdPool is when a peak met a pool that had shrunk, and callers waited for it to grow.
var ColdPool = register(Cause{
	Name: "cold_pool", rank: 140,
	check: coldPool, order: 160,
	possible: func(e *evidence) bool { return e.trouble.Opened.Sum() > e.trouble.Closed.Sum() },
	do:       "Set the pool's minimum equal to its maximum, or warm the pool before the event. To save connections, cut the maximum.",
	avoid:    "Blaming the database, or raising the maximum.",
	Cures:    []report.Setting{report.SettingMinIdle},
})

func coldPool(e *evidence) *detection {
	frames, ok := e.climb()
	if !ok {
		return nil
	}
	climb := merge(frames)
	had, growth := e.totalBefore(frames[0]), climb.Opened.Sum()-climb.Opened[frame.OpenRefill]
	grew := growth >= max(2, int64(had)/2) && climb.Total.Max-had >= max(2, had/2)
	if !grew || !e.dialsExplain(climb, growth) || !e.hadSettled(climb, growth) {
		return nil
	}
	shrank := e.Totals.Closed[frame.CloseIdle]
	longest := climb.LongestWait()
	// A lone late caller met one slow dial, which says nothing of the pool's size.
	lone := e.Facts.Has(frame.FactWaitQuantiles) && climb.Harm.Harmed() == 1
	if (longest <= e.budget || lone) && (shrank == 0 || longest < e.budget/2) {
		return nil
	}
	// A pool also grows when holds lengthen, and that shows only once they end.
	if e.holdIsUp(e.hold(climb)) || climb.Released < growth || e.stillQueueing() {
		return nil
	}
	f := report.Finding{
		Since:   climb.Start(),
		Summary: fmt.Sprintf("callers waited up to %s while it grew from %d to %d connections", say(longest), had, climb.Total.Max),
		Evidence: []string{
			fmt.Sprintf("It dialled %s at %s each, with callers waiting for them.", words.Count(growth, "connection"), say(climb.Dial.Mean())),
			"Queries took no longer than usual: the time went into opening connections.",
		},
	}
	if shrank > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("Before the peak it had closed %s for being idle.", words.Count(shrank, "connection")))
	}
	found := e.foundIn(f, climb)
	// A coarse source may not show it a second time.
	found.certain = e.coarse() && e.copesSince(climb)
	return found
}

// climb returns the frames since the pool began to dial, if it did so lately.
func (e *evidence) climb() ([]frame.PoolFrame, bool) {
	dials := func(f frame.PoolFrame) bool { return f.Opened.Sum() > f.Opened[frame.OpenRefill] || f.Opening.Max > 0 }
	if !slices.ContainsFunc(e.recent, dials) {
		return nil, false
	}
	frames := e.Recent(max(growthSpan, 3*e.Resolution))
	// The climb is the steepest run of frames with dials.
	var best, end int
	var most int64
	for first := 0; first < len(frames); first++ {
		last, opened := first, int64(0)
		for ; last < len(frames) && dials(frames[last]); last++ {
			opened += frames[last].Opened.Sum()
		}
		if opened > most {
			best, end, most = first, last, opened
		}
		first = last
	}
	if most == 0 || !frames[end-1].End.After(e.recent[0].Start()) {
		return nil, false
	}
	// A second more shows how long the new connections were held.
	return frame.Between(frames[best:], time.Time{}, frames[end-1].End.Add(time.Second)), true
}

func (e *evidence) totalBefore(f frame.PoolFrame) int32 {
	before := frame.Between(e.Frames, time.Time{}, f.Start().Add(f.Span/2))
	if len(before) == 0 {
		return f.Total.Min
	}
	return min(before[len(before)-1].Total.Last, f.Total.Min)
}

// dialsExplain reports whether callers waited no longer than the dials made them.
func (e *evidence) dialsExplain(climb frame.PoolFrame, growth int64) bool {
	dialling := max(climb.Dial.Max, climb.Dial.Mean())
	if pause := driver.Of(e.Driver).SerialDialPause; pause > 0 {
		dialling = time.Duration(growth) * (climb.Dial.Mean() + pause)
	}
	// Between two coarse readings, a pool that reached its maximum may have been overrun.
	overrun := e.coarse() && climb.Total.Max >= climb.Limit && !e.copesSince(climb)
	return !overrun && max(climb.Wait.Max, climb.Wait.Mean()) <= 2*(dialling+climb.Hold.Mean())
}

// copesSince reports whether the grown pool serves as many callers as came during the climb, and harms none.
func (e *evidence) copesSince(climb frame.PoolFrame) bool {
	const asMany = 0.9
	return e.newest.End.After(climb.End) && !e.harmed() && e.newest.Rate(e.newest.Attempts) >= asMany*climb.Rate(climb.Attempts)
}

// hadSettled rules out a first fill, and a refill after connections were lost.
func (e *evidence) hadSettled(climb frame.PoolFrame, growth int64) bool {
	before := merge(frame.Between(e.Frames, climb.Start().Add(-recentSpan), climb.Start()))
	lost := before.Closed.Sum() + climb.Closed.Sum() - before.Closed[frame.CloseIdle] - climb.Closed[frame.CloseIdle]
	if !e.Facts.Has(frame.FactCloseReasons) {
		// Closes that are derived from the total show a reading late, but a refill never passes the old total.
		if climb.Total.Max <= before.Total.Last {
			return false
		}
		lost = climb.Closed.Sum()
	}
	churning := before.Opened.Sum() >= growth/2 && before.Opened.Sum() > 1
	age := climb.Start().Sub(frame.Later(e.Started, e.Frames[0].Start()))
	return age >= settledAge && lost < max(2, growth/2) && !churning && before.DialsFailed+climb.DialsFailed == 0
}

// stillQueueing reports whether the pool has grown all it can, and callers are harmed even so.
func (e *evidence) stillQueueing() bool { return e.newest.Exhausted() }
