package view

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Source is where timelines come from: a recording, or the report and the history before it.
type Source struct {
	Snapshot report.Snapshot
	history  History
	// recorded is the recording's range, if it is one.
	recorded report.Range
	// settled makes the snapshot's part as history will have it, so that its figures never change.
	settled bool
}

// Source returns the recording or, if that is nil, the report with the site's history.
func (s *Site) Source(rep *report.Report, recording *report.Recording) Source {
	if recording != nil {
		return Source{Snapshot: recording.Report.Snapshot, recorded: recording.Range}
	}
	return Source{Snapshot: rep.Snapshot, history: s.History}
}

// Timeline takes what it can from the snapshot, which is finer and newer, and the rest from history.
// If history cannot be read, it still returns the snapshot's part.
func (s Source) Timeline(ctx context.Context, of report.Subject, r report.Range) (t report.Timeline, err error) {
	w, _ := s.Snapshot.Pool(of.PoolKey)
	// To history, a lone instance is the whole service.
	if len(w.Served()) == 1 && w.Instances[0].Instance == of.Instance {
		of.Instance = ""
	}
	slack := time.Second
	switch {
	case s.history != nil && r.Step() >= time.Minute:
	case s.settled:
		t, slack = s.asHistoryWill(of, r, w), time.Millisecond
	default:
		t = s.Snapshot.Timeline(of, s.complete(of, r, w), r.Step())
	}
	first := cmp.Or(startOf(t.Pool), startOf(t.Sale), startOf(t.Sessions), r.To)
	empty := first.Equal(r.To)
	if s.history == nil || !empty && first.Sub(r.From) < slack {
		return t, nil
	}
	older, err := s.history.Timeline(ctx, of, r)
	if err != nil {
		return t, err
	}
	if len(t.Pool) == 0 {
		t.Facts = older.Facts
	}
	t.Pool, t.Gate = spliced(older.Pool, t.Pool), spliced(older.Gate, t.Gate)
	t.Sale, t.Sessions = spliced(older.Sale, t.Sale), spliced(older.Sessions, t.Sessions)
	t.Profiles, t.Names = spliced(older.Profiles, t.Profiles), t.Names.With(older.Names)
	t.Deploys = report.JoinDeploys(older.Deploys, t.Deploys)
	t.Events = append(slices.DeleteFunc(older.Events, func(e frame.Event) bool { return e.At.After(first) }), t.Events...)
	return t, nil
}

// complete ends r where every instance has reported. In a recording, one whose frames end early has left.
func (s Source) complete(of report.Subject, r report.Range, w report.PoolWindow) report.Range {
	if !s.recorded.To.IsZero() {
		return r
	}
	r.To = frame.Earlier(r.To, w.Only(of.Instance).LastCompleteStep())
	if sale, reports := s.Snapshot.Sale(of.Service); reports && of.Pool == "" {
		r.To = frame.Earlier(r.To, sale.CompleteUntil())
	}
	return r
}

// asHistoryWill adds the instances up by the second, and then merges every second that touches r into r's steps.
func (s Source) asHistoryWill(of report.Subject, r report.Range, w report.PoolWindow) report.Timeline {
	beyond := r.To.Add(max(time.Second, w.Step()))
	t := s.Snapshot.Timeline(of, s.complete(of, report.Range{From: r.From, To: beyond}, w), time.Second)
	t.Pool, t.Gate = inSteps(t.Pool, r, frame.MergePoolFrames), inSteps(t.Gate, r, frame.MergeGateFrames)
	t.Sale, t.Sessions = inSteps(t.Sale, r, frame.MergeSaleFrames), inSteps(t.Sessions, r, report.MergeDatabaseSamples)
	t.Profiles = inSteps(t.Profiles, r, frame.MergeProfiles)
	t.Events = where(t.Events, func(e frame.Event) bool { return r.Holds(e.At) })
	t.Deploys = where(t.Deploys, func(d report.Deploy) bool { return d.Overlaps(r) })
	return t
}

func inSteps[F frame.Framed](seconds []F, r report.Range, merge func(frame.Axis, []F) F) []F {
	seconds = where(seconds, func(f F) bool { return f.When().Start().Before(r.To) })
	return frame.Resample([][]F{seconds}, max(time.Second, r.Step()), merge)
}

func startOf[F frame.Framed](frames []F) time.Time {
	if len(frames) == 0 {
		return time.Time{}
	}
	return frames[0].When().Start()
}

// spliced joins two series that may overlap. Of the step in which newer begins,
// older has the whole, so older's frame stands.
func spliced[F frame.Framed](older, newer []F) []F {
	if len(newer) > 0 {
		older = slices.DeleteFunc(older, func(f F) bool { return !f.When().Start().Before(startOf(newer)) })
	}
	if len(older) == 0 {
		return newer
	}
	end := older[len(older)-1].When().End
	return append(older, slices.DeleteFunc(newer, func(f F) bool { return !f.When().End.After(end) })...)
}
