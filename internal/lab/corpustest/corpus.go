// Package corpustest records what a dashboard was told during a live test, and
// plays it back with no server and no clock.
//
// A case is one file under internal/judge/testdata/corpus, in a folder named for
// its truth: "healthy", a cause, or several causes joined by "+", root first.
package corpustest

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/collect/fleet"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Suffix ends the name of a case's file, which has one step on each line.
const Suffix = ".jsonl.gz"

// step is the news between two reports, in the feed's own format.
type step struct {
	Now     time.Time `json:"now"`
	Targets []target  `json:"targets"`
	// Database has only its new samples. Failed is the database's own, which its format leaves out.
	Database *report.Database `json:"database,omitempty"`
	Failed   time.Time        `json:"failed,omitzero"`
}

type target struct {
	Name     string            `json:"name"`
	Kind     report.TargetKind `json:"kind"`
	Interval time.Duration     `json:"interval"`
	// Read is zero if it was not read since the step before.
	Read  time.Time    `json:"read,omitzero"`
	Feeds []frame.Feed `json:"feeds,omitempty"`
}

// Play yields a case's snapshots, as the fleet and the database's view gave them.
func Play(t testing.TB, path string) iter.Seq[report.Snapshot] {
	return func(yield func(report.Snapshot) bool) {
		pools := fleet.New()
		var before step
		var samples []report.DatabaseSample
		for _, s := range read(t, path) {
			ingest(pools, before, s)
			before = s
			snapshot := pools.Snapshot(s.Now)
			if db := s.Database; db != nil {
				samples = append(samples, db.Samples...)
				db.Samples, db.Failed = samples, s.Failed
				snapshot.Databases = []report.Database{*db}
			}
			if !yield(snapshot) {
				return
			}
		}
	}
}

func ingest(pools *fleet.Fleet, before, now step) {
	for _, t := range before.Targets {
		if !now.has(t.Name) {
			pools.RemoveTarget(t.Name)
		}
	}
	for _, t := range now.Targets {
		if !before.has(t.Name) {
			pools.AddTarget(t.Name, t.Interval, now.Now)
		}
		if !t.Read.IsZero() {
			pools.Ingest(t.Name, report.Reading{Kind: t.Kind, Interval: t.Interval, Feeds: t.Feeds}, t.Read)
		}
	}
}

func (s step) has(name string) bool {
	return slices.ContainsFunc(s.Targets, func(t target) bool { return t.Name == name })
}

func read(t testing.TB, path string) (steps []step) {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	for lines := json.NewDecoder(text); ; {
		var s step
		err := lines.Decode(&s)
		if errors.Is(err, io.EOF) {
			return steps
		}
		if err != nil {
			t.Fatal(err)
		}
		steps = append(steps, s)
	}
}
