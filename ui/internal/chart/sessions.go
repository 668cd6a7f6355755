package chart

import (
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/palette"
)

// Sessions shows a database's sessions by state, under its budget.
func Sessions(t report.Timeline, budget frame.Maybe[int], axis Axis) Chart {
	p := newPlot("sessions", "Sessions", axis)
	var traces []trace[report.DatabaseSample]
	for _, state := range []report.SessionState{
		report.SessionRunning, report.SessionLocked, report.SessionIdleInTransaction, report.SessionIdle, report.SessionHidden,
	} {
		traces = append(traces, trace[report.DatabaseSample]{
			name: state.String(), color: palette.Session(state), shape: Area, unit: Count, stack: "sessions",
			optional: state == report.SessionHidden,
			value:    func(s *report.DatabaseSample) float64 { return float64(s.Counts[state]) },
		})
	}
	draw(p, t.Sessions, append(traces, trace[report.DatabaseSample]{name: "budget", color: palette.Limit, shape: Dashed, unit: Count,
		value: func(*report.DatabaseSample) float64 { return unlessZero(int32(budget.Or(0))) }})...)
	return p.finish(noData)
}
