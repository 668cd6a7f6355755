// Package api holds the JSON shapes that users write against, for the
// dashboard's /api/v1 routes and the commands that print or read the same.
// Durations are seconds, unknown is null, and an empty list is [].
package api

import "github.com/poolwatch/poolwatch/internal/model"

// Pools is the body of GET /api/v1/pools, and of `status --json`.
type Pools struct {
	Pools []Pool `json:"pools"`
}

// Pool is one pool in one instance. Counters are totals since it started; the
// gauges of a stale instance are unknown.
type Pool struct {
	Service  string       `json:"service"`
	Instance string       `json:"instance"`
	Pool     string       `json:"pool"`
	Driver   model.Driver `json:"driver"`
	State    model.State  `json:"state"`
	// Verdict is that on the service's pool, as the pages show it. Only a dashboard gives one.
	Verdict   model.VerdictWord  `json:"verdict,omitempty"`
	Unlimited bool               `json:"unlimited"`
	Max       model.Maybe[int]   `json:"max"`
	Min       model.Maybe[int]   `json:"min"`
	Total     model.Maybe[int]   `json:"total"`
	Idle      model.Maybe[int]   `json:"idle"`
	Active    model.Maybe[int]   `json:"active"`
	Waiting   model.Maybe[int]   `json:"waiting"`
	Timeouts  model.Maybe[int64] `json:"timeouts"`
	Opened    model.Maybe[int64] `json:"opened"`
	// Closed has the reasons that have occurred; it is nil when the source cannot count closes.
	Closed map[string]int64 `json:"closed"`
}

// PoolsOf lists every instance's pools, by service, pool and instance.
func PoolsOf(snapshot model.Snapshot) Pools {
	pools := []Pool{}
	for _, window := range snapshot.Pools {
		for _, instance := range window.Instances {
			pools = append(pools, poolOf(window, instance))
		}
	}
	return Pools{Pools: pools}
}

// JudgedPools is PoolsOf with each pool's verdict.
func JudgedPools(report *model.Report) Pools {
	all := PoolsOf(report.Snapshot)
	for i, p := range all.Pools {
		all.Pools[i].Verdict = report.Verdicts.Pools[model.PoolKey{Service: p.Service, Pool: p.Pool}].Word
	}
	return all
}

func poolOf(window model.PoolWindow, instance model.InstanceWindow) Pool {
	frame, reported := instance.Latest()
	gauge := func(fact model.Facts, g model.Gauge) model.Maybe[int] {
		return model.KnownIf(reported && !instance.Stale && instance.Facts.Has(fact), int(g.Last))
	}
	return Pool{
		Service:   window.Service,
		Instance:  instance.Instance,
		Pool:      window.Pool,
		Driver:    instance.Driver,
		State:     instance.State(window.WaitBudget),
		Unlimited: instance.Settings.Unlimited,
		Max:       instance.Settings.Max,
		Min:       instance.Settings.MinIdle,
		Total:     gauge(model.FactConnections, frame.Total),
		Idle:      gauge(model.FactConnections, frame.Idle),
		Active:    gauge(model.FactConnections, frame.Active),
		Waiting:   gauge(model.FactWaiters, frame.Waiters),
		Timeouts:  model.KnownIf(instance.Facts.Has(model.FactTimeouts), instance.Totals.Timeouts),
		Opened:    model.KnownIf(instance.Facts.Has(model.FactOpens), instance.Totals.Opened.Sum()),
		Closed:    closesOf(instance),
	}
}

func closesOf(instance model.InstanceWindow) map[string]int64 {
	if !instance.Facts.Has(model.FactCloses) && !instance.Facts.Has(model.FactCloseReasons) {
		return nil
	}
	closed := map[string]int64{}
	for reason, count := range instance.Totals.Closed {
		if count > 0 {
			closed[model.CloseReason(reason).String()] = count
		}
	}
	return closed
}
