package main

import (
	"fmt"
	"strings"

	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/report/exporter"
)

// What the variables select.
const (
	ofService  = `service_name=~"$service"`
	ofPool     = ofService + `,pool=~"$pool"`
	ofInstance = ofPool + `,service_instance=~"$instance"`
	ofSale     = ofService + `,service_instance=~"$instance"`
)

const byPool = "service_name, pool"

func series(f *metrics.Family, matchers ...string) string { return part(f, "", matchers...) }

// part selects one of a histogram's series, such as "_bucket".
func part(f *metrics.Family, suffix string, matchers ...string) string {
	return f.Name + suffix + "{" + strings.Join(matchers, ",") + "}"
}

func sum(by, expr string) string     { return aggregate("sum", by, expr) }
func highest(by, expr string) string { return aggregate("max", by, expr) }

func aggregate(operator, by, expr string) string {
	if by == "" {
		return fmt.Sprintf("%s(%s)", operator, expr)
	}
	return fmt.Sprintf("%s by (%s) (%s)", operator, by, expr)
}

func rate(f *metrics.Family, matchers ...string) string { return rateOf(series(f, matchers...)) }
func rateOf(selector string) string                     { return "rate(" + selector + "[$__rate_interval])" }

// peak keeps a gauge's highest value in each step, so that zooming out hides none.
func peak(f *metrics.Family, matchers ...string) string {
	return "max_over_time(" + series(f, matchers...) + "[$__rate_interval])"
}

// inRange applies a function to the whole of the dashboard's time range.
func inRange(function string, f *metrics.Family, matchers ...string) string {
	return function + "(" + series(f, matchers...) + "[$__range])"
}

func quantile(q float64, by string, f *metrics.Family, matchers ...string) string {
	return fmt.Sprintf("histogram_quantile(%v, %s)", q, sum(strings.TrimSuffix("le, "+by, ", "), rateOf(part(f, "_bucket", matchers...))))
}

// mean is all that a source without buckets gives.
func mean(f *metrics.Family, matchers ...string) string {
	return sum("", rateOf(part(f, "_sum", matchers...))) + " / " + sum("", rateOf(part(f, "_count", matchers...)))
}

// poolState is each pool's worst state in a step, as an index of states.
func poolState() string {
	harm := func(state string) string {
		return rate(metrics.PoolHarmSeconds, ofInstance, `state="`+state+`"`) + " > bool 0"
	}
	return highest(byPool, fmt.Sprintf("2 * (%s) or (%s)", harm("exhausted"), harm("strained")))
}

func firingAlerts() string {
	const chosen = `severity!="none",service_name=~"$service|",pool=~"$pool|"`
	fromRules := `ALERTS{alertstate="firing",alertname=~"(Pool|HikariPool|Sale|DatabaseConnections).*",` + chosen + "}"
	return highest("alertname, severity, service_name, pool, database, target", series(exporter.AlertFiring, chosen)+" or "+fromRules)
}
