package corpustest

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Recorder makes a case of a dashboard's successive snapshots. A nil Recorder records nothing.
type Recorder struct {
	before report.Snapshot
	steps  []step
}

// Record returns a Recorder for a case such as "leak/hikari", which is written if the test passes.
// It returns nil unless RECORD=1 is set and the corpus lacks that case.
func Record(t testing.TB, name string) *Recorder {
	_, here, _, _ := runtime.Caller(0)
	file := filepath.Join(filepath.Dir(here), "../../judge/testdata/corpus", name+Suffix)
	if _, err := os.Stat(file); os.Getenv("RECORD") != "1" || err == nil {
		return nil
	}
	r := &Recorder{}
	t.Cleanup(func() {
		if t.Failed() {
			return
		}
		if err := r.Write(file); err != nil {
			t.Error(err)
		}
	})
	return r
}

// Add takes the next snapshot, which has one database at most.
func (r *Recorder) Add(now report.Snapshot) {
	if r == nil || !now.Now.After(r.before.Now) {
		return
	}
	s := step{Now: now.Now}
	for _, t := range now.Targets {
		news := target{Name: t.Name, Kind: t.Kind, Interval: t.Interval}
		unread := slices.ContainsFunc(r.before.Targets, func(old report.Target) bool { return old.Name == t.Name && old.LastSeen.Equal(t.LastSeen) })
		if !unread {
			news.Read, news.Feeds = t.LastSeen, r.feeds(t.Name, now)
		}
		s.Targets = append(s.Targets, news)
	}
	for _, db := range now.Databases {
		for _, old := range r.before.Databases {
			db.Samples = after(db.Samples, old.Samples)
		}
		s.Database, s.Failed = &db, db.Failed
	}
	r.before, r.steps = now, append(r.steps, s)
}

// feeds returns the news of the one process behind a target.
func (r *Recorder) feeds(target string, now report.Snapshot) []frame.Feed {
	var feed frame.Feed
	for _, w := range now.Pools {
		for _, in := range w.Instances {
			if in.Target != target {
				continue
			}
			before, _ := r.before.Pool(w.PoolKey)
			for _, old := range before.Only(in.Instance).Instances {
				in = newsSince(in, old)
			}
			in.Callers.Holders, in.Callers.Waiters = withoutFolders(in.Callers.Holders), withoutFolders(in.Callers.Waiters)
			in.Profiles, in.Names = asFed(in)
			feed.Version = frame.FeedVersion
			feed.Service, feed.Instance = w.Service, in.Instance
			feed.Started = in.Started
			feed.Pools, feed.Gates = append(feed.Pools, in.PoolFeed), append(feed.Gates, in.Gates...)
		}
	}
	if len(feed.Pools) == 0 {
		return nil
	}
	return []frame.Feed{feed}
}

func newsSince(in, old report.InstanceWindow) report.InstanceWindow {
	in.Frames, in.Events = after(in.Frames, old.Frames), eventsAfter(in.Events, old.Events)
	in.Profiles = after(in.Profiles, old.Profiles)
	in.Names = in.Names.UsedBy(in.Profiles, old.Profiles)
	in.Gates = slices.Clone(in.Gates)
	for i, gate := range old.Gates {
		in.Gates[i].Frames, in.Gates[i].Events = after(in.Gates[i].Frames, gate.Frames), eventsAfter(in.Gates[i].Events, gate.Events)
	}
	return in
}

// eventsAfter allows for the old ones that have left the window.
func eventsAfter(events, old []frame.Event) []frame.Event {
	if len(old) == 0 {
		return events
	}
	return events[slices.Index(events, old[len(old)-1])+1:]
}

func after[F frame.Framed](frames, old []F) []F {
	if len(old) == 0 {
		return frames
	}
	return frame.After(frames, old[len(old)-1].When().End)
}

// withoutFolders keeps the recording machine's paths out of a case.
func withoutFolders(groups []frame.CallGroup) []frame.CallGroup {
	groups = slices.Clone(groups)
	for i := range groups {
		groups[i].Stack = stackWithoutFolders(groups[i].Stack)
	}
	return groups
}

func namesWithoutFolders(names frame.Names) frame.Names {
	names.Paths = maps.Clone(names.Paths)
	for id, p := range names.Paths {
		names.Paths[id] = frame.Path{Route: p.Route, Stack: stackWithoutFolders(p.Stack)}
	}
	return names
}

func stackWithoutFolders(stack frame.Stack) frame.Stack {
	stack = slices.Clone(stack)
	for i := range stack {
		stack[i].File = path.Base(stack[i].File)
	}
	return stack
}

// asFed undoes the join with the database's view, so that a case replays that too.
func asFed(in report.InstanceWindow) ([]frame.Profile, frame.Names) {
	if !in.Facts.Has(frame.FactProfile) {
		return nil, frame.Names{}
	}
	profiles := slices.Clone(in.Profiles)
	for i, p := range profiles {
		var b frame.ProfileBuilder
		for _, row := range p.Rows {
			if !row.Doing.InApplication() {
				row.Doing = frame.DoingServer
			}
			b.AddRow(row.RowKey, row.Connections)
		}
		profiles[i].Rows = b.Rows(frame.MaxProfileRows)
	}
	return profiles, namesWithoutFolders(in.Names.UsedBy(profiles, nil))
}

// Write saves the case.
func (r *Recorder) Write(file string) error {
	var packed bytes.Buffer
	text := gzip.NewWriter(&packed)
	for _, s := range r.steps {
		if err := json.NewEncoder(text).Encode(s); err != nil {
			return err
		}
	}
	return errors.Join(text.Close(), os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, packed.Bytes(), 0o644))
}
