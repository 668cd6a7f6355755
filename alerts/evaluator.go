package alerts

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Resolved alerts stay listed for resolvedFor, and there are at most maxResolved of them.
const (
	resolvedFor = time.Hour
	maxResolved = 200
	// calmFor is how long a pool's whole past is not searched again after nothing
	// was found in it. That search is most of what a healthy fleet's alerts cost.
	calmFor = 2 * time.Second
)

// Evaluator takes alerts from pending through firing to resolved. It has no
// clock but the snapshots', and is not safe for concurrent use.
type Evaluator struct {
	opts     Options
	now      time.Time
	episodes map[identity]*episode
	resolved []report.Alert // newest first
	// bestRates has each sale's most orders a minute, by service.
	bestRates map[string]float64
	// calmAt has when each pool's whole past was last searched, if nothing has been found since.
	calmAt map[frame.PoolKey]time.Time
	// changes counts the alerts that have fired or resolved.
	changes int
}

// NewEvaluator returns an Evaluator with no alerts. Check opts with Validate first.
func NewEvaluator(opts Options) *Evaluator {
	return &Evaluator{opts: opts, episodes: map[identity]*episode{}, calmAt: map[frame.PoolKey]time.Time{}}
}

// Configure replaces the options, and keeps the alerts that are under way.
func (e *Evaluator) Configure(opts Options) {
	e.opts = opts
	clear(e.calmAt)
}

// subject is one thing that alerts can be about.
type subject struct {
	labels report.AlertLabels
	limits Thresholds
	judge  func(*definition) *trouble
	// silent reports whether news of these instances has stopped. It may be nil.
	silent func(instances []string) bool
	// source tells where the news of these instances comes from. It may be nil.
	source func(instances []string) source
}

// Evaluate judges a snapshot. It returns the firing alerts, the most severe
// first, then the pending, then those resolved in the last hour.
func (e *Evaluator) Evaluate(snapshot report.Snapshot, findings []report.Finding, advice []report.Advice) []report.Alert {
	e.now = snapshot.Now
	findingsOf, remedies := report.ByPool(findings), map[frame.PoolKey]string{}
	for i := range advice {
		if remedy := advice[i].Remedy(); remedy != "" {
			remedies[advice[i].PoolKey] = remedy
		}
	}

	// What has left the snapshot was removed on purpose, and is not silent.
	for _, ep := range e.episodes {
		ep.heard = true
	}
	e.judgePools(snapshot.Pools, findingsOf)
	e.judgeSales(snapshot.Sales)
	sources := snapshot.Sources()
	e.judgeSources(snapshot.Databases, sources)
	e.awaitRestored(sources)

	list := make([]report.Alert, 0, len(e.episodes)+len(e.resolved))
	for id, ep := range e.episodes {
		ep.explain(findingsOf[ep.alert.Key()], remedies[ep.alert.Key()], linksUnder(e.opts.ExternalURL))
		if ep.over(e.now) {
			e.end(id, ep)
			continue
		}
		alert := ep.alert
		alert.Lingering = ep.heard && e.now.Sub(ep.trouble.until) > lull
		list = append(list, alert)
	}
	slices.SortFunc(list, byUrgency)
	e.resolved = slices.DeleteFunc(e.resolved, func(a report.Alert) bool {
		return e.now.Sub(a.Until.Or(e.now)) > resolvedFor
	})
	return append(list, e.resolved...)
}

func (e *Evaluator) judgePools(pools []report.PoolWindow, findings map[frame.PoolKey][]report.Finding) {
	maps.DeleteFunc(e.calmAt, func(_ frame.PoolKey, searched time.Time) bool { return e.now.Sub(searched) >= calmFor })
	alerting := make(map[frame.PoolKey]bool, len(e.episodes))
	for _, ep := range e.episodes {
		alerting[ep.alert.Key()] = true
	}
	for i := range pools {
		w := &pools[i]
		_, calm := e.calmAt[w.PoolKey]
		if !calm {
			e.calmAt[w.PoolKey] = e.now
		}
		// Between searches, an alert begins only with a fault or a finding.
		if calm && w.Faultless() && len(findings[w.PoolKey]) == 0 && !alerting[w.PoolKey] {
			continue
		}
		view := poolView{PoolWindow: *w, limits: e.opts.For(w.Service, w.Pool), findings: findings[w.PoolKey], calm: calm}
		view.Now = e.now
		e.judge(ofPools, subject{
			labels: report.AlertLabels{Service: w.Service, Pool: w.Pool}, limits: view.limits, silent: view.silent,
			source: func(harmed []string) source { return sourceOf(w.Instances, harmed) },
			judge: func(d *definition) *trouble {
				h := d.pool(view)
				if h != nil {
					delete(e.calmAt, w.PoolKey)
				}
				return h
			},
		})
	}
}

