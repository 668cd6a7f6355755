package report

import "github.com/poolwatch/poolwatch/internal/frame"

// VerdictWord is the answer to "is all well?". Only VerdictOK is green.
type VerdictWord string

// The words, best first.
const (
	VerdictStarting   VerdictWord = "starting" // there is no report yet
	VerdictOK         VerdictWord = "ok"
	VerdictNoPools    VerdictWord = "no pools"
	VerdictUnknown    VerdictWord = "unknown"    // a pool's source cannot tell whether callers are harmed
	VerdictIncomplete VerdictWord = "incomplete" // what is seen is well, but something cannot be seen
	VerdictNoData     VerdictWord = "no data"    // no pool reports, and a source is down
	VerdictStale      VerdictWord = "stale"
	VerdictAtRisk     VerdictWord = "at risk"  // there is a finding, and no harm yet
	VerdictAlert      VerdictWord = "alert"    // an alert fires that no other word covers
	VerdictShedding   VerdictWord = "shedding" // a gate refuses many callers, and the pool behind it is well
	VerdictStrained   VerdictWord = "strained"
	VerdictExhausted  VerdictWord = "exhausted"
)

// Verdict is the word on a pool, a sale or the whole fleet, with its reason.
type Verdict struct {
	Word VerdictWord
	// Subject names what is wrong or unseen, and Reason says how. Both are empty when all is well.
	Subject, Reason string
	// Pool is set if the subject is a pool, or something that a pool depends on.
	Pool frame.PoolKey
	// Alert is the one behind VerdictAlert.
	Alert *Alert
}

// Verdicts are a report's. Every page and the API show these, and work out none of their own.
type Verdicts struct {
	Fleet Verdict
	Pools map[frame.PoolKey]Verdict
	// Sales are by service.
	Sales map[string]Verdict
}
