package modeltest

import (
	"time"

	"github.com/poolwatch/poolwatch/internal/budget"
	"github.com/poolwatch/poolwatch/internal/model"
)

// Report returns what a dashboard that had watched the shop during r would
// report at its end: the pool, its sale and database, and what they come to.
func (s Shop) Report(r model.Range) *model.Report {
	w := s.Window(r)
	report := &model.Report{
		Snapshot: model.Snapshot{
			Now: r.To, Databases: []model.Database{s.database(r)}, Sales: []model.SaleWindow{s.sale(w)},
			Targets: []model.Target{{Name: "http://" + s.Service + ":8080/poolwatch/feed", Kind: model.TargetFeed,
				Interval: model.FrameLength, LastSeen: r.To, Pools: []model.PoolKey{s.PoolKey}, Facts: model.AllFacts}},
		},
		Advice: []model.Advice{s.advice()},
	}
	report.Pools = []model.PoolWindow{w}
	budget.OfFleet(&report.Snapshot, nil)
	if s.Rush.Holds(r.To) {
		finding := model.Finding{
			Cause: model.CauseLockContention, PoolKey: s.PoolKey, Instances: []string{w.Instances[0].Instance}, Since: s.Rush.From,
			Summary: "187 of 200 connections wait on one row's lock", Blame: s.statement(),
			Evidence: []string{"187 sessions wait on Lock:tuple", "hold rose from 15 ms to 410 ms"},
			Do:       "lower permits to 12.", Avoid: "a bigger pool, which lengthens the lock queue.",
		}
		report.Findings = []model.Finding{finding}
		report.Alerts = []model.Alert{{
			Name: "PoolExhausted", State: model.AlertFiring, Since: s.Rush.From,
			Labels:      model.AlertLabels{Severity: model.SeverityCritical, Service: s.Service, Pool: s.Pool},
			Annotations: model.AlertAnnotations{Summary: s.String() + " is exhausted", Description: finding.Summary, Cause: finding.Cause, Advice: finding.Do},
			Deliveries: []model.Delivery{
				{Alertmanager: "http://alertmanager-0:9093", Delivered: model.Known(r.To)},
				{Alertmanager: "http://alertmanager-1:9093", Problem: "connection refused"},
			},
		}}
	}
	return report
}

func (s Shop) statement() string { return "UPDATE " + s.Pool + " SET stock = stock - ? WHERE id = ?" }

func (s Shop) database(r model.Range) model.Database {
	d := model.Database{
		Endpoint: model.Endpoint{Kind: model.ServerPostgres, Address: "db:5432", Database: "shop"}, Version: "17.2",
		Limits: model.ServerLimits{MaxConnections: 250, Reserved: 3}, Timeouts: model.ServerTimeouts{Statement: 30 * time.Second},
	}
	for p := range periods(r, time.Second) {
		sample := model.DatabaseSample{Period: p, Counts: model.SessionCounts{model.SessionIdle: 45, model.SessionRunning: 38}}
		if s.Rush.Holds(p.End) {
			sample.Counts = model.SessionCounts{model.SessionIdle: 3, model.SessionRunning: 13, model.SessionLocked: 187}
		}
		d.Samples = append(d.Samples, sample)
	}
	if n := len(d.Samples); n > 0 && s.Rush.Holds(r.To) {
		d.Samples[n-1].Sessions = []model.Session{
			{PID: 4001, State: model.SessionRunning, Wait: "IO:WalSync", Statement: s.statement(), StateAge: 4 * time.Millisecond},
			{PID: 4002, State: model.SessionLocked, Wait: "Lock:transactionid", Statement: s.statement(), BlockedBy: []uint32{4001}},
			{PID: 4003, State: model.SessionLocked, Wait: "Lock:tuple", Statement: s.statement(), BlockedBy: []uint32{4002}},
		}
	}
	return d
}

func (s Shop) sale(w model.PoolWindow) model.SaleWindow {
	in := model.SaleInstance{Presence: w.Instances[0].Presence, SaleFeed: model.SaleFeed{SaleStatus: model.SaleStatus{
		Mode: model.ModeQueue, Pool: s.Pool, QueueCapacity: 100_000,
		Books: []model.Books{{Product: s.Pool, Stock: 50_000, OnSale: 31_000, Queued: 400, Ordered: 18_600, Audited: w.Now}},
	}}}
	for _, p := range w.Instances[0].Frames {
		f := model.SaleFrame{Period: p.Period, Orders: p.Acquired, Latency: p.Hold, StockLeft: model.Steady(31_000), QueueDepth: p.Waiters}
		f.Answers[model.AnswerCompleted], f.Answers[model.AnswerBusy] = p.Acquired, p.Attempts-p.Acquired
		for stage := range f.Stages {
			f.Stages[stage].Passed = p.Acquired
		}
		f.Stages[model.StageRateLimit].Dropped, f.Stages[model.StageQueue].Latency = p.Attempts-p.Acquired, p.Wait
		in.Frames = append(in.Frames, f)
	}
	return model.SaleWindow{Service: s.Service, Instances: []model.SaleInstance{in}}
}

func (s Shop) advice() model.Advice {
	return model.Advice{
		PoolKey: s.PoolKey, Driver: model.DriverPgx, Instances: max(1, s.Instances),
		First: "Lower the permits, then the maximum.", Paste: "pool_max_conns=15&pool_min_conns=15",
		Settings: []model.Recommendation{
			{Name: model.SettingPermits, Current: model.KnownIf(s.Gated, 160.0), Recommended: model.Known(12.0), Why: "min(0.8 × 200, knee 12 ÷ 1 instance) = 12",
				Inputs: []string{"the knee is at 12 connections"}},
			{Name: model.SettingMax, Current: model.Known(200.0), Recommended: model.Known(15.0), Why: "12 permits ÷ 0.8 = 15"},
			{Name: model.SettingMaxLifetime, Current: model.Known(3600.0), Recommended: model.Known(3600.0), Why: "no cut-off on the path is near"},
			{Name: model.SettingKeepalive, Why: "the path's idle cut-off is not known"},
		},
		Knee: &model.Knee{Concurrency: 12, Curve: []model.KneePoint{
			{Concurrency: 1, Throughput: 400, Latency: 0.0025}, {Concurrency: 4, Throughput: 1400, Latency: 0.003},
			{Concurrency: 12, Throughput: 2100, Latency: 0.006}, {Concurrency: 50, Throughput: 2150, Latency: 0.023},
			{Concurrency: 200, Throughput: 1300, Latency: 0.15},
		}},
	}
}
