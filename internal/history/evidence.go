package history

import (
	"context"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Evidence returns what PutEvidence has stored for each pool, after dropping what has not changed since oldest.
func Evidence[Load any](ctx context.Context, s *Store, oldest time.Time) (map[frame.PoolKey]Load, error) {
	loads := map[frame.PoolKey]Load{}
	return loads, s.change(ctx, func(db *transaction) {
		var key frame.PoolKey
		var data []byte
		db.exec("expire evidence", oldest.Unix())
		db.each("read evidence", nil, []any{&key.Service, &key.Pool, &data}, func() { loads[key] = fromJSON[Load](db, decompress(db, data)) })
	})
}

// PutEvidence replaces what some pools' advice is drawn from.
func PutEvidence[Load any](ctx context.Context, s *Store, loads map[frame.PoolKey]Load, now time.Time) error {
	return s.change(ctx, func(db *transaction) {
		for key, load := range loads {
			db.exec("put evidence", key.Service, key.Pool, now.Unix(), compress(db.toJSON(load)))
		}
	})
}

// peakLead is how much of the calm before a peak comes with it, to show the usual hold time.
const peakLead = 45 * time.Second

// Peaks returns up to n of the pool's busiest episodes of the last day, busiest
// first and each from a different hour, as two minutes of one-second frames.
// It reads the disk, so it belongs beside the evaluation loop and not in it.
func (s *Store) Peaks(ctx context.Context, live report.PoolWindow, n int) (peaks []report.PoolWindow, err error) {
	err = s.read(ctx, func(db *transaction) {
		id, _ := findSeries(db, seriesKey{poolKind.name, report.Subject{PoolKey: live.PoolKey}})
		oldest := integer(db, "oldest slot", id, tierSeconds)
		if oldest == 0 {
			return
		}
		for _, minute := range list[int64](db, "busiest minutes", id, max(oldest, live.Now.Add(-secondsAge).Unix()), n) {
			from := time.Unix(minute, 0).Add(-peakLead)
			w := readWindow(db, live, report.Range{From: from, To: from.Add(margin)}, false)
			if len(w.Instances) > 0 && db.err == nil {
				peaks = append(peaks, w)
			}
		}
	})
	return peaks, err
}
