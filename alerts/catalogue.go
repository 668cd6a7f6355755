package alerts

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

var catalogue = []*definition{
	poolExhausted, poolTimeoutBehindGate, poolDialsFailing, poolWritesRefused, poolSlowToGrow, poolChurnHigh, poolLeak, gateShedding,
	databaseNearLimit,
	saleQueueNearlyFull, saleQueueDelayHigh, saleConsumerSlow, saleErrorRateHigh, saleDeadLetters, saleBooksUnbalanced, saleBuyersLost,
	targetDown, watchdog,
	hikariExhausted, dashboardAbsent,
}

// These are the catalogue's alerts on each kind of subject.
var (
	ofPools     = those(func(d *definition) bool { return d.pool != nil })
	ofSales     = those(func(d *definition) bool { return d.sale != nil })
	ofDatabases = those(func(d *definition) bool { return d.database != nil })
	ofTargets   = those(func(d *definition) bool { return d.target != nil })
	ofNothing   = those(func(d *definition) bool { return d.always })
)

func those(keep func(*definition) bool) []*definition {
	return slices.DeleteFunc(slices.Clone(catalogue), func(d *definition) bool { return !keep(d) })
}

// definition declares one alert.
type definition struct {
	name     string
	severity report.Severity
	// headline follows the subject's name in the summary.
	headline string
	// when says when it fires, for the reference.
	when string
	// do is the advice for when no finding has better.
	do string
	// lingers is set for harm that comes in bursts: the alert outlasts it by KeepFiring.
	lingers bool

	// One of these judges the alert's subject, and returns nil if all is well.
	pool     func(poolView) *trouble
	sale     func(saleView) *trouble
	database func(report.Database, Thresholds) *trouble
	target   func(report.Target) *trouble
	always   bool

	// rule is the same judgement in PromQL, and ruleSays the template of its description.
	rule     func(query) string
	ruleSays string
	ruleFor  time.Duration
	// aboutForeignPool marks a rule on another exporter's metrics. It has no judge.
	aboutForeignPool bool
}

// trouble is what an alert's check saw.
type trouble struct {
	// since and until bound it. Both are the present if left zero.
	since, until time.Time
	// mustLast is how long it has to go on before the alert fires.
	mustLast    time.Duration
	description string
	instances   []string
}

// links makes the addresses that an alert points to.
type links struct{ base string }

func linksUnder(externalURL string) links { return links{strings.TrimRight(externalURL, "/")} }

func (l links) runbook(name string) string {
	return l.base + "/runbooks/alerts#" + strings.ToLower(name)
}

func (l links) finding(f report.Finding) string { return l.base + "/finding?" + f.Query() }

// dashboard returns the page about an alert's subject. escape makes a label safe in a query.
func (l links) dashboard(labels report.AlertLabels, escape func(string) string) string {
	switch {
	case labels.Pool != "":
		return l.base + "/pool?service=" + escape(labels.Service) + "&pool=" + escape(labels.Pool)
	case labels.Service != "":
		return l.base + "/sale?service=" + escape(labels.Service)
	case labels.Database != "":
		return l.base + "/database?name=" + escape(labels.Database)
	case labels.Target != "":
		return l.base + "/targets"
	default:
		return l.base + "/alerts"
	}
}

// summary is the alert in a line: its subject, then its headline.
func (d *definition) summary(labels report.AlertLabels) string {
	subject := labels.Service + labels.Database + labels.Target
	if labels.Pool != "" {
		subject = frame.PoolKey{Service: labels.Service, Pool: labels.Pool}.String()
	}
	if subject == "" {
		return d.headline
	}
	return subject + ": " + d.headline
}

func (d *definition) annotations(labels report.AlertLabels, l links) report.AlertAnnotations {
	return report.AlertAnnotations{
		Summary:      d.summary(labels),
		Advice:       d.do,
		DashboardURL: l.dashboard(labels, url.QueryEscape),
		RunbookURL:   l.runbook(d.name),
	}
}

// Entry describes one alert of the catalogue.
type Entry struct {
	Name     string
	Severity report.Severity
	// Labels are those that identify it, besides its name and severity.
	Labels []string
	// When says when it fires, in Markdown.
	When string
	// RuleOnly is set for an alert that only Prometheus can raise.
	RuleOnly bool
}

// Catalogue lists every alert.
func Catalogue() []Entry {
	entries := make([]Entry, len(catalogue))
	for i, d := range catalogue {
		labels, _ := d.subjectLabels()
		hasCheck := d.pool != nil || d.sale != nil || d.database != nil || d.target != nil
		entries[i] = Entry{Name: d.name, Severity: d.severity, Labels: labels, When: d.when, RuleOnly: !hasCheck && !d.always}
	}
	return entries
}
