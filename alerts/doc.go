// Package alerts decides whether it hurts, and tells Alertmanager.
//
// Each alert is declared once, with both its evaluation in Go and its Prometheus
// rule. The dashboard runs an [Evaluator] and offers the result to a [Sender]. A
// team that pages from Prometheus loads the output of [Rules] instead.
package alerts
