package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Where the baseline shows no change, or there is none, a hold is ordinary up to these.
const (
	// A statement is long from longStatement, if that is also outlierHolds times the
	// other paths' holds. With no others to compare, it is long from veryLongStatement.
	longStatement     = 100 * time.Millisecond
	veryLongStatement = 500 * time.Millisecond
	outlierHolds      = 5
	// longCommit is several times what a disk takes, and longInApplication more than computing between two statements does.
	longCommit        = 15 * time.Millisecond
	longInApplication = 40 * time.Millisecond
	// longRoundTrip is beyond any within one region.
	longRoundTrip = 4 * time.Millisecond
)

// To be the trouble, an excess must be leastExcess of the held connections if the
// baseline shows it, and mostHeld if it is only that some holds are long.
const leastExcess, mostHeld = 0.3, 0.5

// excess is the connections that are held beyond what the work would ordinarily take.
type excess struct {
	*usage
	// slower is set if that is by the paths' own baselines: their holds have lengthened.
	slower bool
	by     byActivity
	rows   []excessRow
}

type excessRow struct {
	frame.RowKey
	path        *pathUsage
	connections float64
}

func (u *usage) excess() *excess {
	x := &excess{usage: u, slower: u.usual.pool.hold > 0 && u.slowdown() >= flatHold}
	for _, p := range u.paths {
		expected := x.expectedOf(p)
		for doing, n := range p.held {
			x.by[doing] += max(0, n-expected[doing])
		}
		for _, row := range p.rows {
			if over := 1 - expected[row.Doing]/p.held[row.Doing]; over > 0 {
				x.rows = append(x.rows, excessRow{row.RowKey, p, over * float64(row.Connections)})
			}
		}
	}
	return x
}

// expectedOf is how many connections a path's releases would take in each activity.
func (x *excess) expectedOf(p *pathUsage) (connections byActivity) {
	if p.standing() > 0 {
		return p.usual.connections
	}
	perHold := x.ordinaryFor(p)
	if x.slower && p.usual.hold > 0 {
		perHold = p.usual.perHold()
		// The baseline may be from a time without the view, or the present may be.
		perHold[frame.DoingServer], perHold[frame.DoingRunning] = perHold.atServer(), perHold[frame.DoingRunning]+perHold[frame.DoingServer]
	}
	// Waiting for a lock is never work.
	perHold[frame.DoingLock] = 0
	for doing, s := range perHold {
		connections[doing] = s * p.releases
	}
	return connections
}

func (x *excess) ordinaryFor(p *pathUsage) (perHold byActivity) {
	statement := veryLongStatement
	var held, releases float64
	for _, other := range x.paths {
		if other != p && other.releases > 0 {
			held += other.held.atServer()
			releases += other.releases
		}
	}
	if releases*x.sum.Span.Seconds() >= fewestHolds {
		statement = min(statement, max(longStatement, seconds(outlierHolds*held/releases)))
	}
	// An activity that is under its limit has no excess. One that is over it is all excess.
	ordinary := func(doing frame.Activity, limit time.Duration, connections float64) {
		if connections < limit.Seconds()*p.releases {
			perHold[doing] = limit.Seconds()
		}
	}
	ordinary(frame.DoingServer, statement, p.held[frame.DoingServer])
	ordinary(frame.DoingRunning, statement, p.held[frame.DoingRunning])
	ordinary(frame.DoingCommit, longCommit, p.held[frame.DoingCommit])
	for _, doing := range applicationActivities {
		ordinary(doing, longInApplication, p.held.inApplication())
	}
	if x.roundTrip < longRoundTrip {
		ordinary(frame.DoingNetwork, longCommit, p.held[frame.DoingNetwork])
	}
	return perHold
}

// significant reports whether the excess in any one activity could explain a full pool.
func (x *excess) significant() bool {
	return x.matters(max(x.by.inApplication(), slices.Max(x.by[:])))
}

// mostly reports whether so many connections are most of an excess that is significant.
func (x *excess) mostly(connections float64) bool {
	known := x.by.sum()
	if !x.profiled && x.seen() {
		known -= x.by[frame.DoingServer]
	}
	return connections >= known/2 && x.matters(connections)
}

// matters reports whether so many connections are a good part of those held. They must be of a full
// pool too, which holds few once deadlines have its connections closed and dialled all the time.
func (x *excess) matters(connections float64) bool {
	whole, share := x.held.sum(), leastExcess
	if x.sum.IsFull() && x.profiled {
		whole = max(whole, x.size/2)
	}
	if !x.slower && x.profiled {
		share = mostHeld
	}
	return connections > 0 && connections >= share*whole
}

// culprit is the part of an excess that one statement or path has.
type culprit struct {
	// top is its greatest row.
	top         excessRow
	connections float64
	// share is of the excess in the same activities, and paths is how many it is spread over.
	share float64
	paths int
}

func (c culprit) hasUsual() bool { return c.top.path != nil && c.top.path.usual.hold > 0 }

func byStatement(row excessRow) uint64 { return uint64(row.Statement) }
func byPath(row excessRow) uint64      { return uint64(row.path.key) }

// greatest groups the excess in some activities, and returns the greatest group.
func (x *excess) greatest(group func(excessRow) uint64, activities ...frame.Activity) culprit {
	groups, all := map[uint64][]excessRow{}, 0.0
	for _, row := range x.rows {
		if slices.Contains(activities, row.Doing) {
			groups[group(row)] = append(groups[group(row)], row)
			all += row.connections
		}
	}
	var best culprit
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		c, paths := culprit{}, map[pathKey]bool{}
		for _, row := range groups[key] {
			c.connections += row.connections
			paths[row.path.key] = true
		}
		c.top = slices.MaxFunc(groups[key], func(a, b excessRow) int { return cmp.Compare(a.connections, b.connections) })
		c.share, c.paths = c.connections/all, len(paths)
		if c.connections > best.connections {
			best = c
		}
	}
	return best
}
