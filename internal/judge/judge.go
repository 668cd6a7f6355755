// Package judge takes a snapshot to a report.
package judge
