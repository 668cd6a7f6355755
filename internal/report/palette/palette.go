// Package palette gives each meaning one colour, on the dashboard's pages and in Grafana.
package palette

import (
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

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

// What a held connection is doing. The other activities have the colours of the database's sessions.
var (
	Server      = Color{"server", "#1e3a8a", "#a9c4ff"}
	Commit      = Color{"commit", "#a21caf", "#e879f9"}
	Network     = Dial
	HeldIdle    = Color{"held-idle", "#8d6e63", "#c4a69a"}
	ReadingRows = Color{"reading-rows", "#15925f", "#4ade9b"}
)

// Routes tell the routes of one chart apart, and mean nothing more. Unknown is for the rest of them.
var Routes = []Color{
	{"route-1", "#0f766e", "#2dd4bf"}, {"route-2", "#c77700", "#fbbf24"}, {"route-3", "#4f46e5", "#8f8cff"},
	{"route-4", "#db5c9b", "#f9a8d4"}, {"route-5", "#5c940d", "#a3e635"}, {"route-6", "#0b8fd0", "#5cc8ff"},
}

// All lists every colour once.
func All() []Color {
	return append([]Color{
		OK, Strained, Exhausted, Stale, Unknown, Active, Idle, Total, Limit, Permits,
		Waiters, Queue, Dial, Refilled, Retired, Cancelled, FailedPing, Dirty, Declined,
		Server, Commit, HeldIdle, ReadingRows,
	}, Routes...)
}

// State returns the colour of a pool's state.
func State(s report.State) Color {
	return pick(s, map[report.State]Color{
		report.StateOK: OK, report.StateStrained: Strained, report.StateExhausted: Exhausted, report.StateStale: Stale,
	})
}

// Verdict returns the colour of a verdict.
func Verdict(v report.Verdict) Color {
	if v.Alert != nil {
		return Severity(v.Alert.Labels.Severity)
	}
	return pick(v.Word, map[report.VerdictWord]Color{
		report.VerdictOK: OK, report.VerdictAtRisk: Strained, report.VerdictStrained: Strained, report.VerdictExhausted: Exhausted,
		report.VerdictStale: Stale, report.VerdictIncomplete: Stale, report.VerdictNoData: Stale, report.VerdictShedding: Strained,
	})
}

// Severity returns the colour of a firing alert.
func Severity(s report.Severity) Color {
	return pick(s, map[report.Severity]Color{report.SeverityCritical: Exhausted, report.SeverityWarning: Strained})
}

// Open returns the colour of connections opened for a reason.
func Open(r frame.OpenReason) Color {
	if r == frame.OpenRefill {
		return Refilled
	}
	return Opened
}

// Close returns the colour of connections closed for a reason.
func Close(r frame.CloseReason) Color {
	return pick(r, map[frame.CloseReason]Color{
		frame.CloseLifetime: Retired, frame.CloseIdle: Idle, frame.CloseCancelled: Cancelled,
		frame.CloseBroken: Exhausted, frame.CloseFailedPing: FailedPing, frame.CloseDirty: Dirty,
		frame.CloseRejected: Declined, frame.ClosePoolClosed: Total,
	})
}

// Session returns the colour of a database's sessions in a state.
func Session(s report.SessionState) Color {
	return pick(s, map[report.SessionState]Color{
		report.SessionIdle: Idle, report.SessionIdleInTransaction: Dirty,
		report.SessionRunning: Active, report.SessionLocked: Queue,
	})
}

// Activity returns the colour of held connections that do one thing.
func Activity(a frame.Activity) Color {
	return pick(a, map[frame.Activity]Color{
		frame.DoingServer: Server, frame.DoingRunning: Session(report.SessionRunning), frame.DoingLock: Session(report.SessionLocked),
		frame.DoingCommit: Commit, frame.DoingNetwork: Network, frame.DoingIdleInTransaction: Session(report.SessionIdleInTransaction),
		frame.DoingIdle: HeldIdle, frame.DoingReadingRows: ReadingRows,
	})
}

// Answer returns the colour of one of the sale's answers.
func Answer(a frame.Answer) Color {
	return pick(a, map[frame.Answer]Color{
		frame.AnswerCompleted: OK, frame.AnswerQueuing: Waiters, frame.AnswerSoldOut: Idle,
		frame.AnswerNotStarted: Dial, frame.AnswerEnded: Retired, frame.AnswerFailed: Exhausted,
		frame.AnswerBusy: Gate, frame.AnswerInvalid: Dirty, frame.AnswerNotEligible: Declined,
		frame.AnswerUnknownProduct: FailedPing, frame.AnswerUnavailable: Cancelled,
	})
}

func pick[K comparable](key K, colors map[K]Color) Color {
	if color, ok := colors[key]; ok {
		return color
	}
	return Unknown
}
