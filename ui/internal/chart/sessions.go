package chart

import (
	"github.com/poolwatch/poolwatch/internal/model"
	"github.com/poolwatch/poolwatch/internal/palette"
)

// Sessions shows a database's sessions by state, under its budget.
func Sessions(t model.Timeline, budget model.Maybe[int], axis Axis) Chart {
	p := newPlot("sessions", "Sessions", axis)
	var traces []trace[model.DatabaseSample]
	for _, state := range []model.SessionState{
		model.SessionRunning, model.SessionLocked, model.SessionIdleInTransaction, model.SessionIdle, model.SessionHidden,
	} {
		traces = append(traces, trace[model.DatabaseSample]{
			name: state.String(), color: palette.Session(state), shape: Area, unit: Count, stack: "sessions",
			optional: state == model.SessionHidden,
			value:    func(s *model.DatabaseSample) float64 { return float64(s.Counts[state]) },
		})
	}
	draw(p, t.Sessions, append(traces, trace[model.DatabaseSample]{name: "budget", color: palette.Limit, shape: Dashed, unit: Count,
		value: func(*model.DatabaseSample) float64 { return unlessZero(int32(budget.Or(0))) }})...)
	return p.finish(noData)
}
