package ui

import (
	"context"
	"io/fs"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/ui/internal/view"
)

// Options is what the dashboard shows and offers. It needs Reports or Replay;
// whatever is nil is left off the pages and has no route.
type Options struct {
	Reports    Reports
	Controls   Controls
	Forecaster Forecaster
	Drills     Drills
	History    History
	// ReadOnly refuses every request that would change something.
	ReadOnly bool
	// Replay, if set, is the one recording that the dashboard shows, in place of Reports.
	Replay *report.Recording
	// ReplayFile is Replay as an incident file.
	ReplayFile []byte
	// Grafana holds NAME.json files at its root, served at /grafana/NAME.json.
	Grafana fs.FS
	// Prefix is the path under which browsers reach the handler, such as "/poolwatch".
	// Links get it; requests must arrive without it, as from http.StripPrefix.
	Prefix string
}

// Reports is where the dashboard gets everything that it shows.
type Reports interface {
	// Latest returns the newest report, or nil before the first, and a channel
	// that is closed once there is a newer one.
	Latest() (*report.Report, <-chan struct{})
}

// Controls carries an operator's controls to the services. Those in force, and
// how far they have reached, come back in the reports. Errors are shown to the operator.
type Controls interface {
	// Apply puts a control in force, in place of any of its kind on the same pool
	// and gate. Every field is set, the ID to a new random one.
	Apply(frame.Control) error
	// Undo ends one of a service's controls early.
	Undo(service, id string) error
	// Reach says which of a pool's instances a new control would reach.
	Reach(report.PoolWindow) []report.ControlReach
}

// Forecaster answers the Advice page's what-if. Errors are shown to the operator.
type Forecaster interface {
	Forecast(context.Context, report.WhatIf) (report.Forecast, error)
}

// Drills runs the demo's workloads. No method waits for a run.
type Drills interface {
	List() []report.Drill
	// Start ends the current run and the automatic loop, and begins the named drill.
	Start(name string) error
	// Current returns the run under way or the last one, unless there has been none.
	Current() (report.DrillRun, bool)
	// Resume lets the demo pick its own runs again.
	Resume()
}

// History is the past beyond what a report holds. Errors are shown to the
// operator; one for an id that names nothing wraps fs.ErrNotExist.
type History interface {
	view.History
	recordings
	// Keep makes a recording of a range of one of the report's pools, and returns its id.
	Keep(ctx context.Context, name string, rep *report.Report, pool frame.PoolKey, r report.Range) (string, error)
	// Choose makes an incident or a recording the evidence for its pool's advice, or no longer.
	Choose(ctx context.Context, id string, chosen bool) error
	// Delete removes a recording.
	Delete(ctx context.Context, id string) error
}
