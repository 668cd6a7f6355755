// Package report is what the dashboard knows, as a Snapshot, and what it concludes
// from that: findings, advice, alerts, verdicts and incidents.
//
// As in package frame, values are immutable once handed out, and JSON tags define stored formats.
package report
