package alerts_test

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/alerts"
	"github.com/poolwatch/poolwatch/internal/budget"
	"github.com/poolwatch/poolwatch/internal/model"
)

var (
	// epoch is where promtool's clock starts.
	epoch  = time.Unix(0, 0).UTC()
	orders = model.PoolKey{Service: "shop", Pool: "orders"}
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
	pool func(*model.PoolFrame)
	sale func(*model.SaleFrame, *model.Books)
	// status goes with sale.
	status   func(*model.SaleStatus)
	database func(*model.Database, *model.DatabaseSample)
	target   func(*model.Target)
	cause    model.Cause
	// facts are what the pool's source can tell; all, if zero.
	facts model.Facts

	// fires lists every alert but the watchdog. A story in which none does is a near miss of silent.
	fires  []string
	silent string
}

func (s story) length() time.Duration { return max(storyLength, onset+s.lasts) }

func (s story) troubled(at time.Time) bool {
	return at.After(epoch.Add(onset)) && !at.After(epoch.Add(onset+s.lasts))
}

func times(n int64, d time.Duration) model.Sketch {
	var h model.Histogram
	h.AddN(d, n)
	return h.Sketch()
}

func healthyPool(p model.Period) model.PoolFrame {
	return model.PoolFrame{
		Period: p, Limit: 10, Total: model.Steady(10), Active: model.Steady(4), Idle: model.Steady(6),
		Attempts: 100, Acquired: 100, Released: 100, Wait: times(100, 20*time.Microsecond), Hold: times(100, 10*time.Millisecond),
	}
}

func healthySale(p model.Period) model.SaleFrame {
	f := model.SaleFrame{Period: p, Orders: 100, StockLeft: model.Steady(1000)}
	f.Answers[model.AnswerCompleted] = 100
	f.Stages[model.StageQueue].Latency = times(100, 50*time.Millisecond)
	return f
}

// telling is a story as far as it has come.
type telling struct {
	story
	now        time.Time
	poolFrames []model.PoolFrame
	saleFrames []model.SaleFrame
	books      model.Books
}

func (s story) begin() *telling { return &telling{story: s, now: epoch} }

func (t *telling) advance(d time.Duration) {
	for range d / model.FrameLength {
		t.now = t.now.Add(model.FrameLength)
		period := model.Period{End: t.now, Span: model.FrameLength}
		if t.sale != nil {
			f := healthySale(period)
			if t.books = (model.Books{Product: "7"}); t.troubled(t.now) {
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
	}
}

// report is what the dashboard would know now.
func (t *telling) report() *model.Report {
	r := &model.Report{Snapshot: model.Snapshot{Now: t.now}}
	presence := model.Presence{Instance: "shop-1", Resolution: model.FrameLength, Started: epoch}
	switch {
	case t.sale != nil:
		feed := model.SaleFeed{SaleStatus: model.SaleStatus{Mode: model.ModeQueue, Books: []model.Books{t.books}}, Frames: t.saleFrames}
		if t.status != nil && t.troubled(t.now) {
			t.status(&feed.SaleStatus)
		}
		r.Sales = []model.SaleWindow{{Service: "shop", Instances: []model.SaleInstance{{Presence: presence, SaleFeed: feed}}}}
	case t.database != nil:
		db := model.Database{Endpoint: model.Endpoint{Address: "db:5432", Database: "shop"}, Limits: model.ServerLimits{MaxConnections: 103, Reserved: 3}}
		sample := model.DatabaseSample{Period: model.Period{End: t.now}, Counts: model.SessionCounts{model.SessionIdle: 40}}
		if t.troubled(t.now) {
			t.database(&db, &sample)
		}
		db.Samples = []model.DatabaseSample{sample}
		r.Databases = []model.Database{db}
		in := model.InstanceWindow{Presence: presence}
		in.Endpoint.Role = "shop"
		// The pool is there for the budget alone.
		watched := model.Snapshot{Now: t.now, Databases: r.Databases, Pools: []model.PoolWindow{{PoolKey: orders, Expected: 1, Instances: []model.InstanceWindow{in}}}}
		budget.OfFleet(&watched, nil)
	case t.target != nil:
		r.Targets = []model.Target{{Name: "http://shop-1/poolwatch/feed"}}
		if t.troubled(t.now) {
			t.target(&r.Targets[0])
		}
	default:
		status := model.PoolStatus{Name: orders.Pool, Facts: cmp.Or(t.facts, model.AllFacts), Settings: model.Settings{Max: model.Known(10)}}
		in := model.InstanceWindow{Presence: presence, PoolFeed: model.PoolFeed{PoolStatus: status, Frames: t.poolFrames}}
		r.Pools = []model.PoolWindow{{PoolKey: orders, WaitBudget: model.DefaultWaitBudget, Instances: []model.InstanceWindow{in}}}
	}
	if since := epoch.Add(onset); t.cause != "" && t.now.After(since) {
		r.Findings = []model.Finding{{
			Cause: t.cause, PoolKey: orders, Since: since, Until: model.KnownIf(!t.troubled(t.now), since.Add(t.lasts)),
			Summary: "the summary", Do: "this", Avoid: "that",
		}}
	}
	return r
}

func evaluate(e *alerts.Evaluator, r *model.Report) []model.Alert {
	return slices.DeleteFunc(e.Evaluate(r.Snapshot, r.Findings, r.Advice), func(a model.Alert) bool { return a.Name == "PoolwatchWatchdog" })
}
