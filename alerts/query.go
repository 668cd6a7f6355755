package alerts

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	prommodel "github.com/prometheus/common/model"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/exporter"
)

// longestScrape is the longest scrape interval that the rules allow for: Prometheus's default.
const longestScrape = time.Minute

// query writes the PromQL of one rule, for one set of thresholds.
//
// Rules on harm have no "for". They read counters that the probes keep from events, over
// a window: a burst between two scrapes is in them, and stays until it leaves
// the window.
type query struct {
	Thresholds
	// by lists the labels that identify the alert.
	by string
}

func (q query) window() string { return span(longestScrape + max(q.KeepFiring, longestScrape)) }

// sum and max aggregate a series over a service's instances.
func (q query) sum(series any) string { return fmt.Sprintf("sum by (%s) (%s)", q.by, series) }
func (q query) max(series any) string { return fmt.Sprintf("max by (%s) (%s)", q.by, series) }

// over applies a function to a series' window.
func (q query) over(function string, series any) string {
	return fmt.Sprintf("%s(%s[%s])", function, series, q.window())
}

func (q query) increase(counter any) string { return q.sum(q.over("increase", counter)) }
func (q query) rate(counter any) string     { return q.sum(q.over("rate", counter)) }
func (q query) peak(gauge any) string       { return q.max(q.over("max_over_time", gauge)) }

// diagnosed holds while the dashboard finds a cause.
func (q query) diagnosed(cause report.Cause) string {
	return q.max(matching(exporter.Finding, fmt.Sprintf("cause=%q", cause))) + " == 1"
}

func matching(series any, matchers string) string { return fmt.Sprintf("%s{%s}", series, matchers) }

func span(d time.Duration) string { return prommodel.Duration(d).String() }

func number(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// allOf has the value of its first condition, and anyOf that of the first that holds.
func allOf(conditions ...string) string { return joinConditions("and", conditions) }
func anyOf(conditions ...string) string { return joinConditions("or", conditions) }

func unless(condition, exception string) string {
	return joinConditions("unless", []string{condition, exception})
}

func joinConditions(operator string, conditions []string) string {
	if len(conditions) == 1 {
		return conditions[0]
	}
	parts := make([]string, len(conditions))
	for i, c := range conditions {
		parts[i] = c
		if strings.Contains(c, "\n") {
			parts[i] = block(c)
		}
	}
	return strings.Join(parts, "\n"+operator+"\n")
}

func block(expression string) string {
	return "(\n  " + strings.ReplaceAll(expression, "\n", "\n  ") + "\n)"
}

func above(left, right string) string   { return left + " > " + right }
func atLeast(left, right string) string { return left + " >= " + right }

func times(factor float64, value string) string { return number(factor) + " * " + value }
