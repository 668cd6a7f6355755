package report

import (
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Range is a stretch of the past: after From, and up to To.
type Range struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Length returns how long the range is.
func (r Range) Length() time.Duration { return r.To.Sub(r.From) }

// Holds reports whether t lies in the range.
func (r Range) Holds(t time.Time) bool { return t.After(r.From) && !t.After(r.To) }

// maxSteps is about as many points as a chart's width can tell apart.
const maxSteps = 480

// steps each divide a minute or an hour, or are whole hours, so that rollups fit them.
var steps = []time.Duration{
	frame.FrameLength, time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, time.Hour, 2 * time.Hour,
}

// Step returns the length of the frames that a chart of the range is drawn from.
func (r Range) Step() time.Duration {
	for _, step := range steps {
		if r.Length() <= maxSteps*step {
			return step
		}
	}
	return (r.Length()/maxSteps + time.Hour).Truncate(time.Hour)
}

// Subject is what a timeline is of: a database if one is named, else a
// service's pool, on one instance or on all, else the service's sale.
type Subject struct {
	frame.PoolKey
	Instance string
	Database string
}

// Timeline is one subject's past, oldest first, with its instances summed up.
type Timeline struct {
	// Facts says which fields of Pool's frames are known.
	Facts    frame.Facts
	Pool     []frame.PoolFrame
	Gate     []frame.GateFrame
	Sale     []frame.SaleFrame
	Sessions []DatabaseSample
	// Profiles are the pool's, and Names has the text of their IDs.
	Profiles []frame.Profile
	Names    frame.Names
	// Events has those that concern more than one connection.
	Events []frame.Event
	// Deploys are the pool's, oldest first.
	Deploys []Deploy
}

// MergeDatabaseSamples returns the sample with the most sessions at work, as covering all of them.
func MergeDatabaseSamples(axis frame.Axis, samples []DatabaseSample) DatabaseSample {
	var peak DatabaseSample
	weight := func(c SessionCounts) int64 { return 2*c.Sum() - c[SessionIdle] }
	for _, sample := range samples {
		peak.Period = peak.Joined(axis, sample.Period)
		peak.Took = max(peak.Took, sample.Took)
		if weight(sample.Counts) >= weight(peak.Counts) {
			peak.Counts = sample.Counts
		}
	}
	return peak
}

// Timeline returns what the snapshot holds of a subject within r, in frames of
// step or of its source's own length, whichever is longer.
func (s Snapshot) Timeline(of Subject, r Range, step time.Duration) Timeline {
	var t Timeline
	switch {
	case of.Database != "":
		if i := slices.IndexFunc(s.Databases, func(d Database) bool { return d.Name() == of.Database }); i >= 0 {
			t.Sessions = frame.Resample([][]DatabaseSample{frame.Between(s.Databases[i].Samples, r.From, r.To)}, step, MergeDatabaseSamples)
		}
	case of.Pool != "":
		if w, ok := s.Pool(of.PoolKey); ok {
			w = w.Only(of.Instance)
			t = w.Timeline(r, step)
			t.Profiles, t.Names = w.Profiles(r, step), w.Names()
			for _, in := range w.Departed {
				t.Names = t.Names.With(in.Names)
			}
		}
	default:
		if w, ok := s.Sale(of.Service); ok {
			t = w.Timeline(r, step)
		}
	}
	return t
}

// Only narrows the window to one instance. An empty name keeps all; an unknown one, none.
func (w PoolWindow) Only(instance string) PoolWindow {
	if instance != "" {
		other := func(in InstanceWindow) bool { return in.Instance != instance }
		w.Instances, w.Departed = slices.DeleteFunc(slices.Clone(w.Instances), other), slices.DeleteFunc(slices.Clone(w.Departed), other)
	}
	return w
}

// Timeline is Snapshot.Timeline for one pool, less its profiles.
func (w PoolWindow) Timeline(r Range, step time.Duration) Timeline {
	t := Timeline{Facts: w.Facts()}
	for _, d := range w.Deploys {
		if d.Overlaps(r) {
			t.Deploys = append(t.Deploys, d)
		}
	}
	step = max(step, w.Step())
	var pools [][]frame.PoolFrame
	var gates [][]frame.GateFrame
	for _, in := range w.Served() {
		pools = append(pools, in.Frames)
		t.addLandmarks(in.Events, r)
		for _, gate := range in.Gates {
			gates = append(gates, gate.Frames)
			t.addLandmarks(gate.Events, r)
		}
	}
	t.Pool = frame.AddUp(pools, r.From, r.To, w.Step(), step, frame.MergePoolFrames)
	t.Gate = frame.AddUp(gates, r.From, r.To, w.Step(), step, frame.MergeGateFrames)
	return t
}

// Profiles returns the pool's profiles within r, as Timeline does its frames. They are
// apart from those since they cost more, and few readers need them.
func (w PoolWindow) Profiles(r Range, step time.Duration) []frame.Profile {
	var profiles [][]frame.Profile
	for _, in := range w.Served() {
		profiles = append(profiles, in.Profiles)
	}
	// Means add up to the same at any resolution.
	step = max(step, w.Step())
	return frame.AddUp(profiles, r.From, r.To, step, step, frame.MergeProfiles)
}

// Names returns those of the instances' profiles. A departed version's would split one route in two.
func (w PoolWindow) Names() (names frame.Names) {
	for _, in := range w.Instances {
		names = names.With(in.Names)
	}
	return names
}

// Timeline is Snapshot.Timeline for one sale.
func (w SaleWindow) Timeline(r Range, step time.Duration) Timeline {
	var t Timeline
	var sales [][]frame.SaleFrame
	for _, in := range w.Served() {
		sales = append(sales, frame.Between(in.Frames, r.From, r.To))
		t.addLandmarks(in.Events, r)
	}
	t.Sale = frame.Resample(sales, step, frame.MergeSaleFrames)
	return t
}

func (t *Timeline) addLandmarks(events []frame.Event, r Range) {
	for _, event := range events {
		if event.IsLandmark() && r.Holds(event.At) {
			t.Events = append(t.Events, event)
		}
	}
	slices.SortStableFunc(t.Events, func(a, b frame.Event) int { return a.At.Compare(b.At) })
}