func (e *Evaluator) judgeSales(sales []report.SaleWindow) {
	bestRates := make(map[string]float64, len(sales))
	for _, w := range sales {
		view := saleView{SaleWindow: w, limits: e.opts.For(w.Service, ""), recent: w.Summary(saleSpan), latest: w.Summary(frame.FrameLength)}
		view.bestRate = max(e.bestRates[w.Service], view.ordersPerMinute())
		bestRates[w.Service] = view.bestRate
		e.judge(ofSales, subject{
			labels: report.AlertLabels{Service: w.Service}, limits: view.limits, silent: view.silent,
			source: func(harmed []string) source { return sourceOf(w.Instances, harmed) },
			judge:  func(d *definition) *trouble { return d.sale(view) },
		})
	}
	e.bestRates = bestRates
}

func (e *Evaluator) judgeSources(databases []report.Database, sources []report.Target) {
	limits := e.opts.For("", "")
	for _, db := range databases {
		silent := db.Silent(e.now)
		e.judge(ofDatabases, subject{
			labels: report.AlertLabels{Database: db.Name()}, limits: limits, source: readFrom(db.Name()),
			silent: func([]string) bool { return silent },
			judge: func(d *definition) *trouble {
				if silent {
					return nil
				}
				return d.database(db, limits)
			},
		})
	}
	for _, target := range sources {
		e.judge(ofTargets, subject{
			labels: report.AlertLabels{Target: target.Name}, limits: limits, source: readFrom(target.Name),
			judge: func(d *definition) *trouble { return d.target(target) },
		})
	}
	e.judge(ofNothing, subject{limits: limits, judge: func(d *definition) *trouble { return &trouble{description: d.when} }})
}

func readFrom(target string) func([]string) source {
	return func([]string) source { return source{Targets: []string{target}} }
}

func (e *Evaluator) judge(definitions []*definition, s subject) {
	for _, d := range definitions {
		if s.limits.disables(d.name) {
			continue
		}
		id := identity{d.name, s.labels}
		id.labels.Severity = d.severity
		if h := s.judge(d); h != nil {
			e.record(d, id, *h, s)
		}
		if s.silent == nil {
			continue
		}
		if ep := e.episodes[id]; ep != nil {
			ep.heard = !s.silent(ep.trouble.instances)
		}
	}
}

func (e *Evaluator) record(d *definition, id identity, h trouble, s subject) {
	h.since, h.until = cmp.Or(h.since, e.now), cmp.Or(h.until, e.now)
	ep := e.episodes[id]
	if ep == nil {
		ep = &episode{heard: true}
		if d.lingers {
			ep.linger = s.limits.KeepFiring
		}
		if e.now.Sub(h.until) > ep.linger {
			return // it is history, and has had its alert
		}
		ep.alert = report.Alert{
			Name: d.name, State: report.AlertPending, Labels: id.labels,
			Annotations: d.annotations(id.labels, linksUnder(e.opts.ExternalURL)),
		}
		e.episodes[id] = ep
	}
	was := ep.alert.State
	ep.see(h, e.now)
	if ep.alert.State != was {
		e.changes++
	}
	if s.source != nil {
		ep.source = s.source(ep.trouble.instances)
	}
}

func (e *Evaluator) end(id identity, ep *episode) {
	delete(e.episodes, id)
	if ep.alert.State == report.AlertFiring {
		ep.alert.State, ep.alert.Until = report.AlertResolved, frame.Known(e.now)
		e.resolved = slices.Insert(e.resolved[:min(len(e.resolved), maxResolved-1)], 0, ep.alert)
		e.changes++
	}
}

var severities = []report.Severity{report.SeverityCritical, report.SeverityWarning, report.SeverityNone}

func byUrgency(a, b report.Alert) int {
	return cmp.Or(
		cmp.Compare(a.State, b.State), // "firing" sorts before "pending"
		cmp.Compare(slices.Index(severities, a.Labels.Severity), slices.Index(severities, b.Labels.Severity)),
		a.Since.Compare(b.Since),
		cmp.Compare(a.Annotations.Summary, b.Annotations.Summary),
	)
}
