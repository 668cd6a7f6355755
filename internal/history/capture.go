package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	// Past either bound, an incident's frames are left to the ordinary history.
	maxCapture      = 15 * time.Minute
	maxCaptureBytes = 96 << 20
	// fullMarginInstances is how many instances' two minutes fit in half of maxCaptureBytes.
	fullMarginInstances = 100
)

// capture is an incident that is still being written. It is stored with each part, so a restart carries on.
type capture struct {
	Incident report.Incident `json:"incident"`
	// Troubled is when the pool was last in trouble, and Harmed when a caller was last harmed.
	Troubled time.Time `json:"troubled"`
	Harmed   time.Time `json:"harmed"`
	// Running is the impact with the calm since Harmed, which counts only if the harm returns.
	Running report.Impact `json:"running"`
	// Worst ranks the moment whose report is kept; it is negative before the first.
	Worst int64 `json:"worst"`
	// Findings has the latest word on each cause, the root cause first.
	Findings []report.Finding `json:"findings"`
	Alerts   []report.Alert   `json:"alerts"`
	// Frames and Samples are how far the pool's and the database's have been taken.
	Frames  time.Time `json:"frames"`
	Samples time.Time `json:"samples"`
	// Profiles is the same for the pool's profiles, which are taken in whole seconds.
	Profiles time.Time `json:"profiles,omitzero"`
	// Counted is how far the impact has been counted, which may be ahead of Frames.
	Counted time.Time `json:"counted,omitzero"`
	Parts   int       `json:"parts"`
	Bytes   int       `json:"bytes"`

	// names are those that its parts have. After a restart they are written once more.
	names frame.Names
	// framesTaken is when it last had its turn, and concluded is set while its findings and alerts are not stored.
	framesTaken time.Time
	concluded   bool
}

func newCapture(w report.PoolWindow, since time.Time) *capture {
	from := since.Add(-min(margin, margin*fullMarginInstances/time.Duration(len(w.Instances))))
	return &capture{Incident: report.Incident{ID: newID(since), PoolKey: w.PoolKey, Since: since}, Worst: -1, Frames: from, Samples: from, Profiles: from}
}

func loadCaptures(db *transaction, now time.Time) (captures []*capture) {
	for _, text := range list[[]byte](db, "list captures") {
		c := new(fromJSON[capture](db, text))
		// After a short absence the feeds fill the gap; give the diagnosis time to see the trouble again.
		if now.Sub(c.Troubled) < margin {
			c.Troubled = now
		}
		captures = append(captures, c)
	}
	return captures
}

func (c *capture) complete(now time.Time) bool {
	until, over := c.Incident.Until.Get()
	return over && now.Sub(until) > margin
}

// advance keeps up with an incident that is under way, or ends it. It reports whether it began, ended or changed its cause.
func (c *capture) advance(db *transaction, pool poolReport, rep *report.Report, sinceWrite time.Duration, due bool) (changed bool) {
	if c.Incident.Until.IsKnown() {
		return false
	}
	if pool.window != nil {
		if _, troubled := pool.troubleSince(sinceWrite); troubled {
			c.Troubled = rep.Now
		}
	}
	if c.Worst >= 0 && rep.Now.Sub(c.Troubled) > quietTime {
		c.end()
		return true
	}
	if pool.window == nil {
		return false
	}
	c.count(*pool.window, slices.ContainsFunc(pool.findings, report.Finding.Active))
	return c.keepMoment(db, pool, rep, due)
}

func (c *capture) save(db *transaction, now time.Time) {
	if c.complete(now) {
		putIncident(db, c.Incident, nil)
	} else {
		putIncident(db, c.Incident, db.toJSON(c))
	}
	if c.concluded {
		putPart(db, c.Incident.ID, partConclusions, report.Report{Findings: c.Findings, Alerts: c.Alerts})
		c.concluded = false
	}
}

// end dates the incident's end from its last harm or, if it harmed nobody, its last finding.
func (c *capture) end() {
	until := c.Troubled
	if c.Harmed.After(c.Incident.Since) {
		until = c.Harmed
	}
	c.Incident.Until = frame.Known(until)
}

// keepMoment takes the conclusions, and stores the report if this is the worst moment so far. Out of turn,
// only the first moment and the first with a named cause are stored, and it reports whether this is one.
func (c *capture) keepMoment(db *transaction, pool poolReport, rep *report.Report, due bool) (first bool) {
	if c.Worst < 0 {
		putIncident(db, c.Incident, nil)
	}
	// A moment that shows a named cause tells more than any other.
	const explained = 1 << 40
	w := *pool.window
	rank := w.Summary(writeInterval).Harm.Harmed()
	if len(pool.findings) > 0 && pool.findings[0].Cause != report.CauseUnexplained && !pool.findings[0].Faded {
		rank += explained
	}
	first = c.Worst < 0 || c.Worst < explained && rank >= explained
	worse := rank > c.Worst && (due || first)
	c.conclude(pool, worse)
	if worse {
		c.Worst = rank
		putPart(db, c.Incident.ID, partMoment, report.Report{Snapshot: momentOf(w, rep)})
	}
	return first
}

