package alerts

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// flicker is the longest lull within one stretch of harm.
	flicker = 500 * time.Millisecond
	// dialGap allows for a pool that dials only when a rare caller comes.
	dialGap = 30 * time.Second
	// startGrace is how long a pool's first dials may keep callers waiting.
	startGrace = 3 * time.Second
	// fewestSlowDials leaves out a quiet pool's lone caller, who always dials.
	fewestSlowDials = 5
	// fewestReplaced, in a minute, is too few to cost anything, however small the pool.
	fewestReplaced = 30
)

var poolExhausted = &definition{
	name:     "PoolExhausted",
	severity: report.SeverityCritical,
	headline: "the pool is full and callers are waiting",
	when:     "The pool is full, and more than `harm_share` of the service's callers wait past `wait_budget` or give up, for `exhausted_for`. Where a source gives only counts, a standing queue is harm.",
	do:       "Find the cause before growing the pool: a bigger one makes most causes worse.",
	lingers:  true,
	pool: func(p poolView) *trouble {
		return burst{
			bad: func(in *report.InstanceWindow, i int) int64 {
				if in.Frames[i].Full == 0 || !in.Frames[i].IsFull() {
					return 0
				}
				return in.Frames[i].Harm.Harmed()
			},
			all: callers, share: p.limits.HarmShare, gap: flicker, least: p.limits.ExhaustedFor,
		}.find(p, func(r run) string {
			full := fmt.Sprintf("Full for %s on %d of %s", r.span(), len(r.instances), words.Count(len(p.Instances), "instance"))
			if !p.Facts().CountsWaits() {
				return full + ", with a standing queue of callers."
			}
			return fmt.Sprintf("%s; %s of callers waited over %s or gave up.", full, r.share(), words.Duration(p.WaitBudget))
		})
	},
	ruleSays: `Lately it was full, with callers harmed, for {{ $value | humanizeDuration }}.`,
	rule: func(q query) string {
		seconds := q.max(q.over("increase", matching(metrics.PoolHarmSeconds, `state="exhausted"`)))
		conditions := []string{
			atLeast(seconds, number(q.ExhaustedFor.Seconds())),
			// The share is of those who came during the harm, not during the whole window.
			anyOf(
				above(q.increase(metrics.PoolHarmedCallers), times(q.HarmShare, q.rate(metrics.PoolCallers))+" * "+seconds),
				above(q.sum(fmt.Sprint(metrics.PoolOverdueWaiters, " or ", metrics.PoolWaiters)),
					times(q.HarmShare*frame.FrameLength.Seconds(), q.rate(metrics.PoolCallers))),
				// A source that gives only counts has no callers to take a share of.
				unless(seconds, above(q.increase(metrics.PoolCallers), "0")),
			),
		}
		if q.WaitBudget > frame.DefaultWaitBudget {
			// The service's counters may go by the default budget.
			conditions = append(conditions, anyOf(
				unless(seconds, q.peak(metrics.PoolWaitPeak)),
				above(q.peak(metrics.PoolWaitPeak), number(q.WaitBudget.Seconds())),
				above(q.increase(metrics.PoolTimeouts), "0"),
			))
		}
		return allOf(conditions...)
	},
}

var poolTimeoutBehindGate = &definition{
	name:     "PoolAcquireTimeoutBehindGate",
	severity: report.SeverityCritical,
	headline: "callers with a permit timed out on the pool",
	when:     "A caller that held a permit timed out on the pool.",
	do:       "Lower the permits below the pool's maximum, with room for the callers that bypass the gate.",
	lingers:  true,
	pool: func(p poolView) *trouble {
		timeouts := func(in *report.InstanceWindow, i int) int64 { return in.Frames[i].TimeoutsBehindGate }
		return burst{bad: timeouts, all: timeouts, gap: dialGap}.find(p, func(r run) string {
			return fmt.Sprintf("%s passed the gate and then got no connection, in %s.", words.Count(r.bad, "caller"), r.span())
		})
	},
	ruleSays: `Lately about {{ $value | printf "%.0f" }} callers passed the gate and then got no connection.`,
	rule: func(q query) string {
		return above(q.increase(metrics.PoolTimeoutsBehindGate), "0")
	},
}

var poolSlowToGrow = &definition{
	name:     "PoolSlowToGrow",
	severity: report.SeverityWarning,
	headline: "callers are waiting for new connections",
	when:     "More than `harm_share` of callers, and at least five, wait past `wait_budget` on dials. A pool's first three seconds do not count.",
	do:       "Raise the minimum to what the peak needs, or warm the pool before it.",
	lingers:  true,
	pool: func(p poolView) *trouble {
		return burst{
			bad: p.heldUpByDials, all: callers, share: p.limits.HarmShare, gap: flicker, fewest: fewestSlowDials,
		}.find(p, func(r run) string {
			return fmt.Sprintf("For %s, %s of callers waited over %s while connections were dialled.",
				r.span(), r.share(), words.Duration(p.WaitBudget))
		})
	},
	ruleSays: `Lately about {{ $value | printf "%.0f" }} callers waited past the budget while connections were dialled.`,
	rule: func(q query) string {
		slow := q.increase(metrics.PoolSlowDialWaits)
		exact := allOf(atLeast(slow, number(fewestSlowDials)), above(slow, times(q.HarmShare, q.rate(metrics.PoolCallers))))
		inferred := allOf(
			atLeast(q.increase(metrics.PoolHarmedCallers), number(fewestSlowDials)),
			above(q.increase(metrics.PoolOpened), "0"),
			q.increase(metrics.PoolFullSeconds)+" == 0",
		)
		rule := anyOf(exact, unless(inferred, slow))
		if q.WaitBudget > frame.DefaultWaitBudget {
			return allOf(rule, above(q.peak(metrics.PoolWaitPeak), number(q.WaitBudget.Seconds())))
		}
		return rule
	},
}

