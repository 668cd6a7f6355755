package alerts_test

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

// full fills the pool, and has each of a hundred callers wait for so long.
func full(wait time.Duration) func(*frame.PoolFrame) {
	return func(f *frame.PoolFrame) {
		f.Active, f.Idle, f.Waiters, f.Full = frame.Steady(10), frame.Steady(0), frame.Steady(20), f.Span
		f.Wait, f.QueueWait = times(100, wait), times(100, wait)
	}
}

func stall(f *frame.PoolFrame) {
	full(0)(f)
	f.Acquired, f.Released, f.Wait, f.QueueWait, f.Hold = 0, 0, frame.Sketch{}, frame.Sketch{}, frame.Sketch{}
	f.Waiting = times(20, time.Second)
}

func dials(callers int64, each time.Duration) func(*frame.PoolFrame) {
	return func(f *frame.PoolFrame) {
		f.Opened[frame.OpenDemand], f.DialWait = callers, times(callers, each)
		f.Wait = frame.MergeSketches(f.Wait, f.DialWait)
	}
}

func replaces(reason frame.CloseReason) func(*frame.PoolFrame) {
	return func(f *frame.PoolFrame) { f.Opened[frame.OpenRefill], f.Closed[reason] = 1, 1 }
}

// every has something happen once in each interval, the first time soon after the onset.
func every(interval time.Duration, happen func(*frame.PoolFrame)) func(*frame.PoolFrame) {
	return func(f *frame.PoolFrame) {
		if f.Start().Sub(epoch.Add(onset))%interval == 0 {
			happen(f)
		}
	}
}

func refusesWrites(n int64) func(*frame.PoolFrame) {
	return func(f *frame.PoolFrame) { f.Errors = f.Errors.With(frame.CodeReadOnly, n) }
}

func failsDial(code frame.ErrorCode) func(*frame.PoolFrame) {
	return func(f *frame.PoolFrame) { f.DialsFailed, f.Errors = 1, f.Errors.With(code, 1) }
}

func refuses(n int64) func(*frame.GateFrame) {
	return func(f *frame.GateFrame) { f.Attempts, f.QueueFull, f.TimedOut = f.Attempts+n, n/2, n-n/2 }
}

func unpublished(oldest time.Duration) func(*frame.SaleFrame, *frame.Books) {
	return func(f *frame.SaleFrame, _ *frame.Books) {
		f.Broker.ResultsWaiting, f.Broker.OldestResult = frame.Steady(500), oldest
	}
}

func queued(use float64, oldest time.Duration, orders int64) func(*frame.SaleFrame, *frame.Books) {
	return func(f *frame.SaleFrame, _ *frame.Books) {
		f.QueueDepth, f.QueueUse, f.OldestEntry, f.Orders = frame.Steady(int32(1000*use)), use, oldest, orders
	}
}

func sessions(n int64) func(*report.Database, *report.DatabaseSample) {
	return func(_ *report.Database, s *report.DatabaseSample) { s.Counts[report.SessionIdle] = n }
}

func forPool(service, pool string, limits alerts.Thresholds) alerts.Options {
	settings := config.Settings{Pools: []config.Pool{{Service: service, Pool: pool, WaitBudget: config.Duration(limits.WaitBudget), Alerts: limits}}}
	return settings.AlertOptions()
}

const (
	exhausted     = "PoolExhausted"
	dialsFailing  = "PoolDialsFailing"
	writesRefused = "PoolWritesRefused"
)

