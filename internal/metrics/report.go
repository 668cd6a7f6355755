package metrics

import (
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/poolwatch/poolwatch/internal/model"
)

// Reports is the dashboard's prometheus.Collector: its conclusions, and the pools
// that do not export themselves. The zero value is ready, and safe for concurrent use.
type Reports struct {
	mu      sync.Mutex
	latest  *model.Report
	relayed map[relayKey]relay
}

// Add takes in the next report. It must see them all, or counters miss frames.
func (r *Reports) Add(report *model.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest, r.relayed = report, relayPools(report.Snapshot, r.relayed)
}

// Describe describes nothing: which families there are depends on the sources.
func (*Reports) Describe(chan<- *prometheus.Desc) {}

// Collect sends the series of the latest report.
func (r *Reports) Collect(out chan<- prometheus.Metric) {
	r.mu.Lock()
	report, relayed := r.latest, r.relayed
	r.mu.Unlock()
	if report == nil {
		return
	}
	e := emitter{out: out}
	e.value(Evaluated, float64(report.Now.UnixMilli())/1e3)
	collectFindings(e, report)
	collectAdvice(e, report.Advice)
	collectDatabases(e, report.Snapshot)
	for _, t := range report.Sources() {
		e.value(TargetUp, oneIf(!t.Down), t.Name)
	}
	for _, a := range report.Alerts {
		if l := a.Labels; a.State == model.AlertFiring {
			e.value(AlertFiring, 1, a.Name, string(l.Severity), l.Service, l.Pool, l.Database, l.Target)
		}
	}
	for key, pool := range relayed {
		if !pool.stale {
			pool.tally.Collect(out, key.process, pool.status)
		}
	}
}

// collectFindings sends every cause of every pool, so that series do not come and go.
func collectFindings(e emitter, report *model.Report) {
	type trouble struct {
		pool  model.PoolKey
		cause model.Cause
	}
	recent := map[trouble]bool{}
	for _, f := range report.Findings {
		if report.Now.Sub(f.Until.Or(report.Now)) <= PeakWindow {
			recent[trouble{f.PoolKey, f.Cause}] = true
		}
	}
	for _, w := range report.Pools {
		for _, cause := range model.Causes() {
			e.value(Finding, oneIf(recent[trouble{w.PoolKey, cause}]), w.Service, w.Pool, string(cause))
		}
	}
}

func collectAdvice(e emitter, advice []model.Advice) {
	for _, a := range advice {
		for _, r := range a.Settings {
			current, recommended := AdviceCurrentConnections, AdviceRecommendedConnections
			if r.Name.IsDuration() {
				current, recommended = AdviceCurrentSeconds, AdviceRecommendedSeconds
			} else if r.Name == model.SettingQueueCapacity {
				current, recommended = AdviceCurrentEntries, AdviceRecommendedEntries
			}
			if v, ok := r.Current.Get(); ok {
				e.value(current, v, a.Service, a.Pool, string(r.Name))
			}
			if v, ok := r.Recommended.Get(); ok {
				e.value(recommended, v, a.Service, a.Pool, string(r.Name))
			}
		}
	}
}

func collectDatabases(e emitter, snapshot model.Snapshot) {
	silent := map[*model.Budget]bool{}
	for _, db := range snapshot.Databases {
		budget, known := db.Budget()
		if !known || db.Silent(snapshot.Now) {
			for _, b := range db.Budgets {
				silent[b] = true
			}
			continue
		}
		name := db.Name()
		sample, _ := db.Latest()
		for state := range model.SessionState(len(sample.Counts)) {
			e.count(DatabaseSessions, sample.Counts[state], name, strings.ReplaceAll(state.String(), " ", "_"))
		}
		e.value(DatabaseBudget, float64(budget.Allowed), name)
		if budget.Bounded() {
			e.value(DatabaseClaimed, float64(budget.Claimed), name)
		}
		if fullest, found := model.Fullest(db.Budgets); found {
			e.value(DatabaseUse, float64(fullest.InUse)/float64(fullest.Allowed), name)
		}
	}
	for _, b := range snapshot.Budgets {
		if !silent[b] {
			collectBudget(e, b)
		}
	}
}

func collectBudget(e emitter, b *model.Budget) {
	labels := []string{b.Server, string(b.Kind), b.Name}
	e.value(LimitAllowed, float64(b.Allowed), labels...)
	e.value(LimitOthers, float64(b.Others), labels...)
	if b.Bounded() {
		e.value(LimitClaimed, float64(b.Claimed), labels...)
	}
}

// CollectRequests sends the counts of requests to one Alertmanager.
func CollectRequests(out chan<- prometheus.Metric, alertmanager string, accepted, failed int64) {
	e := emitter{out, []string{alertmanager}}
	e.count(AlertmanagerRequests, accepted, "accepted")
	e.count(AlertmanagerRequests, failed, "failed")
}

// CollectDropped sends the count of alerts given up on.
func CollectDropped(out chan<- prometheus.Metric, n int64) { emitter{out: out}.count(AlertsDropped, n) }

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
