package history

import (
	"cmp"
	"crypto/rand"
	"database/sql"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

const (
	// margin is how much is kept before and after an incident.
	margin = 2 * time.Minute
	// quietTime is how long harm must stay away for an incident to be over.
	quietTime = 10 * time.Second
	// harmSpan is how far before the last write harm is looked for, since frames come late.
	harmSpan = writeInterval
	// The frames that lead up to an incident are costly to store. In a fleet-wide outage, each
	// write takes those of leadInsAtOnce incidents, or of as many as gets all done in leadInWrites.
	leadInsAtOnce, leadInWrites = 10, 10
)

// Incidents returns the incidents and recordings, latest first. The caller must not change the list.
func (s *Store) Incidents() []model.Incident { return *s.incidents.Load() }

func listIncidents(db session) ([]model.Incident, error) {
	incidents := []model.Incident{}
	err := db.query("list incidents", nil, func(rows *sql.Rows) error {
		var header []byte
		var incident model.Incident
		if err := rows.Scan(&header, &incident.Evidence); err != nil {
			return err
		}
		err := unmarshal(header, &incident)
		incidents = append(incidents, incident)
		return err
	})
	return incidents, err
}

// newID sorts by time, and is safe in a path or a file's name.
func newID(at time.Time) string {
	return at.UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
}

// poolReport is the part of a report that concerns one pool.
type poolReport struct {
	// window is nil for a pool that no source has now.
	window *model.PoolWindow
	// findings has the active ones, and those that ended since the last write.
	findings []model.Finding
	advice   []model.Advice
	firing   []model.Alert
}

func byPool(report *model.Report, lastWrite time.Time) map[model.PoolKey]poolReport {
	pools := make(map[model.PoolKey]poolReport, len(report.Pools))
	change := func(key model.PoolKey, do func(*poolReport)) {
		p := pools[key]
		do(&p)
		pools[key] = p
	}
	for i := range report.Pools {
		pools[report.Pools[i].PoolKey] = poolReport{window: &report.Pools[i]}
	}
	for _, finding := range report.Findings {
		if finding.Active() || finding.Until.Or(lastWrite).After(lastWrite) {
			change(finding.PoolKey, func(p *poolReport) { p.findings = append(p.findings, finding) })
		}
	}
	for _, advice := range report.Advice {
		change(advice.PoolKey, func(p *poolReport) { p.advice = append(p.advice, advice) })
	}
	for _, alert := range report.Alerts {
		if alert.State == model.AlertFiring {
			alert.Deliveries = nil
			change(model.PoolKey{Service: alert.Labels.Service, Pool: alert.Labels.Pool}, func(p *poolReport) { p.firing = append(p.firing, alert) })
		}
	}
	return pools
}

// recordIncidents opens an incident on each pool that has come into trouble, and
// carries on those under way. It reports whether there were any.
func (r *recorder) recordIncidents(db session, report *model.Report, known []model.Incident) (bool, error) {
	// However long the last write took, no trouble since then is missed.
	lastWrite := cmp.Or(r.judged, report.Now.Add(-writeInterval))
	sinceWrite := report.Now.Sub(lastWrite)
	r.judged = report.Now
	pools := byPool(report, lastWrite)
	underWay := make(map[model.PoolKey]bool, len(r.captures))
	for _, c := range r.captures {
		underWay[c.Incident.PoolKey] = underWay[c.Incident.PoolKey] || !c.Incident.Until.IsKnown()
	}
	ends := sync.OnceValue(func() map[model.PoolKey]time.Time { return lastEnds(known) })
	for _, w := range report.Pools {
		if underWay[w.PoolKey] {
			continue
		}
		since, troubled := pools[w.PoolKey].troubleSince(sinceWrite)
		if !troubled {
			continue
		}
		// A pool's incidents do not overlap. And Prometheus still serves the last
		// scrapes of a dead pool, whose incident the backfill has recorded.
		since = model.Later(since, ends()[w.PoolKey])
		if reportedAfter(w, since) {
			r.captures = append(r.captures, newCapture(w, since))
		}
	}

	changed, leadIns := len(r.captures) > 0, max(leadInsAtOnce, len(r.captures)/leadInWrites)
	for _, c := range r.captures {
		pool := pools[c.Incident.PoolKey]
		if err := c.advance(db, pool, report, sinceWrite); err != nil {
			return false, err
		}
		if pool.window != nil && (c.Parts > 0 || leadIns > 0) {
			if c.Parts == 0 {
				leadIns--
			}
			if err := c.takeFrames(db, *pool.window, report); err != nil {
				return false, err
			}
		}
		if err := c.save(db, report.Now); err != nil {
			return false, err
		}
	}
	r.captures = slices.DeleteFunc(r.captures, func(c *capture) bool { return c.complete(report.Now) })
	return changed, nil
}

// troubleSince reports whether the pool has had a finding or been exhausted since the last write, and from when.
func (p poolReport) troubleSince(sinceWrite time.Duration) (since time.Time, troubled bool) {
	note := func(t time.Time) {
		if !troubled || t.Before(since) {
			since, troubled = t, true
		}
	}
	for _, finding := range p.findings {
		note(finding.Since)
	}
	for _, in := range p.window.Fresh() {
		for _, f := range in.Recent(sinceWrite + harmSpan) {
			if f.IsFull() && f.Harm(p.window.WaitBudget).Hurts() {
				note(f.Start())
			}
		}
	}
	return since, troubled
}

func reportedAfter(w model.PoolWindow, t time.Time) bool {
	return slices.ContainsFunc(w.Instances, func(in model.InstanceWindow) bool {
		frame, _ := in.Latest()
		return frame.End.After(t)
	})
}

// lastEnds returns when each pool's last incident ended.
func lastEnds(known []model.Incident) map[model.PoolKey]time.Time {
	ends := map[model.PoolKey]time.Time{}
	for _, incident := range known {
		if until, ended := incident.Until.Get(); ended && incident.Name == "" {
			ends[incident.PoolKey] = model.Later(ends[incident.PoolKey], until)
		}
	}
	return ends
}
