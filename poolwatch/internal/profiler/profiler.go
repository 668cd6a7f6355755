// Package profiler accounts for a pool's connection-seconds. How many each path
// takes is measured exactly, from its holds. What its connections do meanwhile is
// sampled, away from the callers, and only shares that time out.
package profiler

import (
	"slices"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch/internal/meter"
)

const (
	// SampleEvery is about twenty times a second, and out of step with timers of round lengths.
	SampleEvery = 47 * time.Millisecond
	// A profile has room for twenty busy routes.
	maxRows, maxPaths = 64, 48
	// redactionsPerSample keeps queries with inline literals, which are all new, to about 2% of a core.
	redactionsPerSample = 16
)

// Profiler is one pool's.
type Profiler struct {
	// probe is the probe's own lock, and guards the next fields. The methods
	// that a caller's path needs expect it to be held; the others take it.
	probe        sync.Locker
	fingerprints map[Fingerprint]*stack
	stacks       map[frame.ID]*stack
	routed       int
	// pathNames is nil when it is out of date.
	pathNames map[frame.ID]frame.Path
	lastCut   meter.Instant

	// sampling is never taken under the probe's lock, so that callers do not wait for a redaction.
	sampling   sync.Mutex
	statements statements
}

// New returns the Profiler of a probe that has that lock.
func New(probe sync.Locker, server frame.ServerKind) *Profiler {
	return &Profiler{
		probe: probe, fingerprints: map[Fingerprint]*stack{}, stacks: map[frame.ID]*stack{},
		lastCut: meter.Now(), statements: newStatements(server),
	}
}

// Arrived counts a caller. It returns the path's ID for the first one of a profile, and otherwise 0.
func (path *Path) Arrived() frame.ID {
	path.use.Attempts++
	if path.use.Attempts > 1 {
		return 0
	}
	return path.use.Path
}

// Released counts a hold that has ended.
func (path *Path) Released(hold time.Duration) {
	path.use.Released++
	path.use.Hold += hold
	path.use.Longest = max(path.use.Longest, hold)
}

// Waited counts the time of a wait, when it ends and at each cut before that.
func (p *Profiler) Waited(path *Path, began, now meter.Instant) {
	path.waited += now.Since(max(began, p.lastCut))
}

// Queued counts the time of waits that are known only together.
func (path *Path) Queued(d time.Duration) { path.waited += d }

// Held does for a hold what Waited does for a wait.
func (p *Profiler) Held(path *Path, began, now meter.Instant) {
	path.held += now.Since(max(began, p.lastCut))
}

// Sighting is what one held connection was doing, and its last query.
type Sighting struct {
	Path  *Path
	Doing frame.Activity
	Query string
}

// mix is how a path's time was seen to go: since the last cut or, until it is seen again, before it.
type mix struct {
	rows []frame.ProfileRow
	seen float32
	cut  bool
}

func (m *mix) add(key frame.RowKey) {
	if m.cut {
		*m = mix{}
	}
	m.seen++
	if i := slices.IndexFunc(m.rows, func(row frame.ProfileRow) bool { return row.RowKey == key }); i >= 0 {
		m.rows[i].Connections++
	} else {
		m.rows = append(m.rows, frame.ProfileRow{RowKey: key, Connections: 1})
	}
}

// Sample takes in one look at all holders. They come in no fixed order, since some may be passed over.
func (p *Profiler) Sample(holders []Sighting) {
	p.sampling.Lock()
	defer p.sampling.Unlock()
	allowance, now := redactionsPerSample, meter.Now()
	for _, h := range holders {
		if statement, ok := p.statements.idOf(h.Query, &allowance, now); ok {
			h.Path.mix.add(frame.RowKey{Statement: statement, Doing: h.Doing})
		}
	}
}

// Cut ends a profile. It calls underWay with the probe's lock held, to count the waits and holds that go on.
func (p *Profiler) Cut(period frame.Period, underWay func(now meter.Instant)) frame.Profile {
	p.sampling.Lock()
	defer p.sampling.Unlock()
	now, used := p.cutUses(underWay)
	var b frame.ProfileBuilder
	for _, u := range used {
		b.AddPath(u.PathUse, 1)
		mix := &u.path.mix
		if mix.seen == 0 {
			b.AddRow(frame.RowKey{Path: u.Path}, u.connections)
		}
		for _, row := range mix.rows {
			row.Path, row.Statement = u.Path, p.statements.use(row.Statement, now)
			b.AddRow(row.RowKey, u.connections*row.Connections/mix.seen)
		}
		mix.cut = true
	}
	p.statements.forget(now)
	return frame.Profile{Period: period, Rows: b.Rows(maxRows), Paths: b.Paths(maxPaths)}
}

type pathUse struct {
	frame.PathUse
	path        *Path
	connections float32
}

func (p *Profiler) cutUses(underWay func(now meter.Instant)) (now meter.Instant, used []pathUse) {
	p.probe.Lock()
	defer p.probe.Unlock()
	now = meter.Now()
	underWay(now)
	span := float32(max(1, now.Since(p.lastCut)))
	p.lastCut = now
	p.eachPath(func(path *Path) {
		if path.use.Attempts+path.use.Released == 0 && path.held+path.waited == 0 {
			return
		}
		path.use.Waiting = float32(path.waited) / span
		used = append(used, pathUse{path.use, path, float32(path.held) / span})
		path.use, path.lastUsed = frame.PathUse{Path: path.use.Path}, now
		path.held, path.waited = 0, 0
	})
	p.forgetPaths()
	return now, used
}

// Names returns those of the profiles of the last frame.ProfileKept.
func (p *Profiler) Names() frame.Names {
	p.sampling.Lock()
	defer p.sampling.Unlock()
	p.probe.Lock()
	defer p.probe.Unlock()
	if p.pathNames == nil {
		p.pathNames = map[frame.ID]frame.Path{}
		p.eachPath(func(path *Path) { p.pathNames[path.use.Path] = path.Path })
		delete(p.pathNames, 0)
	}
	return frame.Names{Paths: p.pathNames, Statements: p.statements.texts}
}