// heldUpByDials counts the callers of an instance's i'th frame whom dials kept past the budget.
func (p poolView) heldUpByDials(in *report.InstanceWindow, i int) int64 {
	f := &in.Frames[i]
	if f.Opening.Max == 0 && f.DialWait.Count == 0 && f.Opened.Sum() == 0 {
		return 0
	}
	if f.End.Sub(frame.Later(in.Started, in.Frames[0].Start())) <= startGrace {
		return 0
	}
	switch split := in.Facts.Has(frame.FactWaitSplit); {
	case split && f.IsFull():
		return f.DialWait.Above(p.WaitBudget)
	case split:
		// With room in the pool, whoever still waits is waiting for a dial.
		return f.DialWait.Above(p.WaitBudget) + f.Harm.Overdue
	case f.Full > 0 || i > 0 && in.Frames[i-1].Full > 0:
		// This source cannot tell a dial from the queue that has just ended.
		return 0
	default:
		return f.Harm.Harmed()
	}
}

var poolChurnHigh = &definition{
	name:     "PoolChurnHigh",
	severity: report.SeverityWarning,
	headline: "connections are being replaced far too often",
	when:     "In the last minute each connection was replaced more than `churn_per_minute` times, and 30 were in all. Retirements for lifetime do not count.",
	do:       "See why they close: raise the idle floor if as idle, lengthen deadlines if as cancelled.",
	lingers:  true,
	pool: func(p poolView) *trouble {
		if p.calm {
			return nil // A count over a minute can wait for the next search.
		}
		var replaced, size int64
		var instances []string
		for n := range p.Instances {
			in := &p.Instances[n]
			count, peak := churn(in, p.Now)
			replaced, size = replaced+count, size+peak
			if float64(count) > p.limits.ChurnPerMinute*float64(peak) {
				instances = append(instances, in.Instance)
			}
		}
		if replaced < fewestReplaced || float64(replaced) <= p.limits.ChurnPerMinute*float64(size) {
			return nil
		}
		return &trouble{
			instances:   instances,
			description: fmt.Sprintf("%s were replaced in the last minute, out of at most %d open.", words.Count(replaced, "connection"), size),
		}
	},
	ruleSays: `About {{ $value | printf "%.0f" }} connections a minute are being replaced.`,
	rule: func(q query) string {
		opened := times(60, q.rate(metrics.PoolOpened))
		closed := times(60, q.rate(matching(metrics.PoolClosed, `reason!~"lifetime|pool_closed"`)))
		replaced := block(anyOf(closed+" <= "+opened, opened, closed))
		return allOf(
			atLeast(replaced, number(fewestReplaced)),
			above(replaced, times(q.ChurnPerMinute, q.sum(metrics.PoolConnections))),
			above(replaced, times(q.ChurnPerMinute, q.sum(metrics.PoolActivePeak))),
		)
	},
}

// churn returns how many connections an instance replaced in the last minute for
// reasons other than their lifetime, and the most that it had.
func churn(in *report.InstanceWindow, now time.Time) (replaced, peak int64) {
	var opened, closed int64
	frames := frame.Between(in.Frames, now.Add(-time.Minute), now)
	for i := range frames {
		f := &frames[i]
		opened += f.Opened.Sum()
		closed += f.Closed.Sum() - f.Closed[frame.CloseLifetime] - f.Closed[frame.ClosePoolClosed]
		peak = max(peak, int64(f.Total.Max))
	}
	// A source that counts only one end: beyond the pool's size, it implies the other.
	switch {
	case !in.Facts.Has(frame.FactOpens):
		return closed, peak
	case !in.Facts.Has(frame.FactCloses):
		return opened, peak
	default:
		return min(opened, closed), peak
	}
}

var poolLeak = &definition{
	name:     "PoolConnectionLeak",
	severity: report.SeverityWarning,
	headline: "connections are taken and never given back",
	when:     "The diagnosis finds a leak: held connections only age, and will fill the pool.",
	do:       "Fix the call site that holds the oldest connections; a restart buys time.",
	lingers:  true,
	pool: func(p poolView) *trouble {
		return p.diagnosed(diagnose.Leak, "The pool will fill, whatever the traffic.")
	},
	ruleSays: `The pool will fill, whatever the traffic. The dashboard names the call site.`,
	rule: func(q query) string {
		return q.diagnosed(diagnose.Leak)
	},
}
