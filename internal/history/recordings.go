package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	maxRecordings = 100
	maxNameLength = 100
	// cachedRecordings spares the pages that are open, and advice, from reading theirs again.
	cachedRecordings = 8
)

// unknownID is the error for an id that names nothing.
type unknownID string

func (id unknownID) Error() string {
	return fmt.Sprintf("there is no incident or recording %q; it may have expired", string(id))
}
func (unknownID) Unwrap() error { return fs.ErrNotExist }

func (s *Store) incident(id string) (report.Incident, error) {
	for _, incident := range s.Incidents() {
		if incident.ID == id {
			return incident, nil
		}
	}
	return report.Incident{}, unknownID(id)
}

// Recording returns everything kept about an incident or a recording. The caller must not change it.
func (s *Store) Recording(ctx context.Context, id string) (*report.Recording, error) {
	incident, err := s.incident(id)
	if err != nil {
		return nil, err
	}
	if cached := s.recordings.find(incident); cached != nil {
		return cached, nil
	}
	recording := &report.Recording{Incident: incident}
	var complete bool
	err = s.read(ctx, func(db *transaction) {
		recording.Report = readParts(db, id)
		db.one("is complete", []any{id}, &complete)
	})
	if err == nil && len(recording.Report.Pools) == 0 {
		err = unknownID(id)
	}
	if err != nil {
		return nil, err
	}
	recording.Range = extent(recording.Report.Pools[0])
	completeRecording(recording)
	if len(recording.Report.Advice) == 0 && s.options.Advise != nil {
		recording.Report.Advice = s.options.Advise(*recording)
	}
	if complete {
		s.recordings.add(recording)
	}
	return recording, nil
}

// extent returns the range that the window's frames cover.
func extent(w report.PoolWindow) report.Range {
	r := report.Range{From: w.Now.Add(-time.Second), To: frame.Later(w.Now, w.LastEnd())}
	for _, in := range w.Instances {
		if len(in.Frames) > 0 {
			r.From = frame.Earlier(r.From, in.Frames[0].Start())
		}
	}
	return r
}

// completeRecording gives a recording's pool what JSON does not carry: its database, its harm, and the names on every instance.
func completeRecording(r *report.Recording) {
	r.Report.Pools[0].Assess()
	names := r.Report.Pools[0].Names()
	for i := range r.Report.Pools[0].Instances {
		r.Report.Pools[0].Instances[i].Names = names
	}
	setDepartedApart(&r.Report.Pools[0])
	if len(r.Report.Databases) > 0 {
		r.Report.Pools[0].Database = &r.Report.Databases[0]
	}
}

// Export returns an incident or a recording as an incident file.
func (s *Store) Export(ctx context.Context, id string) ([]byte, error) {
	recording, err := s.Recording(ctx, id)
	if err != nil {
		return nil, err
	}
	return EncodeFile(*recording)
}

// Keep makes a recording of a range of one of the report's pools, and returns its id.
func (s *Store) Keep(ctx context.Context, name string, rep *report.Report, pool frame.PoolKey, r report.Range) (string, error) {
	name = strings.TrimSpace(name)
	live, reporting := rep.Pool(pool)
	switch {
	case name == "" || utf8.RuneCountInString(name) > maxNameLength:
		return "", fmt.Errorf("a recording needs a name of up to %d characters", maxNameLength)
	case !reporting:
		return "", fmt.Errorf("no target reports the pool %s", pool)
	}
	kept, err := s.snapshotOf(ctx, live, rep, r)
	if err != nil {
		return "", err
	}
	w := kept.Pools[0]
	r = extent(w)
	incident := report.Incident{ID: newID(r.From), PoolKey: pool, Name: name, Since: r.From, Until: frame.Known(r.To)}
	incident.Impact = report.ImpactOf(w.Timeline(r, r.Step()))
	return incident.ID, s.change(ctx, func(db *transaction) {
		recordings := slices.DeleteFunc(slices.Clone(s.Incidents()), func(i report.Incident) bool { return i.Name == "" })
		if len(recordings) >= maxRecordings {
			db.note(fmt.Errorf("there are %d recordings, which is the limit; delete one first", maxRecordings))
			return
		}
		putIncident(db, incident, nil)
		putPart(db, incident.ID, partMoment, report.Report{Snapshot: kept, Findings: findingsDuring(r, pool, rep)})
		// Recordings never expire, so they could push out the rest of history.
		if integer(db, "recorded bytes") > s.options.MaxBytes/2 {
			db.note(errors.New("recordings would take over half of history's size; keep a shorter range, delete one, or raise --history-max-size"))
		}
	})
}

// findingsDuring returns one finding for each cause, and an unexplained one only if there is no other.
func findingsDuring(r report.Range, key frame.PoolKey, rep *report.Report) []report.Finding {
	during := slices.DeleteFunc(slices.Clone(rep.Findings), func(f report.Finding) bool {
		return f.PoolKey != key || f.Since.After(r.To) || f.Until.Or(r.To).Before(r.From)
	})
	named := slices.DeleteFunc(slices.Clone(during), func(f report.Finding) bool { return f.Cause == report.CauseUnexplained })
	return withNewCauses(withNewCauses(nil, named), during)
}

// Choose makes an incident or a recording the evidence for its pool's advice, in place of any other, or no longer.
func (s *Store) Choose(ctx context.Context, id string, chosen bool) error {
	if _, err := s.incident(id); err != nil {
		return err
	}
	return s.change(ctx, func(db *transaction) { db.changeIncidents("choose evidence", id, chosen) })
}

// Delete removes a recording. Incidents only expire.
func (s *Store) Delete(ctx context.Context, id string) error {
	incident, err := s.incident(id)
	if err != nil {
		return err
	}
	if incident.Name == "" {
		return errors.New("only recordings can be deleted; incidents expire by themselves")
	}
	return s.change(ctx, func(db *transaction) { db.changeIncidents("delete recording", id) })
}

// recordingCache holds the complete recordings that were read last.
type recordingCache struct {
	mu     sync.Mutex
	latest []*report.Recording
}

func (c *recordingCache) find(incident report.Incident) *report.Recording {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.latest {
		if r.Incident.ID == incident.ID {
			return &report.Recording{Incident: incident, Range: r.Range, Report: r.Report}
		}
	}
	return nil
}

func (c *recordingCache) add(r *report.Recording) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest = append([]*report.Recording{r}, c.latest[:min(len(c.latest), cachedRecordings-1)]...)
}
