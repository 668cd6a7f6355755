package history

import (
	"crypto/rand"
	"database/sql"
	"slices"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

const (
	// margin is how much is kept before and after an incident.
	margin = 2 * time.Minute
	// quietTime is how long harm must stay away for an incident to be over.
	quietTime = 10 * time.Second
	// harmSpan covers the time since the last write, with some to spare.
	harmSpan = 2 * writeInterval
	// opensAtOnce spreads the first writes of a fleet-wide outage over several seconds.
	opensAtOnce = 10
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

// recordIncidents opens an incident on each pool that has come into trouble, and
// carries on those under way. It reports whether there were any.
func (r *recorder) recordIncidents(db session, report *model.Report, known []model.Incident) (bool, error) {
	opens := 0
	for _, w := range report.Pools {
		underWay := func(c *capture) bool { return c.Incident.PoolKey == w.PoolKey && !c.Incident.Until.IsKnown() }
		since, ok := troubleSince(w, report.Findings)
		if !ok || opens >= opensAtOnce || slices.ContainsFunc(r.captures, underWay) {
			continue
		}
		// Prometheus still serves the last scrapes of a dead pool, whose incident the backfill has recorded.
		if since = notBeforeLast(since, w.PoolKey, known); reportedAfter(w, since) {
			r.captures = append(r.captures, newCapture(w, since))
			opens++
		}
	}
	changed := len(r.captures) > 0
	for _, c := range r.captures {
		if err := c.advance(db, report); err != nil {
			return false, err
		}
	}
	r.captures = slices.DeleteFunc(r.captures, func(c *capture) bool { return c.complete(report.Now) })
	return changed, nil
}

// troubleSince reports whether the pool has an active finding or was just exhausted, and from when.
func troubleSince(w model.PoolWindow, findings []model.Finding) (since time.Time, troubled bool) {
	note := func(t time.Time) {
		if !troubled || t.Before(since) {
			since, troubled = t, true
		}
	}
	for _, finding := range activeOn(w.PoolKey, findings) {
		note(finding.Since)
	}
	for _, in := range w.Fresh() {
		for _, f := range in.Recent(harmSpan) {
			if f.IsFull() && f.Harm(w.WaitBudget).Hurts() {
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

func activeOn(key model.PoolKey, findings []model.Finding) (active []model.Finding) {
	for _, finding := range findings {
		if finding.PoolKey == key && finding.Active() {
			active = append(active, finding)
		}
	}
	return active
}

// notBeforeLast keeps a pool's incidents from overlapping.
func notBeforeLast(since time.Time, key model.PoolKey, known []model.Incident) time.Time {
	for _, incident := range known {
		if until := incident.Until.Or(since); incident.PoolKey == key && incident.Name == "" && until.After(since) {
			since = until
		}
	}
	return since
}