// conclude keeps the findings of the worst moment first, then any others that came up.
func (c *capture) conclude(pool poolReport, worse bool) {
	lead, rest := c.Findings, pool.findings
	if worse {
		lead, rest = pool.findings, c.Findings
	}
	c.Findings = withNewCauses(slices.Clone(lead), rest)
	if len(c.Findings) > 0 {
		c.Incident.Cause, c.Incident.Summary = c.Findings[0].Cause, c.Findings[0].Summary
	}
	c.Alerts, c.concluded = pool.firing, true
}

// withNewCauses adds the findings whose cause is not yet there. An unexplained one is added only to none.
func withNewCauses(findings, more []report.Finding) []report.Finding {
	for _, finding := range more {
		known := slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Cause == finding.Cause })
		if !known && (finding.Cause != report.CauseUnexplained || len(findings) == 0) {
			findings = append(findings, finding)
		}
	}
	return findings
}

// reportedBy returns how far every instance has reported or, once all are silent, how far any did.
func reportedBy(w report.PoolWindow) time.Time { return cmp.Or(w.CompleteUntil(), w.LastEnd()) }

// takeFrames stores the frames that every instance has now reported as the next part.
func (c *capture) takeFrames(db *transaction, w report.PoolWindow, rep *report.Report) {
	fresh := report.Range{From: c.Frames, To: reportedBy(w)}
	if fresh.Length() <= 0 {
		return
	}
	c.Frames = fresh.To
	tooLong := c.Parts > 0 && fresh.From.Sub(c.Incident.Since) > maxCapture
	if tooLong || c.Bytes > maxCaptureBytes {
		return
	}
	w = withDeparted(w, fresh.From)
	part := framesOf(w, rep, fresh)
	c.takeProfiles(&part.Pools[0], w)
	if w.Database != nil {
		samples := frame.Between(w.Database.Samples, c.Samples, rep.Now)
		if len(samples) > 0 {
			part.Databases = []report.Database{{Samples: withoutSessions(samples)}}
			c.Samples = samples[len(samples)-1].End
		}
	}
	c.Parts++
	c.Bytes += putPart(db, c.Incident.ID, c.Parts, report.Report{Snapshot: part})
}

// takeProfiles adds the next profiles to a part, with the names that no earlier part has.
func (c *capture) takeProfiles(part *report.PoolWindow, w report.PoolWindow) {
	used := addProfiles(part, w, report.Range{From: c.Profiles, To: stepStart(c.Frames, time.Second)})
	for _, in := range part.Instances {
		if n := len(in.Profiles); n > 0 {
			c.Profiles = frame.Later(c.Profiles, in.Profiles[n-1].End)
		}
	}
	fresh := frame.Names{Paths: without(used.Paths, c.names.Paths), Statements: without(used.Statements, c.names.Statements)}
	c.names = c.names.With(fresh)
	*part = withNames(*part, fresh)
}

func without[Name any](names, known map[frame.ID]Name) map[frame.ID]Name {
	names = maps.Clone(names)
	maps.DeleteFunc(names, func(id frame.ID, _ Name) bool {
		_, have := known[id]
		return have
	})
	return names
}

// count adds the frames that every instance has now reported to the impact.
// A gate's refusals are harm only while there is a finding: a healthy gate refuses callers too.
func (c *capture) count(w report.PoolWindow, hasFinding bool) {
	fresh := report.Range{From: frame.Later(cmp.Or(c.Counted, c.Frames), c.Incident.Since), To: reportedBy(w)}
	if fresh.Length() <= 0 {
		return
	}
	c.Counted = fresh.To
	timeline := w.Timeline(fresh, frame.FrameLength)
	for _, f := range timeline.Pool {
		rejected := c.Running.Rejected
		step := report.Timeline{Facts: timeline.Facts, Pool: []frame.PoolFrame{f}, Gate: frame.Between(timeline.Gate, f.Start(), f.End)}
		c.Running.Add(step)
		hurts := f.Harm.Hurts() || hasFinding && c.Running.Rejected > rejected
		if hurts {
			c.Harmed = f.End
		}
		if hurts || c.Harmed.IsZero() {
			c.Incident.Impact = c.Running.WithQueue(step)
		}
	}
}
