// Package history keeps the past in SQLite: frames by the second, rollups by the
// minute and the hour, incidents and recordings. It also reads and writes
// incident files. No trouble of its own stops the dashboard; see Store.Warning.
package history

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// The limits, unless set.
const (
	DefaultMaxAge   = 30 * 24 * time.Hour
	DefaultMaxBytes = 1 << 30
	// memoryBytes bounds a history that has no directory.
	memoryBytes = 64 << 20
)

// writeInterval bounds what a crash loses, together with the age of a report and, in a large fleet, the turns.
const writeInterval = time.Second

// Options says where history is kept, and how much. The zero value keeps it in memory.
type Options struct {
	Dir      string
	MaxAge   time.Duration
	MaxBytes int64
	// Advise works out the advice on an incident or a recording from that alone, as it is read.
	Advise func(report.Recording) []report.Advice
}

// Store is one dashboard's history. It is safe for concurrent use.
type Store struct {
	options Options
	lock    *os.File
	// writer has one connection; readers do not wait for it, except in memory.
	writer, readers *sql.DB
	// unusable is why the directory's file was left alone, and memory used instead.
	unusable error
	// earlierDeploys are the last that the file had when it was opened. They never change.
	earlierDeploys map[frame.PoolKey][]report.Deploy

	// recorder belongs to whoever calls Record. It is dropped after a failed write.
	recorder *recorder
	// failure is the last write's error. A damaged file gets no further write.
	failure atomic.Pointer[error]

	// mu makes a change to the incidents and its publication one step.
	mu         sync.Mutex
	incidents  atomic.Pointer[[]report.Incident]
	recordings recordingCache
}

// Open opens or creates the history. It fails if the directory cannot be used at
// all, if another dashboard has it, or if a newer version wrote it. A damaged
// file or a full disk gives a store in memory, with a warning.
func Open(options Options) (*Store, error) {
	options.MaxAge = cmp.Or(options.MaxAge, DefaultMaxAge)
	options.MaxBytes = cmp.Or(options.MaxBytes, DefaultMaxBytes)
	s := &Store{options: options}
	s.failure.Store(new(error))
	if options.Dir != "" {
		err := s.openFile()
		if err == nil {
			return s, nil
		}
		s.closeDatabase()
		if !isDamage(err) && !isFull(err) {
			s.Close()
			return nil, err
		}
		s.unusable = err
		s.failure.Store(new(error))
	}
	s.options.MaxBytes = min(options.MaxBytes, memoryBytes)
	if err := s.openMemory(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close lets go of the directory.
func (s *Store) Close() {
	s.closeDatabase()
	if s.lock != nil {
		unlockDirectory(s.lock)
	}
}

func (s *Store) closeDatabase() {
	for _, db := range []*sql.DB{s.readers, s.writer} {
		if db != nil {
			_ = db.Close() // What was committed is in the log, which the next open reads.
		}
	}
}

// Run records the latest report once a second, and once more when ctx ends.
func (s *Store) Run(ctx context.Context, latest func() *report.Report) {
	ticker := time.NewTicker(writeInterval)
	defer ticker.Stop()
	for last := false; !last; {
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
		last = ctx.Err() != nil
		if rep := latest(); rep != nil {
			s.record(context.WithoutCancel(ctx), rep, last)
		}
	}
}

// Record writes what is new in the report. What it cannot write, and what of a large
// fleet does not have its turn, it takes from a later one. Calls must not overlap.
func (s *Store) Record(ctx context.Context, rep *report.Report) { s.record(ctx, rep, false) }

func (s *Store) record(ctx context.Context, rep *report.Report, last bool) {
	if s.damaged() || !allTargetsTried(rep) {
		return
	}
	err := s.change(ctx, func(db *transaction) {
		if s.recorder == nil {
			s.recorder = loadRecorder(db, s.options, rep.Now)
		}
		s.recorder.record(db, rep, s.Incidents(), last)
	})
	if err != nil {
		s.recorder = nil
	}
	if !s.damaged() {
		s.failure.Store(&err)
	}
}

// allTargetsTried reports whether each target has had its first chance to answer.
// Until then, a service's sum could lack some of its instances.
func allTargetsTried(rep *report.Report) bool {
	const patience = 2 * time.Second
	return !slices.ContainsFunc(rep.Targets, func(t report.Target) bool {
		return t.LastSeen.IsZero() && t.Problem == "" && rep.Now.Sub(t.Added) < patience
	})
}

// change writes in one transaction, and publishes the incidents if work changed any.
func (s *Store) change(ctx context.Context, work func(*transaction)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.damaged() {
		return errors.New(s.Warning())
	}
	var incidents []report.Incident
	err := transact(ctx, s.writer, func(db *transaction) {
		work(db)
		if db.incidentsChanged {
			incidents = listIncidents(db)
		} else if len(db.headers) > 0 {
			incidents = withHeaders(s.Incidents(), db.headers)
		}
	})
	if err == nil && incidents != nil {
		s.incidents.Store(&incidents)
	}
	return s.noteDamage(err)
}

func (s *Store) read(ctx context.Context, work func(*transaction)) error {
	return s.noteDamage(transact(ctx, s.readers, work))
}

// noteDamage remembers damage, wherever it was met.
func (s *Store) noteDamage(err error) error {
	if isDamage(err) {
		s.failure.Store(&err)
	}
	return err
}

func (s *Store) damaged() bool { return isDamage(*s.failure.Load()) }

// Warning says what is wrong with the history and what to do; empty if nothing is.
func (s *Store) Warning() string {
	const carriesOn = "The live view and alerts carry on, and nothing was deleted."
	switch err := cmp.Or(s.unusable, *s.failure.Load()); {
	case err == nil:
		return ""
	case isDamage(err):
		return fmt.Sprintf("History is not being saved: %s is damaged (%v). %s Move the file away and restart.", s.path(), err, carriesOn)
	case s.unusable != nil:
		return fmt.Sprintf("History is not being saved: the disk of %s is full (%v). %s Free some space and restart.", s.options.Dir, err, carriesOn)
	case isFull(err):
		return fmt.Sprintf("History is not being saved: the disk of %s is full (%v). %s Saving resumes once there is space.", s.options.Dir, err, carriesOn)
	default:
		return fmt.Sprintf("History is not being saved: %v. %s", err, carriesOn)
	}
}
