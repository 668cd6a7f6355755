package source

import (
	"math"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// figure is one thing that a metric can say about a pool. Times are seconds.
type figure uint8

const (
	figTotal figure = iota
	figIdle
	figActive
	figOpening
	figWaiters
	figMax
	figMin
	figOldestWait
	figWaitMax
	figHoldMax
	figDialMax
	// A pooler's clients and settings.
	figClients
	figClientLimit
	figReserve
	figLifetime
	figIdleTimeout
	figAcquireTimeout

	// Counters, which fall only at a restart.
	figTimeouts
	figOpened
	figClosedIdle
	figClosedLifetime
	figWaitCount
	figWaitSum
	figHoldCount
	figHoldSum
	figDialCount
	figDialSum

	// Cumulative buckets of a histogram.
	figWaitBucket
	figHoldBucket
	figDialBucket

	firstCounter = figTimeouts
	firstBucket  = figWaitBucket
)

// timer is the figures of one distribution of times.
type timer struct{ count, sum, max, bucket figure }

var (
	waitTimer = timer{figWaitCount, figWaitSum, figWaitMax, figWaitBucket}
	holdTimer = timer{figHoldCount, figHoldSum, figHoldMax, figHoldBucket}
	dialTimer = timer{figDialCount, figDialSum, figDialMax, figDialBucket}
)

// figures is one pool at one moment, as its metrics tell it.
type figures struct {
	name     string
	family   *family
	endpoint frame.Endpoint
	front    *frame.PoolerFront
	values   [firstBucket]frame.Maybe[float64]
	// buckets holds each histogram's cumulative counts, by upper bound.
	buckets map[figure]map[float64]float64
}

func (f *figures) has(fig figure) bool { return f.values[fig].IsKnown() }

func (f *figures) get(fig figure) float64 { return f.values[fig].Or(0) }

func (f *figures) set(fig figure, value float64) { f.values[fig] = frame.Known(value) }

// add sums the series that make up one figure, such as closes for two kinds of idleness.
func (f *figures) add(fig figure, value float64) { f.set(fig, f.get(fig)+value) }

func (f *figures) addBucket(fig figure, bound, count float64) {
	if f.buckets == nil {
		f.buckets = map[figure]map[float64]float64{}
	}
	if f.buckets[fig] == nil {
		f.buckets[fig] = map[float64]float64{}
	}
	f.buckets[fig][bound] += count
}

func (f *figures) gauge(fig figure) int32 { return int32(min(f.get(fig), math.MaxInt32)) }

func (f *figures) count(fig figure) int64 { return int64(f.get(fig)) }

func (f *figures) duration(fig figure) frame.Maybe[time.Duration] {
	return frame.KnownIf(f.has(fig), seconds(f.get(fig)))
}

// longestTime keeps a sum of times, and sums of those, inside a Duration.
const longestTime = 365 * 24 * time.Hour

func seconds(s float64) time.Duration {
	return time.Duration(min(s, longestTime.Seconds()) * float64(time.Second))
}

// complete derives whichever of total, idle and active is missing.
func (f *figures) complete() {
	switch {
	case f.has(figIdle) && f.has(figActive) && (!f.has(figTotal) || f.has(figOpening)):
		// A pool that counts its dials counts them in its total too; the model does not.
		f.set(figTotal, f.get(figIdle)+f.get(figActive))
	case f.has(figTotal) && f.has(figIdle) && !f.has(figActive):
		f.set(figActive, max(0, f.get(figTotal)-f.get(figIdle)))
	case f.has(figTotal) && f.has(figActive) && !f.has(figIdle):
		f.set(figIdle, max(0, f.get(figTotal)-f.get(figActive)))
	}
	if !f.has(figOpened) && f.has(figDialCount) {
		f.set(figOpened, f.get(figDialCount))
	}
}

// isFull reports whether the pool had nothing to give and could not grow. Its
// gauges are not read at one instant, so a waiter outweighs an idle connection.
func (f *figures) isFull() bool {
	return f.atMaximum() && (f.gauge(figIdle) == 0 || f.gauge(figWaiters) > 0)
}

func (f *figures) atMaximum() bool {
	return f.gauge(figMax) > 0 && f.has(figIdle) && f.get(figTotal) >= f.get(figMax)
}

func (f *figures) facts() frame.Facts {
	timed := func(t timer) bool { return f.has(t.count) && f.has(t.sum) }
	retires := f.has(figClosedIdle) && f.has(figClosedLifetime)
	var facts frame.Facts
	for fact, given := range map[frame.Facts]bool{
		frame.FactConnections:              f.has(figTotal) && f.has(figIdle) && f.has(figActive),
		frame.FactOpening:                  f.has(figOpening),
		frame.FactWaiters:                  f.has(figWaiters),
		frame.FactAttempts:                 f.has(figWaitCount) && f.family.counts != waitersOnArrival,
		frame.FactWait:                     timed(waitTimer),
		frame.FactWaitQuantiles:            timed(waitTimer) && resolves(f.buckets[figWaitBucket]),
		frame.FactHold:                     timed(holdTimer),
		frame.FactDial:                     timed(dialTimer),
		frame.FactTimeouts:                 f.has(figTimeouts),
		frame.FactOpens | frame.FactCloses: f.has(figTotal) && (f.has(figOpened) || retires),
		frame.FactCloseReasons:             retires,
	} {
		if given {
			facts |= fact
		}
	}
	return facts
}

func (f *figures) status() frame.PoolStatus {
	limit := int(f.gauge(figMax))
	return frame.PoolStatus{
		Name: f.name, Driver: f.family.driver, Facts: f.facts(), Endpoint: f.endpoint, Front: f.front,
		Settings: frame.Settings{
			Max:            frame.KnownIf(limit > 0, limit),
			Unlimited:      f.has(figMax) && limit == 0,
			MinIdle:        frame.KnownIf(f.has(figMin), int(f.gauge(figMin))),
			MaxLifetime:    f.duration(figLifetime),
			IdleTimeout:    f.duration(figIdleTimeout),
			AcquireTimeout: f.duration(figAcquireTimeout),
		},
	}
}
