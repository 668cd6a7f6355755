package history

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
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
	// From then on, each write stores about capturesAtOnce, and each capture rests for longestRest at most.
	capturesAtOnce, longestRest = 50, 10 * time.Second
)

// Incidents returns the incidents and recordings, latest first. The caller must not change the list.
func (s *Store) Incidents() []report.Incident { return *s.incidents.Load() }

func listIncidents(db *transaction) []report.Incident {
	incidents := []report.Incident{}
	var header []byte
	var evidence bool
	db.each("list incidents", nil, []any{&header, &evidence}, func() {
		incident := fromJSON[report.Incident](db, header)
		incident.Evidence = evidence
		incidents = append(incidents, incident)
	})
	return incidents
}

// withHeaders returns the list as listIncidents would, once some incidents have been put.
func withHeaders(known []report.Incident, put map[string]report.Incident) []report.Incident {
	incidents, fresh := slices.Clone(known), maps.Clone(put)
	for i := range incidents {
		if header, changed := put[incidents[i].ID]; changed {
			header.Evidence = incidents[i].Evidence
			incidents[i] = header
			delete(fresh, header.ID)
		}
	}
	if len(fresh) > 0 {
		incidents = slices.AppendSeq(incidents, maps.Values(fresh))
		slices.SortFunc(incidents, func(a, b report.Incident) int {
			return cmp.Or(cmp.Compare(b.Since.Unix(), a.Since.Unix()), cmp.Compare(a.ID, b.ID))
		})
	}
	return incidents
}

// newID sorts by time, and is safe in a path or a file's name.
func newID(at time.Time) string {
	return at.UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
}

// poolReport is the part of a report that concerns one pool.
type poolReport struct {
	// window is nil for a pool that no source has now.
	window *report.PoolWindow
	// findings has the active ones, and those that ended since the last write.
	findings []report.Finding
	firing   []report.Alert
}

func byPool(rep *report.Report, lastWrite time.Time) map[frame.PoolKey]poolReport {
	pools := make(map[frame.PoolKey]poolReport, len(rep.Pools))
	change := func(key frame.PoolKey, do func(*poolReport)) {
		p := pools[key]
		do(&p)
		pools[key] = p
	}
	for i := range rep.Pools {
		pools[rep.Pools[i].PoolKey] = poolReport{window: &rep.Pools[i]}
	}
	for _, finding := range rep.Findings {
		if finding.Active() || finding.Until.Or(lastWrite).After(lastWrite) {
			change(finding.PoolKey, func(p *poolReport) { p.findings = append(p.findings, finding) })
		}
	}
	for _, alert := range rep.Alerts {
		if alert.State == report.AlertFiring {
			alert.Deliveries = nil
			change(alert.Key(), func(p *poolReport) { p.firing = append(p.firing, alert) })
		}
	}
	return pools
}

// recordIncidents opens an incident on each pool that has come into trouble, and
// carries on those under way. Among many, each is stored when it begins, changes its cause or ends, and otherwise in turns.
func (r *recorder) recordIncidents(db *transaction, rep *report.Report, known []report.Incident, storeAll bool) {
	// However long the last write took, no trouble since then is missed.
	lastWrite := cmp.Or(r.searched, rep.Now.Add(-writeInterval))
	sinceWrite := rep.Now.Sub(lastWrite)
	r.searched = rep.Now
	pools := byPool(rep, lastWrite)
	underWay := make(map[frame.PoolKey]bool, len(r.captures))
	for _, c := range r.captures {
		underWay[c.Incident.PoolKey] = underWay[c.Incident.PoolKey] || !c.Incident.Until.IsKnown()
	}
	ends := sync.OnceValue(func() map[frame.PoolKey]time.Time { return lastEnds(known) })
	for _, w := range rep.Pools {
		if underWay[w.PoolKey] {
			continue
		}
		since, troubled := pools[w.PoolKey].troubleSince(sinceWrite)
		if !troubled {
			continue
		}
		// A pool's incidents do not overlap. And Prometheus still serves the last
		// scrapes of a dead pool, whose incident the backfill has recorded.
		since = frame.Later(since, ends()[w.PoolKey])
		if w.LastEnd().After(since) {
			r.captures = append(r.captures, newCapture(w, since))
		}
	}

	leadIns := max(leadInsAtOnce, len(r.captures)/leadInWrites)
	rest := restAmong(len(r.captures))
	for _, c := range r.captures {
		pool := pools[c.Incident.PoolKey]
		due := storeAll || c.complete(rep.Now) || rep.Now.Sub(c.framesTaken) >= rest
		if c.Parts == 0 && pool.window != nil {
			due = leadIns > 0 || c.complete(rep.Now)
			leadIns--
		}
		changed := c.advance(db, pool, rep, sinceWrite, due)
		if due {
			c.framesTaken = rep.Now
		}
		if due && pool.window != nil {
			c.takeFrames(db, *pool.window, rep)
		}
		if due || changed || storeAll {
			c.save(db, rep.Now)
		}
	}
	r.captures = slices.DeleteFunc(r.captures, func(c *capture) bool { return c.complete(rep.Now) })
}

// restAmong is how long each of so many incidents or findings goes without a write.
func restAmong(n int) time.Duration {
	return min(longestRest, time.Duration(n/capturesAtOnce)*writeInterval)
}

// troubleSince reports whether the pool has had a finding or been exhausted since the last write, and from when.
func (p poolReport) troubleSince(sinceWrite time.Duration) (since time.Time, troubled bool) {
	for _, finding := range p.findings {
		since = frame.Earlier(since, finding.Since)
	}
	if p.window.Faultless() {
		return since, !since.IsZero()
	}
	for _, in := range p.window.Fresh() {
		for _, f := range in.Recent(sinceWrite + harmSpan) {
			if f.Exhausted() {
				since = frame.Earlier(since, f.Start())
			}
		}
	}
	return since, !since.IsZero()
}

// lastEnds returns when each pool's last incident ended.
func lastEnds(known []report.Incident) map[frame.PoolKey]time.Time {
	ends := map[frame.PoolKey]time.Time{}
	for _, incident := range known {
		if until, ended := incident.Until.Get(); ended && incident.Name == "" {
			ends[incident.PoolKey] = frame.Later(ends[incident.PoolKey], until)
		}
	}
	return ends
}
