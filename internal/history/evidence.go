package history

import (
	"context"
	"time"

	"github.com/poolwatch/poolwatch/internal/report"
)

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
