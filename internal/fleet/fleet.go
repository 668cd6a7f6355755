// Package fleet keeps the recent past of every pool in memory, and hands it out
// as snapshots.
package fleet

import (
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

const (
	// Span is how much of the past is kept at full resolution.
	Span = 2 * time.Minute
	// MaxPools bounds the pools followed, counting each instance's apart.
	MaxPools = 5000
	// missingFor is how long an instance that vanished under strain stays listed.
	missingFor = 10 * time.Minute
)

// Fleet is what the targets have reported lately. It is safe for concurrent use.
type Fleet struct {
	mu        sync.Mutex
	targets   map[string]*target
	instances map[instanceKey]*instance
	pools     int
}

type instanceKey struct {
	service, instance string
	// relayed is set for what Prometheus tells of a process, which may be read directly as well.
	relayed bool
}

// New returns an empty Fleet.
func New() *Fleet {
	return &Fleet{targets: map[string]*target{}, instances: map[instanceKey]*instance{}}
}

// AddTarget starts to expect news from a target, once in each interval.
func (f *Fleet) AddTarget(name string, interval time.Duration, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.targets[name] = &target{Target: model.Target{Name: name, Interval: interval, Added: now}}
}

// AddDiscovered is AddTarget for one that service discovery lists. That hears
// late of a start or a stop, so silence in a healthy service is not down at once.
func (f *Fleet) AddDiscovered(name string, interval time.Duration, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.targets[name] = &target{Target: model.Target{Name: name, Interval: interval, Added: now}, discovered: true}
}

// RemoveTarget forgets a target. Its instances leave too, unless they vanished under strain.
func (f *Fleet) RemoveTarget(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if t, ok := f.targets[name]; ok {
		f.release(t, nil)
		delete(f.targets, name)
	}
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
func (f *Fleet) Ingest(name string, reading model.Reading, now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	t, ok := f.targets[name]
	if !ok {
		return
	}
	t.Kind, t.LastSeen, t.Problem = reading.Kind, now, ""
	if reading.Interval > 0 {
		t.Interval = reading.Interval
	}
	present := make(map[instanceKey]bool, len(reading.Feeds))
	for i := range reading.Feeds {
		feed := &reading.Feeds[i]
		key := instanceKey{feed.Service, feed.Instance, reading.Kind == model.TargetPrometheus}
		if err := f.ingest(t, key, feed, now); err != nil {
			t.Problem = err.Error()
			continue
		}
		present[key] = true
	}
	f.release(t, present)
}

func (f *Fleet) ingest(t *target, key instanceKey, feed *model.Feed, now time.Time) error {
	in, known := f.instances[key]
	if !known {
		in = newInstance(key)
	}
	if err := in.admit(t, feed, now); err != nil {
		return err
	}
	growth := len(feed.Pools) - len(in.pools)
	if f.pools+growth > MaxPools {
		return errTooManyPools
	}
	f.instances[key] = in
	f.pools -= len(in.pools)
	in.take(t, feed, now)
	f.pools += len(in.pools)
	return nil
}

// release lets go of the target's instances that are no longer present.
func (f *Fleet) release(t *target, present map[instanceKey]bool) {
	for key := range t.instances {
		in, ok := f.instances[key]
		if present[key] || !ok || in.target != t {
			continue
		}
		// One that was calm, and answered to the end, was taken away on purpose.
		orderly := t.Problem == "" && !in.relayed && !in.strainedAround(in.progressed)
		if in.target = nil; orderly || !f.leftUnderStrain(in) {
			f.forget(key)
		}
	}
	t.instances = present
}

// leftUnderStrain reports whether the instance's service was in trouble when it
// last reported. One that is killed outright may itself have shown nothing.
func (f *Fleet) leftUnderStrain(gone *instance) bool {
	for _, in := range f.instances {
		if in.service == gone.service && in.strainedAround(gone.progressed) {
			return true
		}
	}
	return false
}

func (f *Fleet) forget(key instanceKey) {
	f.pools -= len(f.instances[key].pools)
	delete(f.instances, key)
}
