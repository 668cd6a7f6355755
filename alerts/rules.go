package alerts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/exporter"
)

// defaultExternalURL is where `poolwatch serve` listens unless told otherwise.
const defaultExternalURL = "http://127.0.0.1:9470"

const rulesHeader = "# Written by `poolwatch rules`. Page from these or from the dashboard, not from both.\n"

type ruleFile struct {
	Groups []ruleGroup `yaml:"groups"`
}

type ruleGroup struct {
	Name  string         `yaml:"name"`
	Rules []alertingRule `yaml:"rules"`
}

type alertingRule struct {
	Alert string `yaml:"alert"`
	Expr  string `yaml:"expr"`
	For   string `yaml:"for,omitempty"`
	// KeepFiringFor needs Prometheus 2.42.
	KeepFiringFor string `yaml:"keep_firing_for,omitempty"`
	Labels        struct {
		Severity report.Severity `yaml:"severity"`
	} `yaml:"labels"`
	Annotations report.AlertAnnotations `yaml:"annotations"`
}

// Rules returns the alerts as a Prometheus rule file.
func Rules(opts Options) ([]byte, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	group := ruleGroup{Name: "poolwatch"}
	for _, d := range catalogue {
		r := alertingRule{Alert: d.name, Expr: d.expression(opts), Annotations: d.templates(opts)}
		r.Labels.Severity = d.severity
		if d.ruleFor > 0 {
			r.For = span(d.ruleFor)
		}
		if d.mustPage() {
			// A rule cannot ask Alertmanager for its pauses, so it outlasts the default ones.
			r.KeepFiringFor = span(notifyTime(defaultGroupInterval))
		}
		if r.Expr != "" {
			group.Rules = append(group.Rules, r)
		}
	}
	text, err := yaml.MarshalWithOptions(ruleFile{[]ruleGroup{group}}, yaml.UseLiteralStyleIfMultiline(true), yaml.IndentSequence(true))
	return append([]byte(rulesHeader), text...), err
}

// subjectLabels returns the labels that identify the alert, each with the template of its value.
func (d *definition) subjectLabels() (names []string, templates report.AlertLabels) {
	label := func(name string) string {
		names = append(names, name)
		return "{{ $labels." + name + " }}"
	}
	switch {
	case d.pool != nil || d.aboutForeignPool:
		templates = report.AlertLabels{Service: label(metrics.LabelService), Pool: label(metrics.LabelPool)}
	case d.sale != nil:
		templates.Service = label(metrics.LabelService)
	case d.database != nil:
		templates.Database = label(exporter.LabelDatabase)
	case d.target != nil:
		templates.Target = label(exporter.LabelTarget)
	}
	return names, templates
}

func (d *definition) templates(opts Options) report.AlertAnnotations {
	_, labels := d.subjectLabels()
	l := linksUnder(cmp.Or(opts.ExternalURL, defaultExternalURL))
	notes := d.annotations(labels, l)
	notes.Description = d.ruleSays
	notes.DashboardURL = l.dashboard(labels, func(template string) string { return strings.Replace(template, " }}", " | urlquery }}", 1) })
	if d.pool != nil {
		// A rule does not know when the finding began, so the page looks for the one before this evaluation.
		notes.DashboardURL = strings.Replace(notes.DashboardURL, "/pool?service=", "/finding?service=", 1) + `&at={{ query "time()" | first | value | printf "%.0f" }}`
		recent := query{Thresholds: opts.For("", "")}.over("max_over_time", matching(exporter.Finding, "service_name=%q,pool=%q"))
		notes.Cause = report.Cause(`{{ range $i, $f := printf "` + recent + ` == 1" $labels.service_name $labels.pool | query }}` +
			`{{ if $i }}, {{ end }}{{ $f.Labels.cause }}{{ end }}`)
	}
	return notes
}

// expression joins one branch for each scope that has thresholds of its own. It
// is empty for an alert that is disabled everywhere.
func (d *definition) expression(opts Options) string {
	names, _ := d.subjectLabels()
	by := strings.Join(names, ", ")
	ruleIn := func(s scope) string {
		if limits := opts.For(s.service, s.pool); !limits.disables(d.name) {
			return d.rule(query{Thresholds: limits, by: by})
		}
		return ""
	}

	scopes := d.scopes(opts)
	var branches, narrower []string
	for i, s := range scopes {
		rule := ruleIn(s)
		differs := func(wider scope) bool { return wider.contains(s) && ruleIn(wider) != rule }
		if s != (scope{}) && !slices.ContainsFunc(scopes[i+1:], differs) {
			continue
		}
		branch := rule
		if s != (scope{}) {
			branch = joinConditions("and on ("+by+")", []string{rule, s.members(d)})
		}
		if rule != "" {
			branches = append(branches, joinConditions("unless on ("+by+")", append([]string{branch}, narrower...)))
		}
		narrower = append(narrower, s.members(d))
	}
	return anyOf(branches...)
}

// scope is a set of pools, or sales. An empty field matches any.
type scope struct{ service, pool string }

// scopes lists those whose thresholds may differ, the narrowest first and everything last.
func (d *definition) scopes(opts Options) []scope {
	var exact, wide []scope
	for _, named := range opts.Named {
		s := scope{named.Service, named.Pool}
		if d.sale != nil {
			s.pool = ""
		}
		switch {
		case s == (scope{}), d.pool == nil && d.sale == nil:
		case s.service != "" && s.pool != "":
			exact = append(exact, s)
		default:
			wide = append(wide, s)
		}
	}
	for _, a := range wide {
		for _, b := range wide {
			if a.service != "" && b.pool != "" {
				exact = append(exact, scope{a.service, b.pool})
			}
		}
	}
	var scopes []scope
	for _, s := range slices.Concat(exact, wide, []scope{{}}) {
		if !slices.Contains(scopes, s) {
			scopes = append(scopes, s)
		}
	}
	return scopes
}

func (s scope) contains(other scope) bool {
	return (s.service == "" || s.service == other.service) && (s.pool == "" || s.pool == other.pool)
}

// members selects a series for each of the scope's pools or sales. It looks back
// as far as a rule can, so that one that has gone does not fall to a wider scope.
func (s scope) members(d *definition) string {
	var matchers []string
	if s.service != "" {
		matchers = append(matchers, fmt.Sprintf("%s=%q", metrics.LabelService, s.service))
	}
	if s.pool != "" {
		matchers = append(matchers, fmt.Sprintf("%s=%q", metrics.LabelPool, s.pool))
	}
	info := metrics.PoolInfo
	if d.sale != nil {
		info = metrics.SaleInfo
	}
	return "last_over_time(" + matching(info, strings.Join(matchers, ",")) + "[1h])"
}
