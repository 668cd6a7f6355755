package history

import (
	"maps"
	"slices"
	"time"
)

const (
	// secondsAge is how long one-second detail is kept.
	secondsAge = 24 * time.Hour
	// maxIncidents bounds the list that every page's shading looks through. It has room
	// for an outage of every pool that a dashboard can follow, and for what went before.
	maxIncidents   = 40_000
	expireInterval = time.Minute
	// To meet the size limit, seconds give way first, but not the last few minutes of them.
	leastSecondsAge, leastAge = 10 * time.Minute, 15 * time.Minute
)

// expire deletes what is too old, then the oldest of the rest until the history
// fits its size. Recordings and chosen evidence stay.
func (r *recorder) expire(db *transaction, now time.Time) {
	seconds, rest := min(secondsAge, r.options.MaxAge), r.options.MaxAge
	for {
		oldest := now.Add(-rest)
		db.exec("expire slots", tierSeconds, now.Add(-seconds-time.Minute).Unix())
		db.exec("expire slots", tierMinute, oldest.Add(-time.Minute).Unix())
		db.exec("expire slots", tierHour, oldest.Add(-time.Hour).Unix())
		db.exec("expire events", oldest.Unix())
		db.exec("expire lives", now.Add(-min(seconds, rest)).UnixMilli())
		db.exec("expire findings", oldest.UnixMilli())
		db.exec("expire deploys", oldest.UnixMilli())
		r.expireNames(db, oldest.Add(-time.Hour), now)
		db.changeIncidents("expire incidents", oldest.Unix(), maxIncidents)
		if integer(db, "used bytes") <= r.options.MaxBytes || rest <= leastAge {
			break
		}
		if seconds > leastSecondsAge {
			seconds -= seconds / 8
		} else {
			rest -= rest / 8
		}
	}
	empty := list[int64](db, "expire series")
	slices.Sort(empty)
	maps.DeleteFunc(r.series, func(_ seriesKey, s *series) bool {
		_, gone := slices.BinarySearch(empty, s.id)
		return gone
	})
}
