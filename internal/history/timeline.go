package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Timeline returns a subject's frames within r, none finer than its step or a second.
func (s *Store) Timeline(ctx context.Context, of report.Subject, r report.Range) (t report.Timeline, err error) {
	err = s.read(ctx, func(db session) error {
		t, err = readTimeline(db, of, r, max(r.Step(), time.Second))
		return err
	})
	return t, err
}

func readTimeline(db session, of report.Subject, r report.Range, step time.Duration) (report.Timeline, error) {
	q := &timelineQuery{db: db, of: of, within: r, step: step}
	switch {
	case of.Database != "":
		q.Sessions = sessionsKind.answer(q)
	case of.Pool != "":
		q.Pool, q.Gate = poolKind.answer(q), gateKind.answer(q)
	default:
		q.Sale = saleKind.answer(q)
	}
	slices.SortStableFunc(q.Events, func(a, b frame.Event) int { return a.At.Compare(b.At) })
	return q.Timeline, q.err
}

// timelineQuery gathers a timeline from the subject's series, and stops at the first error.
type timelineQuery struct {
	db     session
	of     report.Subject
	within report.Range
	step   time.Duration

	report.Timeline
	err error
}

// answer returns the frames of one kind, and adds their facts and events to the query's.
func (k kind[F]) answer(q *timelineQuery) (frames []F) {
	var id int64
	var facts frame.Facts
	if q.err == nil {
		q.err = q.db.one("find series", seriesKey{k.name, q.of}.columns(), &id, &facts)
	}
	if id == 0 {
		return nil
	}
	q.Facts |= facts
	if frames, q.err = k.read(q.db, id, q.within, q.step); q.err != nil {
		return nil
	}
	events, err := list[[]byte](q.db, "read events", id, q.within.From.Unix(), q.within.To.Unix())
	for _, text := range events {
		var event frame.Event
		err = errors.Join(err, unmarshal(text, &event))
		q.Events = append(q.Events, event)
	}
	q.err = err
	return frames
}

// unmarshal reads JSON that the store itself wrote.
func unmarshal[T any](text []byte, into *T) error {
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%w: %w", errUnreadable, err)
	}
	return nil
}
