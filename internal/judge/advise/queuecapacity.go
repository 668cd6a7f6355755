package advise

import (
	"cmp"
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// entryBytes is what Redis needs for a queued order, with as much again for a rewrite of its log.
	entryBytes = 2 * 500
)

func (p *plan) adviseQueueCapacity() report.Recommendation {
	a := count(report.SettingQueueCapacity, p.QueueCapacity)
	now, queued := p.QueueCapacity.Get()
	q := p.Load.Queue
	switch {
	case !queued:
		return a.withhold("Only a sale in queue mode has a queue.")
	case q.Drain == 0:
		return a.withhold("No backlog has lasted a second, so how fast the queue drains is not known.")
	}
	delay := cmp.Or(p.Given.QueueDelay, report.DefaultQueueDelay)
	capacity := q.Drain * delay.Seconds()
	why := fmt.Sprintf("The queue drains %s orders a second and a buyer may wait %s, so it can hold %s. That takes %s MB in Redis.",
		words.Number(q.Drain), say(delay), words.Number(capacity), words.Number(capacity*entryBytes/1e6))
	r := a.set(float64(max(1, roundDown(capacity))), "%s", why)
	if float64(now) >= capacity/2 && float64(now) <= capacity*1.25 {
		r = a.keep("%s", why)
	}
	r.Inputs = []string{fmt.Sprintf("a backlog of %s meant a wait of %s", words.Number(q.Deepest), say(duration(q.Deepest/q.Drain)))}
	if left := (q.Arrivals - q.Drain) * q.Burst.Seconds(); left > 0 {
		r.Inputs = append(r.Inputs, fmt.Sprintf("%s a second for %s would leave %s", words.Number(q.Arrivals), say(q.Burst), words.Number(left)))
	}
	return r
}

// Queue is what a sale's queue did while it had a backlog. Rates are a second.
type Queue struct {
	Drain   float64 `json:"drain"`
	Deepest float64 `json:"deepest"`
	// Backlog is for how long it had one.
	Backlog time.Duration `json:"backlog"`
	// Arrivals is the rate during the Burst, the time in which the backlog grew.
	Arrivals float64       `json:"arrivals"`
	Burst    time.Duration `json:"burst"`
}

func measureQueue(sale report.SaleWindow) Queue {
	var q Queue
	var backlog, burst frame.Period
	var orders, arrivals int64
	for _, f := range sale.Series(frame.FrameLength) {
		// Only with a backlog all through a frame do the writers show all that they can do.
		if f.QueueDepth.Min > 0 {
			backlog.Span += f.Span
			orders += f.Orders
		}
		if came := f.Stages[frame.StageReserve].Passed + f.QueueFull; came > f.Orders && f.QueueDepth.Max > 0 {
			burst.Span += f.Span
			arrivals += came
		}
		q.Deepest = max(q.Deepest, float64(f.QueueDepth.Max))
	}
	if backlog.Span >= time.Second {
		q.Drain, q.Backlog, q.Arrivals, q.Burst = backlog.Rate(orders), backlog.Span, burst.Rate(arrivals), burst.Span
	}
	return q
}
