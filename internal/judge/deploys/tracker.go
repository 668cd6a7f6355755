// Package deploys notices new versions and waves of restarts, and compares each route's hold before and after a version.
package deploys

import (
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// maxKept is how many deploys stay on a pool's window.
	maxKept = 20
	// lookEvery is how often instances are looked at. They come and go far more slowly than frames do.
	lookEvery = 2 * time.Second
	// waveGap is the longest pause within one rollout.
	waveGap = 2 * time.Minute
	// forgetAfter is how long a service may be stopped, and its return still be a deploy.
	forgetAfter = 10 * time.Minute
	// settling is how long after a pool is first seen its other instances may be found, and not be new.
	settling = 10 * time.Second
)

// Tracker follows the instances of each pool from one snapshot to the next.
// The zero value is ready; it is not safe for concurrent use.
type Tracker struct {
	pools map[frame.PoolKey]*pool
	// deploys has the pools that have any. Its lists are shared with the reports, and never changed.
	deploys map[frame.PoolKey][]report.Deploy
	looked  time.Time
}

type pool struct {
	found, seen time.Time
	// instances are those of the last look, which still have their version's last minutes when the next one comes.
	instances []report.InstanceWindow
	// left has when instances left lately, since one may go before its replacement comes.
	left    []time.Time
	rollout *rollout
}

// rollout is the deploy that further instances may still join.
type rollout struct {
	report.Deploy
	// replaced counts the instances that left or restarted, and size is how many there were.
	replaced, size int
	comparison     *comparison
}

// Mark gives each pool of the snapshot its deploys.
func (t *Tracker) Mark(snapshot *report.Snapshot) {
	if t.pools == nil {
		t.pools, t.deploys = map[frame.PoolKey]*pool{}, map[frame.PoolKey][]report.Deploy{}
	}
	if snapshot.Now.Sub(t.looked) >= lookEvery {
		t.look(snapshot.Pools, snapshot.Now)
	}
	if len(t.deploys) > 0 {
		for i := range snapshot.Pools {
			snapshot.Pools[i].Deploys = t.deploys[snapshot.Pools[i].PoolKey]
		}
	}
}

func (t *Tracker) look(windows []report.PoolWindow, now time.Time) {
	t.looked = now
	var due []comparing
	for i := range windows {
		w := &windows[i]
		p := t.pools[w.PoolKey]
		if p == nil {
			p = &pool{found: now, instances: w.Instances}
			t.pools[w.PoolKey] = p
		}
		if !slices.EqualFunc(p.instances, w.Instances, sameProcess) {
			p.follow(w.Instances, now, func() { t.publish(w.PoolKey, p.rollout) })
		}
		p.instances, p.seen = w.Instances, now
		if r := p.rollout; r != nil && r.comparison != nil {
			due = append(due, comparing{w, r})
		}
	}
	for _, c := range inTurn(due) {
		c.compare(now)
		t.publish(c.window.PoolKey, c.rollout)
	}
	maps.DeleteFunc(t.pools, func(_ frame.PoolKey, p *pool) bool { return now.Sub(p.seen) > forgetAfter })
	for key, list := range t.deploys {
		switch {
		case now.Sub(list[0].Until) <= report.DeployRecent:
		case len(list) == 1:
			delete(t.deploys, key)
		default:
			t.deploys[key] = list[1:]
		}
	}
}

func sameProcess(a, b report.InstanceWindow) bool {
	return a.Instance == b.Instance && a.Started.Equal(b.Started) && a.Version() == b.Version() && a.Stale == b.Stale
}

// follow counts the instances that have left or started since the last look, and calls changed whenever the rollout has.
func (p *pool) follow(instances []report.InstanceWindow, now time.Time, changed func()) {
	before, versions := make(map[string]report.Presence, len(p.instances)), map[string]bool{}
	for i := range p.instances {
		in := p.instances[i].Presence
		before[in.Instance], versions[in.Version()] = in, true
	}
	var started []report.Presence
	for i := range instances {
		in := instances[i].Presence
		was, known := before[in.Instance]
		if p.isNew(in, was, known, now) {
			started = append(started, in)
		} else if !in.Stale {
			delete(before, in.Instance)
		}
	}
	p.left = slices.DeleteFunc(p.left, func(at time.Time) bool { return now.Sub(at) > waveGap })
	for _, was := range before {
		// One that had gone silent was counted then.
		if !was.Stale {
			p.left = append(p.left, now)
		}
	}
	if p.rollout != nil && now.Sub(p.rollout.Until) > waveGap && (len(started) > 0 || p.rollout.comparison == nil) {
		p.rollout = nil
	}
	slices.SortFunc(started, func(a, b report.Presence) int { return a.Started.Compare(b.Started) })
	for _, in := range started {
		p.join(in, !versions[in.Version()] && in.Version() != "", now)
		versions[in.Version()] = true
		changed()
	}
	if p.rollout != nil && now.Sub(p.rollout.Until) <= waveGap {
		p.rollout.replaced, p.left = p.rollout.replaced+len(p.left), nil
		changed()
	}
}

func (p *pool) isNew(in, was report.Presence, known bool, now time.Time) bool {
	switch {
	case known:
		return !in.Started.Equal(was.Started) || in.Version() != was.Version()
	case in.Started.IsZero():
		return now.Sub(p.found) > settling
	default:
		return in.Started.After(p.found)
	}
}

// join adds an instance to the rollout. One with a new version begins another.
func (p *pool) join(in report.Presence, newVersion bool, now time.Time) {
	// An instance's own clock may be off, and a label may change long after its process began.
	at := in.Started
	if at.After(now) || now.Sub(at) > waveGap {
		at = now
	}
	if p.rollout == nil || newVersion {
		r := &rollout{Deploy: report.Deploy{Since: at, From: in.Version(), To: in.Version()}, size: len(p.instances)}
		if p.rollout != nil {
			r.Since = frame.Later(at, p.rollout.Since.Add(time.Millisecond))
		}
		if newVersion {
			r.From = commonestVersion(p.instances)
			r.comparison = newComparison(p.instances, r.From, now)
		}
		p.rollout = r
	}
	p.rollout.Until = frame.Later(p.rollout.Until, frame.Later(at, p.rollout.Since))
	p.rollout.Instances++
}

func commonestVersion(instances []report.InstanceWindow) (commonest string) {
	counts := map[string]int{}
	for i := range instances {
		version := instances[i].Version()
		counts[version]++
		if counts[version] > counts[commonest] {
			commonest = version
		}
	}
	return commonest
}

// isDeploy leaves out instances that were only added, and one restart among many instances.
func (r *rollout) isDeploy() bool {
	return r.NewVersion() || min(r.replaced, r.Instances) >= min(2, r.size)
}

func (t *Tracker) publish(key frame.PoolKey, r *rollout) {
	if !r.isDeploy() {
		return
	}
	list := t.deploys[key]
	if n := len(list); n > 0 && list[n-1].Since.Equal(r.Since) {
		list = list[:n-1]
	}
	t.deploys[key] = append(slices.Clip(list[max(0, len(list)+1-maxKept):]), r.Deploy)
}
