package alerts

import "github.com/poolwatch/poolwatch/internal/report"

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
