// Package palette gives each meaning one colour, on the dashboard's pages and in Grafana.
package palette

import "github.com/poolwatch/poolwatch/internal/model"

// Color is one meaning's colour, as "#rrggbb", for each kind of background. A
// medium that takes a single colour, such as Grafana, uses Dark.
type Color struct {
	// Name is also the stem of the pages' CSS class and variable.
	Name        string
	Light, Dark string
}

// The states. These are also used for text, so they keep a contrast of 4.5 to 1.
var (
	OK        = Color{"ok", "#12753a", "#4cc776"}
	Strained  = Color{"strained", "#975a00", "#f0b13c"}
	Exhausted = Color{"exhausted", "#c4222f", "#ff7076"}
	Stale     = Color{"stale", "#6b4fbb", "#b3a0f7"}
	Unknown   = Color{"unknown", "#5c6675", "#9aa5b5"}
)

// Connections, and what bounds them.
var (
	Active  = Color{"active", "#2563eb", "#5b93ff"}
	Idle    = Color{"idle", "#7396bd", "#6485ab"}
	Total   = Color{"total", "#334155", "#cbd5e1"}
	Limit   = Color{"limit", "#c4222f", "#ff7076"}
	Permits = Color{"permits", "#8b3fd9", "#c08bff"}
)

// Callers: how many wait, where, and how it ends. Gate also marks its rejections.
var (
	Waiters  = Color{"waiters", "#bd8200", "#e3b341"}
	Gate     = Permits
	Queue    = Color{"queue", "#d9480f", "#ff8a4c"}
	Dial     = Color{"dial", "#0b8793", "#35c6d4"}
	Hold     = Active
	Timeouts = Exhausted
)

// Churn. An open for a waiting caller has the colour of its dial.
var (
	Opened     = Dial
	Refilled   = Color{"refilled", "#3f9142", "#7bd180"}
	Retired    = Color{"retired", "#5b5fc7", "#9598f5"}
	Cancelled  = Color{"cancelled", "#d6338a", "#f777ba"}
	FailedPing = Color{"failed-ping", "#8f3b1b", "#d99a7c"}
	Dirty      = Color{"dirty", "#7d7d00", "#c5c94b"}
	Declined   = Color{"declined", "#7a5c8e", "#b79cc9"}
)

// All lists every colour once.
func All() []Color {
	return []Color{
		OK, Strained, Exhausted, Stale, Unknown, Active, Idle, Total, Limit, Permits,
		Waiters, Queue, Dial, Refilled, Retired, Cancelled, FailedPing, Dirty, Declined,
	}
}

// State returns the colour of a pool's state.
func State(s model.State) Color {
	return pick(s, map[model.State]Color{
		model.StateOK: OK, model.StateStrained: Strained, model.StateExhausted: Exhausted, model.StateStale: Stale,
	})
}

// Verdict returns the colour of a verdict.
func Verdict(v model.Verdict) Color {
	if v.Alert != nil {
		return Severity(v.Alert.Labels.Severity)
	}
	return pick(v.Word, map[model.VerdictWord]Color{
		model.VerdictOK: OK, model.VerdictAtRisk: Strained, model.VerdictStrained: Strained, model.VerdictExhausted: Exhausted,
		model.VerdictStale: Stale, model.VerdictIncomplete: Stale, model.VerdictNoData: Stale,
	})
}

// Severity returns the colour of a firing alert.
func Severity(s model.Severity) Color {
	return pick(s, map[model.Severity]Color{model.SeverityCritical: Exhausted, model.SeverityWarning: Strained})
}

// Open returns the colour of connections opened for a reason.
func Open(r model.OpenReason) Color {
	if r == model.OpenRefill {
		return Refilled
	}
	return Opened
}

// Close returns the colour of connections closed for a reason.
func Close(r model.CloseReason) Color {
	return pick(r, map[model.CloseReason]Color{
		model.CloseLifetime: Retired, model.CloseIdle: Idle, model.CloseCancelled: Cancelled,
		model.CloseBroken: Exhausted, model.CloseFailedPing: FailedPing, model.CloseDirty: Dirty,
		model.CloseRejected: Declined, model.ClosePoolClosed: Total,
	})
}

// Session returns the colour of a database's sessions in a state.
func Session(s model.SessionState) Color {
	return pick(s, map[model.SessionState]Color{
		model.SessionIdle: Idle, model.SessionIdleInTransaction: Dirty,
		model.SessionRunning: Active, model.SessionLocked: Queue,
	})
}

// Answer returns the colour of one of the sale's answers.
func Answer(a model.Answer) Color {
	return pick(a, map[model.Answer]Color{
		model.AnswerCompleted: OK, model.AnswerQueuing: Waiters, model.AnswerSoldOut: Idle,
		model.AnswerNotStarted: Dial, model.AnswerEnded: Retired, model.AnswerFailed: Exhausted,
		model.AnswerBusy: Gate, model.AnswerInvalid: Dirty, model.AnswerNotEligible: Declined,
		model.AnswerUnknownProduct: FailedPing, model.AnswerUnavailable: Cancelled,
	})
}

func pick[K comparable](key K, colors map[K]Color) Color {
	if color, ok := colors[key]; ok {
		return color
	}
	return Unknown
}