var poolStories = []story{
	{name: "a three-second burst", lasts: 3 * time.Second, pool: full(400 * time.Millisecond), cause: diagnose.Overload, fires: []string{exhausted}},
	{name: "a stall in which no wait ends", lasts: time.Minute, pool: stall, fires: []string{exhausted}},
	{name: "a stall seen by a source with no waiters' ages", lasts: time.Minute, fires: []string{exhausted},
		facts: frame.FactConnections | frame.FactWaiters | frame.FactWait | frame.FactTimeouts,
		pool:  func(f *frame.PoolFrame) { stall(f); f.Waiting = times(20, f.Span) }},
	{name: "a standing queue in a source with only counts", lasts: 6 * time.Second, pool: stall, fires: []string{exhausted},
		facts: frame.FactConnections | frame.FactWaiters},
	{name: "full with short waits", lasts: 2 * time.Minute, pool: full(5 * time.Millisecond), silent: exhausted},
	{name: "half a second of long waits", lasts: 500 * time.Millisecond, pool: full(400 * time.Millisecond), silent: exhausted},
	{name: "one caller in a thousand waits for long", lasts: time.Minute, silent: exhausted, pool: func(f *frame.PoolFrame) {
		full(0)(f)
		f.Wait = frame.MergeSketches(times(999, time.Millisecond), times(1, time.Second))
	}},
	{name: "within the pool's own wait budget", lasts: time.Minute, pool: full(400 * time.Millisecond), silent: exhausted,
		options: forPool("shop", "orders", alerts.Thresholds{WaitBudget: time.Second})},
	{name: "past a pool's own short wait budget", lasts: time.Minute, pool: full(40 * time.Millisecond), fires: []string{exhausted},
		options: forPool("shop", "orders", alerts.Thresholds{WaitBudget: 10 * time.Millisecond})},
	{name: "another pool has a longer budget", lasts: time.Minute, pool: full(400 * time.Millisecond), fires: []string{exhausted},
		options: forPool("", "reports", alerts.Thresholds{WaitBudget: time.Second})},
	{name: "disabled for the service", lasts: time.Minute, pool: stall, silent: exhausted,
		options: forPool("shop", "", alerts.Thresholds{Disabled: []string{"poolexhausted"}})},

	{name: "a timeout with a permit", lasts: frame.FrameLength, fires: []string{"PoolAcquireTimeoutBehindGate"},
		pool: func(f *frame.PoolFrame) { f.Timeouts, f.TimeoutsBehindGate = 1, 1 }},
	{name: "a timeout beside the gate", lasts: frame.FrameLength, silent: "PoolAcquireTimeoutBehindGate",
		pool: func(f *frame.PoolFrame) { f.Timeouts = 1 }},

	{name: "every dial fails", lasts: 3 * time.Second, fires: []string{dialsFailing}, pool: func(f *frame.PoolFrame) { f.DialsFailed = 2 }},
	{name: "one dial fails", lasts: frame.FrameLength, silent: dialsFailing, pool: func(f *frame.PoolFrame) { f.DialsFailed = 1 }},
	{name: "every login is refused", lasts: 3 * time.Second, pool: failsDial("28P01"), fires: []string{dialsFailing}},
	{name: "one refill a minute is refused its password", lasts: 3 * time.Minute, pool: every(time.Minute, failsDial("28P01")), fires: []string{dialsFailing}},
	{name: "one refill a minute is refused by pg_hba.conf", lasts: 3 * time.Minute, pool: every(time.Minute, failsDial("28000")), fires: []string{dialsFailing}},
	{name: "one login is refused", lasts: frame.FrameLength, pool: failsDial("28P01"), silent: dialsFailing},
	{name: "one login a minute is refused, and its retry succeeds", lasts: 3 * time.Minute, silent: dialsFailing, pool: func(f *frame.PoolFrame) {
		every(time.Minute, failsDial("28000"))(f)
		every(5*time.Second, replaces(frame.CloseLifetime))(f)
	}},
	{name: "one dial a minute times out", lasts: 3 * time.Minute, pool: every(time.Minute, failsDial(frame.CodeDialTimeout)), silent: dialsFailing},
	{name: "the server is gone behind a pooler", lasts: time.Minute, cause: diagnose.Unreachable, fires: []string{dialsFailing}},
	{name: "the server is gone for fewer dials than the threshold", lasts: 6 * time.Second, cause: diagnose.Unreachable, silent: dialsFailing,
		pool: failsDial(frame.CodeNetwork), options: forPool("shop", "orders", alerts.Thresholds{DialFailures: 100})},

	{name: "a burst of writes is refused", lasts: time.Second, pool: refusesWrites(20), fires: []string{writesRefused}},
	{name: "two writes a minute are refused", lasts: 3 * time.Minute, pool: every(30*time.Second, refusesWrites(1)), fires: []string{writesRefused}},
	{name: "writes are refused after many other errors", lasts: time.Minute, fires: []string{writesRefused}, pool: func(f *frame.PoolFrame) {
		if second := f.Start().Sub(epoch.Add(onset)) / time.Second; second < 2*frame.MaxErrorCodes {
			f.Errors = f.Errors.With(frame.ErrorCode(fmt.Sprintf("220%02d", second)), 1)
		} else {
			refusesWrites(1)(f)
		}
	}},
	{name: "one stray write meets a replica", lasts: frame.FrameLength, pool: refusesWrites(1), silent: writesRefused},
	{name: "a stray write meets a replica every two minutes", lasts: 5 * time.Minute, pool: every(2*time.Minute, refusesWrites(1)), silent: writesRefused},
	{name: "fewer refused writes than the pool's own threshold", lasts: time.Second, pool: refusesWrites(20), silent: writesRefused,
		options: forPool("shop", "orders", alerts.Thresholds{RefusedWrites: 200})},
	{name: "writes break a constraint", lasts: time.Minute, silent: writesRefused, pool: func(f *frame.PoolFrame) { f.Errors = f.Errors.With("23505", 20) }},

	{name: "a peak meets slow dials", lasts: time.Second, pool: dials(5, 300*time.Millisecond), fires: []string{"PoolSlowToGrow"}},
	{name: "a peak meets quick dials", lasts: time.Second, pool: dials(5, 10*time.Millisecond), silent: "PoolSlowToGrow"},
	{name: "a lone caller meets a slow dial", lasts: frame.FrameLength, pool: dials(1, time.Second), silent: "PoolSlowToGrow"},

	{name: "cancelled queries destroy connections", lasts: time.Minute, pool: replaces(frame.CloseCancelled), fires: []string{"PoolChurnHigh"}},
	{name: "a short lifetime retires connections", lasts: time.Minute, pool: replaces(frame.CloseLifetime), silent: "PoolChurnHigh"},

	{name: "a gate refuses 45% for two minutes", lasts: 2 * time.Minute, gate: refuses(82), fires: []string{"GateShedding"}},
	{name: "a gate refuses nine in ten for half a minute", lasts: 30 * time.Second, gate: refuses(900), silent: "GateShedding"},
	{name: "a gate refuses one in twenty", lasts: 2 * time.Minute, gate: refuses(5), silent: "GateShedding"},
	{name: "a gate refuses less than the pool's own share", lasts: 2 * time.Minute, gate: refuses(82), silent: "GateShedding",
		options: forPool("shop", "orders", alerts.Thresholds{ShedShare: 0.6})},

	{name: "a leak is found", lasts: time.Minute, cause: diagnose.Leak, fires: []string{"PoolConnectionLeak"}},
	{name: "one connection listens for hours", lasts: 2 * time.Minute, silent: "PoolConnectionLeak",
		pool: func(f *frame.PoolFrame) { f.OldestHolder = 5 * time.Hour }},
}

