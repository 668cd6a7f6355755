// Package fleet keeps the recent past of every pool in memory, and hands it out
// as snapshots.
package fleet

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// Span is how much of the past is kept at full resolution.
	Span = 2 * time.Minute
	// Crowded is the most pools in a small fleet. Above it only crowdedSpan is kept: frames are most of the memory, and of the garbage collector's work.
	Crowded     = 1000
	crowdedSpan = 75 * time.Second
	// MaxPools bounds the pools followed, counting each instance's apart.
	MaxPools = 20_000
	// missingFor is how long an instance that vanished under strain stays listed.
	missingFor = 10 * time.Minute
)

// Fleet is what the targets have reported lately. It is safe for concurrent use.
type Fleet struct {
	mu        sync.Mutex
	targets   map[string]*target
	instances map[instanceKey]*instance
	// services has the same instances, by service.
	services map[string]map[*instance]bool
	pools    int
	// departed has the instances that are kept although no target reports them.
	departed   map[instanceKey]bool
	waitBudget func(frame.PoolKey) time.Duration
	// listing is nil once a target, an instance or a pool has come or gone.
	listing *listing
	// revision is that of the window that was made last.
	revision uint64
	// faulted is when a reading last ended with a fault.
	faulted time.Time
}

type instanceKey struct {
	service, instance string
	// relayed is set for what Prometheus tells of a process, which may be read directly as well.
	relayed bool
}

// New returns an empty Fleet.
func New() *Fleet {
	return &Fleet{
		targets: map[string]*target{}, instances: map[instanceKey]*instance{}, departed: map[instanceKey]bool{},
		services:   map[string]map[*instance]bool{},
		waitBudget: func(frame.PoolKey) time.Duration { return frame.DefaultWaitBudget },
	}
}

// SetWaitBudgets says what each pool's longest harmless wait is, in place of the default.
func (f *Fleet) SetWaitBudgets(of func(frame.PoolKey) time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.waitBudget = of
}

// AddTarget starts to expect news from a target, once in each interval.
func (f *Fleet) AddTarget(name string, interval time.Duration, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.targets[name] = &target{Target: report.Target{Name: name, Interval: interval, Added: now}}
	f.listing = nil
}

// AddDiscovered is AddTarget for one that service discovery lists. That hears
// late of a start or a stop, so silence in a healthy service is not down at once.
func (f *Fleet) AddDiscovered(name string, interval time.Duration, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.targets[name] = &target{Target: report.Target{Name: name, Interval: interval, Added: now}, discovered: true}
	f.listing = nil
}

// RemoveTarget forgets a target. Its instances leave too, unless they vanished under strain.
func (f *Fleet) RemoveTarget(name string) { f.remove(name, false) }

// DismissTarget is RemoveTarget for one whose instances are known to be stopped on purpose, however they fared.
func (f *Fleet) DismissTarget(name string) { f.remove(name, true) }

func (f *Fleet) remove(name string, dismissed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if t, ok := f.targets[name]; ok {
		f.release(t, nil, dismissed)
		delete(f.targets, name)
		f.listing = nil
	}
}

// Pools counts those that it follows, each instance's apart.
func (f *Fleet) Pools() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.pools
}

// Faulted returns when a reading last ended with a fault.
func (f *Fleet) Faulted() time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.faulted
}

// Fail records why a target could not be read.
func (f *Fleet) Fail(name string, problem error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if t, ok := f.targets[name]; ok {
		t.Problem = problem.Error()
	}
}

// Ingest takes in one reading of a target: the news of every instance behind it.
func (f *Fleet) Ingest(name string, reading report.Reading, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	t, ok := f.targets[name]
	if !ok {
		return
	}
	t.Kind, t.LastSeen, t.Problem, t.Unread = reading.Kind, now, reading.Problem, reading.Unread
	if reading.Interval > 0 {
		t.Interval = reading.Interval
	}
	keyOf := func(feed *frame.Feed) instanceKey {
		return instanceKey{feed.Service, feed.Instance, reading.Kind.Relays()}
	}
	present := make(map[instanceKey]bool, len(reading.Feeds))
	for i := range reading.Feeds {
		present[keyOf(&reading.Feeds[i])] = true
	}
	// Those that have left go first, to make room for those that replace them.
	f.release(t, present, false)
	for i := range reading.Feeds {
		feed := &reading.Feeds[i]
		if err := f.ingest(t, keyOf(feed), feed, now); err != nil {
			t.Problem = err.Error()
		}
	}
}

func (f *Fleet) ingest(t *target, key instanceKey, feed *frame.Feed, now time.Time) error {
	in, known := f.instances[key]
	if !known {
		in = newInstance(key)
	}
	if err := in.admit(t, feed, now); err != nil {
		return err
	}
	if !f.makeRoom(len(feed.Pools)-len(in.pools), in) {
		return errTooManyPools
	}
	if !known {
		f.remember(key, in)
	}
	if in.target != t || !in.hasPoolsOf(feed) {
		f.listing = nil
	}
	delete(f.departed, key)
	f.pools -= len(in.pools)
	in.crowded = f.pools > Crowded
	in.take(t, feed, now, f.waitBudget)
	f.pools += len(in.pools)
	if in.faultedLately() {
		f.faulted = now
	}
	return nil
}

// makeRoom reports whether more pools fit. Departed instances never keep out a live one: the first to leave are forgotten.
func (f *Fleet) makeRoom(pools int, returning *instance) bool {
	if f.pools+pools <= MaxPools {
		return true
	}
	departed := slices.SortedFunc(maps.Keys(f.departed), func(a, b instanceKey) int { return f.instances[a].LastSeen.Compare(f.instances[b].LastSeen) })
	for _, key := range departed {
		// Some to spare, or a busy fleet would sort them for each newcomer.
		if f.pools+pools <= MaxPools-MaxPools/100 {
			break
		}
		if f.instances[key] != returning {
			f.forget(key)
		}
	}
	return f.pools+pools <= MaxPools
}

// release lets go of the target's instances that are no longer present.
func (f *Fleet) release(t *target, present map[instanceKey]bool, dismissed bool) {
	for key := range t.instances {
		in, ok := f.instances[key]
		if present[key] || !ok || in.target != t {
			continue
		}
		// One that was calm, and answered to the end, was taken away on purpose.
		orderly := t.Problem == "" && !in.relayed && !in.strainedAround(in.progressed)
		in.target, in.retired = nil, dismissed || orderly || !f.leftUnderStrain(in)
		f.departed[key], f.listing = true, nil
	}
	t.instances = present
}

// leftUnderStrain reports whether the instance's service was in trouble when it
// last reported. One that is killed outright may itself have shown nothing.
func (f *Fleet) leftUnderStrain(gone *instance) bool {
	if gone.strainedAround(gone.progressed) {
		return true
	}
	for in := range f.services[gone.service] {
		if in.strainedAround(gone.progressed) {
			return true
		}
	}
	return false
}

func (f *Fleet) remember(key instanceKey, in *instance) {
	if f.services[key.service] == nil {
		f.services[key.service] = map[*instance]bool{}
	}
	f.instances[key], f.services[key.service][in] = in, true
}

func (f *Fleet) forget(key instanceKey) {
	in := f.instances[key]
	f.pools, f.listing = f.pools-len(in.pools), nil
	delete(f.instances, key)
	delete(f.departed, key)
	delete(f.services[key.service], in)
	if len(f.services[key.service]) == 0 {
		delete(f.services, key.service)
	}
}
