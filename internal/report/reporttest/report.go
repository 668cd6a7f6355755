package reporttest

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Report returns what a dashboard that had watched the shop during r would
// report at its end: the pool, its sale and database, and what they come to.
func (s Shop) Report(r report.Range) *report.Report {
	w := s.Window(r)
	rep := &report.Report{
		Snapshot: report.Snapshot{
			Now: r.To, Databases: []report.Database{s.database(r)}, Sales: []report.SaleWindow{s.sale(w)},
			Targets: []report.Target{{Name: "http://" + s.Service + ":8080/poolwatch/feed", Kind: report.TargetFeed,
				Interval: frame.FrameLength, LastSeen: r.To, Pools: []frame.PoolKey{s.PoolKey}, Facts: frame.AllFacts}},
		},
		Advice: []report.Advice{s.advice()},
	}
	rep.Pools = []report.PoolWindow{w}
	budget.OfFleet(&rep.Snapshot)
	if s.Rush.Holds(r.To) {
		finding := report.Finding{
			Cause: diagnose.LockContention, PoolKey: s.PoolKey, Instances: []string{w.Instances[0].Instance}, Since: s.Rush.From,
			Summary: "187 of 200 connections wait on one row's lock", Blame: s.statement(),
			Evidence: []string{"187 sessions wait on Lock:tuple", "hold rose from 15 ms to 410 ms"},
			Do:       "lower permits to 12.", Avoid: "a bigger pool, which lengthens the lock queue.",
		}
		rep.Findings = []report.Finding{finding}
		rep.Alerts = []report.Alert{{
			Name: "PoolExhausted", State: report.AlertFiring, Since: s.Rush.From,
			Labels:      report.AlertLabels{Severity: report.SeverityCritical, Service: s.Service, Pool: s.Pool},
			Annotations: report.AlertAnnotations{Summary: s.String() + " is exhausted", Description: finding.Summary, Cause: finding.Cause, Advice: finding.Do},
			Deliveries: []report.Delivery{
				{Alertmanager: "http://alertmanager-0:9093", Delivered: frame.Known(r.To)},
				{Alertmanager: "http://alertmanager-1:9093", Problem: "connection refused"},
			},
		}}
	}
	return rep
}

func (s Shop) statement() string { return "UPDATE " + s.Pool + " SET stock = stock - ? WHERE id = ?" }

func (s Shop) database(r report.Range) report.Database {
	d := report.Database{
		Endpoint: frame.Endpoint{Kind: frame.ServerPostgres, Address: "db:5432", Database: "shop"}, Version: "17.2",
		Limits: report.ServerLimits{MaxConnections: 250, Reserved: 3}, Timeouts: report.ServerTimeouts{Statement: 30 * time.Second},
	}
	for p := range periods(r, time.Second) {
		sample := report.DatabaseSample{Period: p, Counts: report.SessionCounts{report.SessionIdle: 45, report.SessionRunning: 38}}
		if s.Rush.Holds(p.End) {
			sample.Counts = report.SessionCounts{report.SessionIdle: 3, report.SessionRunning: 13, report.SessionLocked: 187}
		}
		d.Samples = append(d.Samples, sample)
	}
	if n := len(d.Samples); n > 0 && s.Rush.Holds(r.To) {
		d.Samples[n-1].Sessions = []report.Session{
			{PID: 4001, State: report.SessionRunning, Wait: "IO:WalSync", Statement: s.statement(), StateAge: 4 * time.Millisecond},
			{PID: 4002, State: report.SessionLocked, Wait: "Lock:transactionid", Statement: s.statement(), BlockedBy: []uint32{4001}},
			{PID: 4003, State: report.SessionLocked, Wait: "Lock:tuple", Statement: s.statement(), BlockedBy: []uint32{4002}},
		}
		d.Blockers = d.RecentBlockers()
	}
	return d
}

func (s Shop) sale(w report.PoolWindow) report.SaleWindow {
	in := report.SaleInstance{Presence: w.Instances[0].Presence, SaleFeed: frame.SaleFeed{SaleStatus: frame.SaleStatus{
		Mode: frame.ModeQueue, Pool: s.Pool, QueueCapacity: 100_000,
		Books: []frame.Books{{Product: s.Pool, Stock: 50_000, OnSale: 31_000, Queued: 400, Ordered: 18_600, Audited: w.Now}},
	}}}
	for _, p := range w.Instances[0].Frames {
		f := frame.SaleFrame{Period: p.Period, Orders: p.Acquired, Latency: p.Hold, StockLeft: frame.Steady(31_000), QueueDepth: p.Waiters}
		f.Answers[frame.AnswerCompleted], f.Answers[frame.AnswerBusy] = p.Acquired, p.Attempts-p.Acquired
		for stage := range f.Stages {
			f.Stages[stage].Passed = p.Acquired
		}
		f.Stages[frame.StageRateLimit].Dropped, f.Stages[frame.StageQueue].Latency = p.Attempts-p.Acquired, p.Wait
		in.Frames = append(in.Frames, f)
	}
	return report.SaleWindow{Service: s.Service, Instances: []report.SaleInstance{in}}
}

func (s Shop) advice() report.Advice {
	return report.Advice{
		PoolKey: s.PoolKey, Driver: frame.DriverPgx, Instances: max(1, s.Instances),
		First: "Lower the permits, then the maximum.", Paste: "pool_max_conns=15&pool_min_conns=15",
		Settings: []report.Recommendation{
			{Name: report.SettingPermits, Gate: "checkout", NewGate: !s.Gated, Current: frame.KnownIf(s.Gated, 160.0), Recommended: frame.Known(12.0), Why: "min(0.8 × 200, knee 12 ÷ 1 instance) = 12",
				Inputs: []string{"the knee is at 12 connections"}},
			{Name: report.SettingMax, Current: frame.Known(200.0), Recommended: frame.Known(15.0), Why: "12 permits ÷ 0.8 = 15"},
			{Name: report.SettingMaxLifetime, Current: frame.Known(3600.0), Recommended: frame.Known(3600.0), Why: "no cut-off on the path is near"},
			{Name: report.SettingKeepalive, Why: "the path's idle cut-off is not known"},
		},
		Knee: &report.Knee{Concurrency: 12, Curve: []report.KneePoint{
			{Concurrency: 1, Throughput: 400, Latency: 0.0025}, {Concurrency: 4, Throughput: 1400, Latency: 0.003},
			{Concurrency: 12, Throughput: 2100, Latency: 0.006}, {Concurrency: 50, Throughput: 2150, Latency: 0.023},
			{Concurrency: 200, Throughput: 1300, Latency: 0.15},
		}},
	}
}
