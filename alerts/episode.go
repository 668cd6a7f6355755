package alerts

import (
	"math"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// never is the mustLast of harm that time alone will not make fire.
	never = time.Duration(math.MaxInt64)
	// diagnosisLag is how long after the harm a finding may begin and still be about it.
	diagnosisLag = 5 * time.Second
	// lull is how long harm must have stayed away for its alert to be only lingering.
	lull = 2 * time.Second
	// namedInstances keeps an annotation short enough for a pager.
	namedInstances = 20
)

// identity is what Alertmanager knows an alert by.
type identity struct {
	name   string
	labels report.AlertLabels
}

// episode is one alert's life, from pending to resolved.
type episode struct {
	alert report.Alert
	// trouble is the latest seen, and linger how long the alert outlasts it.
	trouble trouble
	linger  time.Duration
	// judged is the last evaluation that found harm; heard is false while its source is silent.
	judged time.Time
	heard  bool
	// because is the summary of the finding behind it, which it may outlast.
	because string
	// linked says which finding its link leads to.
	linked report.Finding
	source source
	// judgedBy is the earliest end of a restored alert.
	judgedBy time.Time
}

func (e *episode) see(h trouble, now time.Time) {
	e.judged, e.alert.Restored = now, false
	if e.alert.State == report.AlertFiring {
		// The past is judged again and again, and its start falls out of view.
		if h.mustLast != never && h.until.After(e.trouble.until) {
			e.trouble = h
		}
		return
	}
	e.trouble = h
	if h.mustLast == never || e.alert.Since.IsZero() {
		e.alert.Since = h.since
	}
	if h.mustLast == 0 || now.Sub(e.alert.Since) >= h.mustLast {
		e.alert.State = report.AlertFiring
	}
}

// over reports whether the episode has ended. A source that has gone silent may
// have done so because of the harm, so it ends nothing that fires.
func (e *episode) over(now time.Time) bool {
	if e.alert.State == report.AlertPending {
		return !e.judged.Equal(now)
	}
	if e.alert.Restored && now.Before(e.judgedBy) {
		return false
	}
	return e.heard && now.Sub(e.trouble.until) > e.linger
}

// explain writes the harm, and the finding behind it, into the annotations.
func (e *episode) explain(findings []report.Finding, remedy string, l links) {
	notes := &e.alert.Annotations
	notes.Description, notes.Instances = e.trouble.description, words.List(e.trouble.instances, namedInstances)
	if f, ok := e.cause(findings); ok {
		notes.Cause, e.because = f.Cause, f.Summary
		if !f.Since.Equal(e.linked.Since) || f.Cause != e.linked.Cause {
			notes.DashboardURL, e.linked = l.finding(f), report.Finding{Cause: f.Cause, Since: f.Since}
		}
		notes.Advice = "Do: " + sentence(f.Do)
		if f.Avoid != "" {
			notes.Advice += " Avoid: " + sentence(f.Avoid)
		}
		if remedy != "" {
			notes.Advice += " Settings: " + sentence(remedy)
		}
	}
	if e.because != "" {
		notes.Description += " Cause: " + sentence(e.because)
	}
	if !e.heard {
		notes.Description += " Its source has gone silent since, so it may still be going on."
	}
}

// cause picks the first finding from the time of the harm, and an unexplained one only for want of another.
func (e *episode) cause(findings []report.Finding) (cause report.Finding, found bool) {
	for _, f := range findings {
		until, ended := f.Until.Get()
		if ended && until.Before(e.alert.Since) || f.Since.Sub(e.trouble.until) > diagnosisLag {
			continue
		}
		if !found || cause.Cause == report.CauseUnexplained && f.Cause != report.CauseUnexplained {
			cause, found = f, true
		}
	}
	return cause, found
}

func sentence(text string) string { return strings.TrimSuffix(text, ".") + "." }