var saleStories = []story{
	{name: "a queue stays nearly full", lasts: 6 * time.Minute, sale: queued(0.9, 10*time.Second, 100), fires: []string{"SaleQueueNearlyFull"}},
	{name: "a queue is nearly full for two minutes", lasts: 2 * time.Minute, sale: queued(0.9, 10*time.Second, 100), silent: "SaleQueueNearlyFull"},
	{name: "a full queue turns buyers away", lasts: time.Second, fires: []string{"SaleQueueNearlyFull"},
		sale: func(f *frame.SaleFrame, _ *frame.Books) { f.QueueFull = 10 }},

	{name: "the oldest entry is 40 s old", lasts: time.Minute, sale: queued(0.2, 40*time.Second, 100), fires: []string{"SaleQueueDelayHigh"}},
	{name: "the oldest entry is 20 s old", lasts: time.Minute, sale: queued(0.2, 20*time.Second, 100), silent: "SaleQueueDelayHigh"},

	{name: "a result has waited 40 s for the broker", lasts: time.Minute, sale: unpublished(40 * time.Second), fires: []string{"SaleQueueDelayHigh"}},
	{name: "a result has waited 20 s for the broker", lasts: time.Minute, sale: unpublished(20 * time.Second), silent: "SaleQueueDelayHigh"},

	{name: "consumers slow to a fifth", lasts: 3 * time.Minute, sale: queued(0.2, 10*time.Second, 20), fires: []string{"SaleConsumerSlow"}},
	{name: "consumers are below the expected rate", lasts: 3 * time.Minute, sale: queued(0.2, 10*time.Second, 100), fires: []string{"SaleConsumerSlow"},
		options: forPool("shop", "", alerts.Thresholds{OrdersPerMinute: 100_000})},
	{name: "few orders and no backlog", lasts: 3 * time.Minute, sale: queued(0, 0, 1), silent: "SaleConsumerSlow"},

	{name: "one order in ten fails", lasts: time.Minute, fires: []string{"SaleErrorRateHigh"},
		sale: func(f *frame.SaleFrame, _ *frame.Books) { f.Failures = 10 }},
	{name: "most buyers are told sold out or busy", lasts: time.Minute, silent: "SaleErrorRateHigh",
		sale: func(f *frame.SaleFrame, _ *frame.Books) {
			f.Answers[frame.AnswerSoldOut], f.Answers[frame.AnswerBusy] = 900, 900
		}},

	{name: "a dead letter", lasts: time.Minute, fires: []string{"SaleDeadLetters"},
		sale: func(f *frame.SaleFrame, _ *frame.Books) { f.DeadLetters = frame.Steady(1) }},
	{name: "retries that succeed", lasts: time.Minute, silent: "SaleDeadLetters", sale: func(f *frame.SaleFrame, _ *frame.Books) { f.Retries = 5 }},

	{name: "two audits disagree", lasts: time.Minute, fires: []string{"SaleBooksUnbalanced"}, sale: func(_ *frame.SaleFrame, b *frame.Books) { b.Disagreements = 2 }},
	{name: "one audit disagrees", lasts: time.Minute, silent: "SaleBooksUnbalanced", sale: func(_ *frame.SaleFrame, b *frame.Books) { b.Disagreements = 1 }},

	{name: "Redis comes back without its queue", lasts: time.Minute, sale: queued(0, 0, 100), fires: []string{"SaleBuyersLost"},
		status: func(s *frame.SaleStatus) {
			s.Lost, s.RecentlyLost, s.Losses = 300, 300, []frame.SaleLoss{{Product: "7", Buyers: 300}}
		}},
	{name: "a rebuild carries the queue over, long after a loss", lasts: time.Minute, sale: queued(0.1, 0, 100), silent: "SaleBuyersLost",
		status: func(s *frame.SaleStatus) { s.Lost, s.Blind = 300, []frame.Blindness{frame.BlindRebuild} }},
}

