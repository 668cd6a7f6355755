package rehearse

import (
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Outcome is what happened in a run, and what the dashboard made of it.
type Outcome struct {
	Pool   frame.PoolKey
	Tuning Tuning
	// Findings are the findings in the order in which they first appeared.
	Findings []ShownFinding
	// Served, Failed and Rejected count how the trouble's callers ended.
	Served, Failed, Rejected int64
	// Report is the dashboard's last.
	Report *report.Report

	began, troubleBegan time.Time
}

// ShownFinding is a finding, and when the dashboard first showed it.
type ShownFinding struct {
	report.Finding
	At time.Time
}

func (o *Outcome) note(rep *report.Report) {
	o.Report = rep
	for _, f := range rep.Findings {
		if f.PoolKey == o.Pool && !o.Found(f.Cause) {
			o.Findings = append(o.Findings, ShownFinding{f, rep.Now})
		}
	}
}

// Found reports whether the dashboard named a cause at any time.
func (o Outcome) Found(cause report.Cause) bool {
	return slices.ContainsFunc(o.Findings, func(s ShownFinding) bool { return s.Cause == cause })
}

// Window is the pool's recent past at the end of the run.
func (o Outcome) Window() report.PoolWindow {
	if o.Report == nil {
		return report.PoolWindow{}
	}
	window, _ := o.Report.Pool(o.Pool)
	return window
}

// since returns the pool's frames, and its gate's, from a moment on.
func (o Outcome) since(from time.Time) report.Timeline {
	w := o.Window()
	return w.Timeline(report.Range{From: from, To: w.Now}, frame.FrameLength)
}

// trouble sums them up since the trouble began.
func (o Outcome) trouble() (frame.PoolFrame, frame.GateFrame) {
	t := o.since(o.troubleBegan)
	return frame.MergePoolFrames(frame.OverTime, t.Pool), frame.MergeGateFrames(frame.OverTime, t.Gate)
}

// Harmed returns when callers first suffered: a long wait, a refusal or a lost connection.
func (o Outcome) Harmed() (at time.Time, harmed bool) {
	t := o.since(o.troubleBegan)
	for _, f := range t.Pool {
		redialled := f.Opened[frame.OpenDemand] > 0 && f.Closed.Sum() > 0
		if f.Harm.Hurts() || redialled {
			at = frame.Earlier(at, f.Start())
		}
	}
	for _, f := range t.Gate {
		if f.Rejected() > 0 {
			at = frame.Earlier(at, f.Start())
		}
	}
	return at, !at.IsZero()
}
