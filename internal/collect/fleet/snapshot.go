package fleet

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Snapshot returns the fleet as it stands at now. No pool has its database yet.
func (f *Fleet) Snapshot(now time.Time) report.Snapshot {
	f.mu.Lock()
	defer f.mu.Unlock()
	for key := range f.departed {
		in := f.instances[key]
		if gone := now.Sub(in.LastSeen); gone > missingFor || in.retired && gone > in.span() {
			f.forget(key)
		}
	}
	// Which of a pair stands changes with the time.
	if pairs := f.pairs(); f.listing == nil || f.listing.paired || len(pairs) > 0 {
		f.listing = f.list(pairs, now)
	}
	return report.Snapshot{
		Now:     now,
		Pools:   f.poolWindows(now),
		Sales:   saleWindows(f.listing.instances, now),
		Targets: f.targetList(now),
	}
}

func (in *instance) presence(now time.Time) report.Presence {
	presence := in.Presence
	silent := in.stale(now)
	presence.Stale, presence.Behind = silent || in.Behind, in.Behind && !silent
	return presence
}

func (f *Fleet) poolWindows(now time.Time) []report.PoolWindow {
	windows := make([]report.PoolWindow, 0, len(f.listing.pools))
	for i := range f.listing.pools {
		p := &f.listing.pools[i]
		if budget := f.waitBudget(p.window.PoolKey); budget != p.window.WaitBudget || !p.upToDate(now) {
			f.revision++
			p.window, p.readings = windowOf(p.window.PoolKey, p.instances, budget, now), readingsOf(p.instances)
			p.window.Revision = f.revision
		}
		if len(p.window.Instances) > 0 {
			p.window.Now = now
			windows = append(windows, p.window)
		}
	}
	return windows
}

func windowOf(key frame.PoolKey, instances []*instance, budget time.Duration, now time.Time) report.PoolWindow {
	w := report.PoolWindow{PoolKey: key, WaitBudget: budget, Instances: make([]report.InstanceWindow, 0, len(instances))}
	for _, in := range instances {
		pool := in.pools[key.Pool]
		// The settings have changed, or the instance goes by another name than it came with.
		if budgetOf(pool.Frames) != budget {
			pool.Frames = frame.Assessed(pool.Frames, budget)
			in.pools[key.Pool] = pool
			in.noteFaults(key.Pool, pool.Frames, len(pool.Frames))
		}
		_, faulty := in.faults[key.Pool]
		one := report.InstanceWindow{Presence: in.presence(now), PoolFeed: pool, Gates: in.gatesOf(key.Pool), Faultless: !faulty}
		if in.retired {
			w.Departed = append(w.Departed, after(one, now.Add(-in.span())))
		} else {
			w.Instances = append(w.Instances, one)
		}
	}
	return w
}

// after drops the past that the live instances have dropped, or its frames alone would pass for the whole service's.
func after(in report.InstanceWindow, oldest time.Time) report.InstanceWindow {
	in.Frames, in.Profiles = frame.After(in.Frames, oldest), frame.After(in.Profiles, oldest)
	for i := range in.Gates {
		in.Gates[i].Frames = frame.After(in.Gates[i].Frames, oldest)
	}
	return in
}

func (in *instance) gatesOf(pool string) []frame.GateFeed {
	var gates []frame.GateFeed
	for _, gate := range in.gates {
		if gate.Pool == pool {
			gates = append(gates, gate)
		}
	}
	slices.SortFunc(gates, func(a, b frame.GateFeed) int { return cmp.Compare(a.Name, b.Name) })
	return gates
}

func saleWindows(instances []*instance, now time.Time) []report.SaleWindow {
	var windows []report.SaleWindow
	for _, in := range instances {
		if in.sale == nil {
			continue
		}
		if len(windows) == 0 || windows[len(windows)-1].Service != in.service {
			windows = append(windows, report.SaleWindow{Service: in.service})
		}
		last := &windows[len(windows)-1]
		one := report.SaleInstance{Presence: in.presence(now), SaleFeed: *in.sale}
		if in.retired {
			one.Frames = frame.After(one.Frames, now.Add(-in.span()))
			last.Departed = append(last.Departed, one)
		} else {
			last.Instances = append(last.Instances, one)
		}
	}
	return slices.DeleteFunc(windows, func(w report.SaleWindow) bool { return len(w.Instances) == 0 })
}

func (f *Fleet) targetList(now time.Time) []report.Target {
	list := make([]report.Target, len(f.listing.targets))
	for i, t := range f.listing.targets {
		list[i] = t.Target
		list[i].Down = f.down(t, now)
	}
	return list
}
