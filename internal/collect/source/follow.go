package source

import (
	"context"
	"time"

	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/internal/report"
)

// readOffset is how long after a frame's end its feed is read: enough for the
// Watcher to have cut it, so that news is a whole frame fresher.
const readOffset = 30 * time.Millisecond

// Sink takes a target's readings and failures.
type Sink interface {
	Ingest(name string, reading report.Reading, now time.Time)
	Fail(name string, problem error)
}

// Follow reads src until ctx ends, at interval until src tells its own, and then closes it.
func Follow(ctx context.Context, src Source, interval time.Duration, sink Sink) {
	defer src.Close()
	for ctx.Err() == nil {
		reading, err := src.Read(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			sink.Fail(src.Name(), err)
		default:
			sink.Ingest(src.Name(), reading, time.Now())
			if reading.Interval > 0 {
				interval = reading.Interval
			}
		}
		wait := UntilNext(interval, readOffset)
		if reading.More() {
			wait = readOffset
		}
		pause.For(ctx, wait)
	}
}

// UntilNext returns the time until offset after the wall clock's next multiple of step.
func UntilNext(step, offset time.Duration) time.Duration {
	now := time.Now()
	return now.Add(-offset).Truncate(step).Add(step + offset).Sub(now)
}
