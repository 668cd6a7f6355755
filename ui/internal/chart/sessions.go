package chart

import (
	"slices"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/palette"
)

type sessionsTrace = trace[report.DatabaseSample]

// Sessions shows all a server's sessions by state, under the pools' budget, and the server's limit where that is higher.
func Sessions(t report.Timeline, d report.Database, axis Axis) Chart {
	p := newPlot("sessions", "Sessions", t.Facts, axis)
	var traces []sessionsTrace
	for _, state := range []report.SessionState{
		report.SessionRunning, report.SessionLocked, report.SessionIdleInTransaction, report.SessionIdle, report.SessionHidden,
	} {
		traces = append(traces, sessionsTrace{
			name: state.String(), color: palette.Session(state), shape: Area, unit: Count, stack: "sessions",
			optional: state == report.SessionHidden,
			value:    func(s *report.DatabaseSample) float64 { return float64(s.Counts[state]) },
		})
	}
	if budget, known := d.Budget(); known && comesNear(t.Sessions, budget) {
		traces = append(traces, limitTrace("budget", palette.Limit, budget))
		if server := d.Budgets[0]; server != budget {
			traces = append(traces, limitTrace("server limit", palette.Total, server))
		}
	}
	draw(p, t.Sessions, traces...)
	return p.finish(noData)
}

// comesNear is false for a limit so far above the sessions that its line would flatten them.
func comesNear(samples []report.DatabaseSample, limit *report.Budget) bool {
	const far = 4
	return slices.ContainsFunc(samples, func(s report.DatabaseSample) bool { return far*s.Counts.Sum() >= int64(limit.Allowed) })
}

func limitTrace(name string, color palette.Color, limit *report.Budget) sessionsTrace {
	return sessionsTrace{name: name, color: color, shape: Dashed, unit: Count,
		value: func(*report.DatabaseSample) float64 { return float64(limit.Allowed) }}
}
