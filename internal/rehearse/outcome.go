package rehearse

import (
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

// Outcome is what happened in a run, and what the dashboard made of it.
type Outcome struct {
	Pool   model.PoolKey
	Tuning Tuning
	// Sightings are the findings in the order in which they first appeared.
	Sightings []Sighting
	// Served, Failed and Rejected count how the trouble's callers ended.
	Served, Failed, Rejected int64
	// Report is the dashboard's last.
	Report *model.Report

	began, struck time.Time
}

// Sighting is a finding, and when the dashboard first showed it.
type Sighting struct {
	model.Finding
	At time.Time
}

func (o *Outcome) note(report *model.Report, count *tally) {
	o.Report = report
	o.Served, o.Failed, o.Rejected = count.served.Load(), count.failed.Load(), count.rejected.Load()
	for _, f := range report.Findings {
		if f.PoolKey == o.Pool && !o.Found(f.Cause) {
			o.Sightings = append(o.Sightings, Sighting{f, report.Now})
		}
	}
}

// Found reports whether the dashboard named a cause at any time.
func (o Outcome) Found(cause model.Cause) bool {
	return slices.ContainsFunc(o.Sightings, func(s Sighting) bool { return s.Cause == cause })
}

// Window is the pool's recent past at the end of the run.
func (o Outcome) Window() model.PoolWindow {
	if o.Report == nil {
		return model.PoolWindow{}
	}
	window, _ := o.Report.Pool(o.Pool)
	return window
}

// AdviceOn returns a report's advice on one pool.
func AdviceOn(report *model.Report, pool model.PoolKey) model.Advice {
	if report != nil {
		if i := slices.IndexFunc(report.Advice, func(a model.Advice) bool { return a.PoolKey == pool }); i >= 0 {
			return report.Advice[i]
		}
	}
	return model.Advice{PoolKey: pool}
}

// trouble sums up the pool's frames, and its gate's, since the trouble began.
func (o Outcome) trouble() (model.PoolFrame, model.GateFrame) {
	w := o.Window()
	return model.MergePoolFrames(model.OverTime, model.Between(w.Series(model.FrameLength), o.struck, w.Now)),
		model.MergeGateFrames(model.OverTime, model.Between(w.GateSeries(model.FrameLength), o.struck, w.Now))
}

// Harmed returns when callers first suffered: a long wait, a refusal or a lost connection.
func (o Outcome) Harmed() (at time.Time, harmed bool) {
	w := o.Window()
	var starts []time.Time
	for _, f := range model.Between(w.Series(model.FrameLength), o.struck, w.Now) {
		if f.Harm(w.WaitBudget).Hurts() || f.Opened[model.OpenDemand] > 0 && f.Closed.Sum() > 0 {
			starts = append(starts, f.Start())
		}
	}
	for _, f := range model.Between(w.GateSeries(model.FrameLength), o.struck, w.Now) {
		if f.Rejected() > 0 {
			starts = append(starts, f.Start())
		}
	}
	if len(starts) == 0 {
		return time.Time{}, false
	}
	return slices.MinFunc(starts, time.Time.Compare), true
}