var sourceStories = []story{
	{name: "95 of 100 sessions", lasts: time.Minute, database: sessions(95), fires: []string{"DatabaseConnectionsNearLimit"}},
	{name: "85 of 100 sessions", lasts: time.Minute, database: sessions(85), silent: "DatabaseConnectionsNearLimit"},
	{name: "a role is at its own limit", lasts: time.Minute, fires: []string{"DatabaseConnectionsNearLimit"},
		database: func(db *report.Database, _ *report.DatabaseSample) {
			db.Limits.Named = []report.NamedLimit{{Role: "shop", Limit: 20, Sessions: 20}}
		}},
	{name: "a role that no pool uses is at its own limit", lasts: time.Minute, silent: "DatabaseConnectionsNearLimit",
		database: func(db *report.Database, _ *report.DatabaseSample) {
			db.Limits.Named = []report.NamedLimit{{Role: "analyst", Limit: 2, Sessions: 2}}
		}},

	{name: "a target goes silent", lasts: time.Minute, target: func(t *report.Target) { t.Down = true }, fires: []string{"PoolwatchTargetDown"}},
	{name: "a database cannot be read", lasts: time.Minute, fires: []string{"PoolwatchTargetDown"},
		database: func(db *report.Database, sample *report.DatabaseSample) {
			db.Failed, sample.End = sample.End, sample.End.Add(-time.Hour)
		}},
	{name: "a target misses one reading", lasts: time.Minute, target: func(t *report.Target) { t.Problem = "timeout" }, silent: "PoolwatchTargetDown"},
}
