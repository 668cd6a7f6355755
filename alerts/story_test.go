package alerts_test

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/report"
)

var (
	// epoch is where promtool's clock starts.
	epoch    = time.Unix(0, 0).UTC()
	orders   = frame.PoolKey{Service: "shop", Pool: "orders"}
	checkout = frame.GateStatus{Name: "checkout", Pool: orders.Pool, Permits: 8}
)

const (
	// onset is when trouble starts: after some scrapes, and between two.
	onset       = 64 * time.Second
	storyLength = 4 * time.Minute
)

// story is some minutes in the life of a service, healthy but for its trouble.
type story struct {
	name    string
	options alerts.Options
	// lasts is how long the trouble does, from onset.
	lasts time.Duration
	// The trouble is whichever of these is set. Each changes what is healthy.
	pool func(*frame.PoolFrame)
	gate func(*frame.GateFrame)
	sale func(*frame.SaleFrame, *frame.Books)
	// status goes with sale.
	status   func(*frame.SaleStatus)
	database func(*report.Database, *report.DatabaseSample)
	target   func(*report.Target)
	cause    report.Cause
	// facts are what the pool's source can tell; all, if zero.
	facts frame.Facts

	// fires lists every alert but the watchdog. A story in which none does is a near miss of silent.
	fires  []string
	silent string
}

func (s story) length() time.Duration { return max(storyLength, onset+s.lasts) }

func (s story) troubled(at time.Time) bool {
	return at.After(epoch.Add(onset)) && !at.After(epoch.Add(onset+s.lasts))
}

func times(n int64, d time.Duration) frame.Sketch {
	var h frame.Histogram
	h.AddN(d, n)
	return h.Sketch()
}

func healthyPool(p frame.Period) frame.PoolFrame {
	return frame.PoolFrame{
		Period: p, Limit: 10, Total: frame.Steady(10), Active: frame.Steady(4), Idle: frame.Steady(6),
		Attempts: 100, Acquired: 100, Released: 100, Wait: times(100, 20*time.Microsecond), Hold: times(100, 10*time.Millisecond),
	}
}

func healthySale(p frame.Period) frame.SaleFrame {
	f := frame.SaleFrame{Period: p, Orders: 100, StockLeft: frame.Steady(1000)}
	f.Answers[frame.AnswerCompleted] = 100
	f.Stages[frame.StageQueue].Latency = times(100, 50*time.Millisecond)
	return f
}

// telling is a story as far as it has come.
type telling struct {
	story
	now        time.Time
	poolFrames []frame.PoolFrame
	gateFrames []frame.GateFrame
	saleFrames []frame.SaleFrame
	books      frame.Books
}

func (s story) begin() *telling { return &telling{story: s, now: epoch} }

func (t *telling) advance(d time.Duration) {
	for range d / frame.FrameLength {
		t.now = t.now.Add(frame.FrameLength)
		period := frame.Period{End: t.now, Span: frame.FrameLength}
		if t.sale != nil {
			f := healthySale(period)
			t.books = (frame.Books{Product: "7"})
			if t.troubled(t.now) {
				t.sale(&f, &t.books)
			}
			t.saleFrames = append(t.saleFrames, f)
			continue
		}
		f := healthyPool(period)
		if t.pool != nil && t.troubled(t.now) {
			t.pool(&f)
		}
		t.poolFrames = append(t.poolFrames, f)
		if t.gate != nil {
			g := frame.GateFrame{Period: period, Permits: 8, Attempts: 100, Admitted: 100}
			if t.troubled(t.now) {
				t.gate(&g)
			}
			t.gateFrames = append(t.gateFrames, g)
		}
	}
}

// report is what the dashboard would know now.
func (t *telling) report() *report.Report {
	r := &report.Report{Snapshot: report.Snapshot{Now: t.now}}
	presence := report.Presence{Instance: "shop-1", Resolution: frame.FrameLength, Started: epoch}
	switch {
	case t.sale != nil:
		feed := frame.SaleFeed{SaleStatus: frame.SaleStatus{Mode: frame.ModeQueue, Books: []frame.Books{t.books}}, Frames: t.saleFrames}
		if t.status != nil && t.troubled(t.now) {
			t.status(&feed.SaleStatus)
		}
		r.Sales = []report.SaleWindow{{Service: "shop", Instances: []report.SaleInstance{{Presence: presence, SaleFeed: feed}}}}
	case t.database != nil:
		db := report.Database{Endpoint: frame.Endpoint{Address: "db:5432", Database: "shop"}, Limits: report.ServerLimits{MaxConnections: 103, Reserved: 3}}
		sample := report.DatabaseSample{Period: frame.Period{End: t.now}, Counts: report.SessionCounts{report.SessionIdle: 40}}
		if t.troubled(t.now) {
			t.database(&db, &sample)
		}
		db.Samples = []report.DatabaseSample{sample}
		r.Databases = []report.Database{db}
		in := report.InstanceWindow{Presence: presence}
		in.Endpoint.Role = "shop"
		// The pool is there for the budget alone.
		watched := report.Snapshot{Now: t.now, Databases: r.Databases, Pools: []report.PoolWindow{{PoolKey: orders, Expected: 1, Instances: []report.InstanceWindow{in}}}}
		budget.OfFleet(&watched)
	case t.target != nil:
		r.Targets = []report.Target{{Name: "http://shop-1/poolwatch/feed"}}
		if t.troubled(t.now) {
			t.target(&r.Targets[0])
		}
	default:
		status := frame.PoolStatus{Name: orders.Pool, Facts: cmp.Or(t.facts, frame.AllFacts), Settings: frame.Settings{Max: frame.Known(10)}}
		in := report.InstanceWindow{Presence: presence, PoolFeed: frame.PoolFeed{PoolStatus: status, Frames: t.poolFrames}}
		if t.gate != nil {
			in.Gates = []frame.GateFeed{{GateStatus: checkout, Frames: t.gateFrames}}
		}
		r.Pools = []report.PoolWindow{{PoolKey: orders, WaitBudget: t.options.For(orders.Service, orders.Pool).WaitBudget, Instances: []report.InstanceWindow{in}}}
		r.Pools[0].Assess()
	}
	if since := epoch.Add(onset); t.cause != "" && t.now.After(since) {
		r.Findings = []report.Finding{{
			Cause: t.cause, PoolKey: orders, Since: since, Until: frame.KnownIf(!t.troubled(t.now), since.Add(t.lasts)),
			Summary: "the summary", Do: "this", Avoid: "that",
		}}
	}
	return r
}

func evaluate(e *alerts.Evaluator, r *report.Report) []report.Alert {
	return slices.DeleteFunc(e.Evaluate(r.Snapshot, r.Findings, r.Advice), func(a report.Alert) bool { return a.Name == "PoolwatchWatchdog" })
}
