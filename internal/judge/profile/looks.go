package profile

import (
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// A profile is split by the latest looks, as far back as it takes to expect enoughSightings, within lookBack.
	enoughSightings = 40
	lookBack        = 5 * time.Second
	// fewSightings is the least that looks seldom all miss by chance.
	fewSightings = 3
	// staleLook is older than the monitor's longest rest.
	staleLook = 3 * time.Second
)

// shape is a statement less what differs between the client's text and the server's: its parameters.
type shape uint64

func shapeOf(statement string) (hash shape) {
	const prime = 1099511628211
	inParameter := false
	for _, r := range statement {
		inParameter = r == '$' || inParameter && r >= '0' && r <= '9'
		if !inParameter && r != '?' && r != ',' && r != '…' && r != ' ' && r != '-' {
			hash = (hash ^ shape(r)) * prime
		}
	}
	return hash
}

// tally compares the probe and the view on one statement, over some looks.
type tally struct {
	// expected is how many sessions the probe had blocked on it, and seen what those that the server had it in were doing.
	expected float32
	seen     [frame.Activities]float32
	// statement is the server's text, if it had any session with it.
	statement string
}

func (t tally) busy() float32 {
	return t.seen[frame.DoingRunning] + t.seen[frame.DoingLock] + t.seen[frame.DoingCommit]
}

// tallies is one look at the server, or the sum of several.
type tallies map[shape]tally

type look struct {
	at time.Time
	tallies
}

// looks are oldest first.
type looks []look

// catchUp adds the samples that the instances' profiles have reached.
func (l *looks) catchUp(db *report.Database, instances []report.InstanceWindow, ours report.PoolSessions) {
	var from, to time.Time
	if len(*l) > 0 {
		from = (*l)[len(*l)-1].at
	}
	for _, in := range instances {
		if len(in.Profiles) > 0 {
			to = frame.Earlier(to, in.Profiles[len(in.Profiles)-1].End)
		}
	}
	for _, sample := range frame.Between(db.Samples, from, to) {
		if usable(sample) {
			*l = append(*l, look{sample.End, compare(sample, instances, ours.On(instances...))})
		}
	}
	*l = slices.DeleteFunc(*l, func(old look) bool { return to.Sub(old.at) > lookBack })
}

// refilling reports whether much of a pool was being opened around a moment. A look then misses the sessions that came a little
// later, which would pass for time on the wire. A pool that loses its connections to deadlines is always so, and is left out.
func refilling(in report.InstanceWindow, at time.Time) bool {
	var opened, cancelled, total int64
	for _, f := range frame.Between(in.Frames, at.Add(-frame.FrameLength), at.Add(frame.FrameLength)) {
		opened, cancelled, total = opened+f.Opened.Sum(), cancelled+f.Closed[frame.CloseCancelled], max(total, int64(f.Total.Max))
	}
	return cancelled == 0 && 4*opened > total
}

func compare(sample report.DatabaseSample, instances []report.InstanceWindow, isOurs func(*report.Session) bool) tallies {
	all := tallies{}
	for _, in := range instances {
		then := frame.After(in.Profiles, sample.End.Add(-1))
		if len(then) == 0 {
			continue
		}
		for _, row := range then[0].Rows {
			if row.Doing == frame.DoingServer {
				key := shapeOf(in.Names.Statements[row.Statement])
				t := all[key]
				t.expected += row.Connections
				all[key] = t
			}
		}
	}
	for i := range sample.Sessions {
		if s := &sample.Sessions[i]; isOurs(s) && s.Statement != "" {
			key := shapeOf(s.Statement)
			t := all[key]
			t.seen[s.Doing()]++
			t.statement = s.Statement
			all[key] = t
		}
	}
	if slices.ContainsFunc(instances, func(in report.InstanceWindow) bool { return refilling(in, sample.End) }) {
		for key, t := range all {
			t.expected = min(t.expected, t.busy())
			all[key] = t
		}
	}
	return all
}

// around adds up the looks that describe a moment. It returns nil if none does.
func (l looks) around(at time.Time) tallies {
	var sum tallies
	var expected, newest float32
	for _, next := range slices.Backward(l) {
		if next.at.Sub(at) > frame.FrameLength {
			continue
		}
		// A look at a pool that had far fewer callers blocked says little of what they wait for now.
		before := next.expected() < newest/2 && newest >= fewSightings
		if expected >= enoughSightings || before || sum == nil && at.Sub(next.at) > staleLook {
			break
		}
		if sum == nil {
			sum, newest = tallies{}, next.expected()
		}
		expected += next.expected()
		for key, t := range next.tallies {
			sum[key] = sum[key].plus(t)
		}
	}
	return sum
}

func (all tallies) expected() (sessions float32) {
	for _, t := range all {
		sessions += t.expected
	}
	return sessions
}

func (t tally) plus(more tally) tally {
	t.expected += more.expected
	for doing, n := range more.seen {
		t.seen[doing] += n
	}
	t.statement = max(t.statement, more.statement)
	return t
}
