// Package compare says what changed between two incidents or recordings: how their
// callers fared, what their pools were set to, and where the connections went.
package compare

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// Comparison is also the output of `poolwatch compare --json`: durations are seconds, and unknown is null.
type Comparison struct {
	Before   Side      `json:"before"`
	After    Side      `json:"after"`
	Figures  []Figure  `json:"figures"`
	Settings []Setting `json:"settings"`
	// Profile has the mean connections by route, activity and statement, and Routes adds them up by route.
	// Both have the greatest change first.
	Profile []Holding `json:"profile"`
	Routes  []Holding `json:"routes"`
	// Notes say what a reader must know before trusting the figures.
	Notes []string `json:"notes"`
}

// Side is the part of one recording that is compared.
type Side struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	frame.PoolKey
	Driver frame.Driver              `json:"driver"`
	Cause  frame.Maybe[report.Cause] `json:"cause"`
	// Range is the whole of a recording, and an incident without the calm around it.
	report.Range
	// Seconds is how much of the range has data. Rates are over that, so that a gap does not lower them.
	Seconds   float64 `json:"seconds"`
	Instances int     `json:"instances"`
	// Timeline has the range at its finest step, for charts.
	Timeline report.Timeline `json:"-"`

	window report.PoolWindow
	pool   frame.PoolFrame
	gate   frame.GateFrame
	shed   report.Shedding
	sale   frame.SaleFrame
}

// Change is one figure on both sides.
type Change struct {
	Before frame.Maybe[float64] `json:"before"`
	After  frame.Maybe[float64] `json:"after"`
	// Difference is After less Before, if both are known.
	Difference frame.Maybe[float64] `json:"change"`
}

func changeOf(before, after frame.Maybe[float64]) Change {
	return Change{before, after, frame.KnownIf(before.IsKnown() && after.IsKnown(), after.Or(0)-before.Or(0))}
}

// Recordings compares two recordings of one pool each, as history reads them.
func Recordings(before, after report.Recording) Comparison {
	c := Comparison{Before: sideOf(before), After: sideOf(after)}
	c.Figures = compareFigures(&c.Before, &c.After)
	c.Settings = compareSettings(c.Before.window, c.After.window)
	c.Profile, c.Routes = compareProfiles(&c.Before, &c.After)
	c.Notes = notes(&c.Before, &c.After)
	return c
}

func sideOf(r report.Recording) Side {
	w, incident := r.Report.Pools[0], r.Incident
	s := Side{
		ID: incident.ID, Name: incident.Name, PoolKey: w.PoolKey, Driver: w.Driver(), Cause: frame.KnownIf(incident.Cause != "", incident.Cause),
		Range: comparedRange(r), Instances: len(w.Instances), window: w,
	}
	s.Timeline = r.Report.Timeline(report.Subject{PoolKey: w.PoolKey}, s.Range, w.Step())
	s.Timeline.Sale = r.Report.Timeline(report.Subject{PoolKey: frame.PoolKey{Service: w.Service}}, s.Range, w.Step()).Sale
	s.pool = frame.MergePoolFrames(frame.OverTime, s.Timeline.Pool)
	s.gate = frame.MergeGateFrames(frame.OverTime, s.Timeline.Gate)
	s.sale = frame.MergeSaleFrames(frame.OverTime, s.Timeline.Sale)
	s.shed = report.SheddingOf(s.gate)
	s.Seconds = s.pool.Span.Seconds()
	return s
}

// comparedRange leaves out the minutes that an incident's file has before and after it, which would water its rates down.
func comparedRange(r report.Recording) report.Range {
	own := report.Range{From: frame.Later(r.Range.From, r.Incident.Since), To: frame.Earlier(r.Range.To, r.Incident.Until.Or(time.Time{}))}
	for _, in := range r.Report.Pools[0].Instances {
		if len(frame.Between(in.Frames, own.From, own.To)) > 0 {
			return own
		}
	}
	return r.Range
}

// Title names the side for people.
func (s Side) Title() string {
	switch cause, known := s.Cause.Get(); {
	case s.Name != "":
		return s.Name
	case known:
		return "incident (" + words.Spaced(cause) + ")"
	default:
		return "incident"
	}
}

// loadTolerance is how far two loads may differ before the reader is told.
const loadTolerance = 1.2

func notes(before, after *Side) []string {
	all := []string{}
	if before.PoolKey != after.PoolKey {
		all = append(all, fmt.Sprintf("These are different pools: %s before, and %s after.", before.PoolKey, after.PoolKey))
	}
	if before.Instances != after.Instances {
		all = append(all, fmt.Sprintf("There were %s before and %d after. Figures are for all instances together, and settings are for each.",
			words.Count(before.Instances, "instance"), after.Instances))
	}
	if load := changeOf(before.callers(), after.callers()); load.Difference.IsKnown() {
		was, is := load.Before.Or(0), load.After.Or(0)
		if max(was, is) > loadTolerance*min(was, is) {
			all = append(all, fmt.Sprintf("The load differs: %s callers a second before, and %s after.", words.Number(was), words.Number(is)))
		}
	}
	if was, is := before.window.WaitBudget, after.window.WaitBudget; was != is {
		all = append(all, fmt.Sprintf("A wait counted as harm after %s before, and after %s afterwards.", words.Duration(was), words.Duration(is)))
	}
	return append(append(all, before.notes("first")...), after.notes("second")...)
}

func (s *Side) notes(which string) (all []string) {
	if s.Seconds == 0 {
		return []string{"The " + which + " has no data."}
	}
	if len(s.Timeline.Profiles) == 0 {
		all = append(all, "The "+which+" has no profile.")
	}
	if !settingsAgree(s.window) {
		all = append(all, "The instances of the "+which+" differ in their settings. The commonest are shown.")
	}
	return all
}
