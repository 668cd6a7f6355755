package demo

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/rehearse"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// The quiet before the first sale shows the dashboard what is usual. That
	// between two lets the pool shrink, and the reader read.
	firstQuiet = 4 * time.Second
	quiet      = 15 * time.Second
)

var (
	ungated = report.Drill{Name: "sale_ungated", About: "5,000 buyers at once, straight onto a pool of 200 that the back office shares."}
	gated   = report.Drill{Name: "sale_gated", About: "The same buyers, behind a gate with the advised permits."}
	queued  = report.Drill{Name: "sale_queued", About: "The same buyers, with stock reserved in Redis and orders written in batches."}
	sales   = []report.Drill{ungated, gated, queued}
)

// director runs one workload at a time: the sales in turn, or what a visitor picks.
type director struct {
	log *slog.Logger
	// woken says that next or automatic has changed.
	woken chan struct{}

	mu        sync.Mutex
	automatic bool
	next      *report.Drill
	current   *report.DrillRun
	interrupt context.CancelFunc
}

func newDirector(log *slog.Logger) *director {
	return &director{log: log, woken: make(chan struct{}, 1), automatic: true, interrupt: func() {}}
}

func (d *director) List() []report.Drill {
	list := slices.Clone(sales)
	for _, drill := range rehearse.Drills() {
		list = append(list, drill.Drill)
	}
	return list
}

func (d *director) Start(name string) error {
	list := d.List()
	i := slices.IndexFunc(list, func(drill report.Drill) bool { return drill.Name == name })
	if i < 0 {
		return fmt.Errorf("there is no drill %q", name)
	}
	d.change(func() {
		d.next, d.automatic = &list[i], false
		d.interrupt()
	})
	return nil
}

func (d *director) Resume() { d.change(func() { d.automatic = true }) }

func (d *director) change(edit func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	edit()
	select {
	case d.woken <- struct{}{}:
	default:
	}
}

func (d *director) Current() (report.DrillRun, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.current == nil {
		return report.DrillRun{}, false
	}
	run := *d.current
	run.Automatic = d.automatic
	return run, true
}

func (d *director) direct(ctx context.Context, shop *rehearse.Shop, board dashboard) {
	due, turn := time.After(firstQuiet), 0
	for number := 1; ; {
		var automatic *report.Drill
		select {
		case <-ctx.Done():
			return
		case <-d.woken:
		case <-due:
			automatic, due = &sales[turn%len(sales)], time.After(time.Second)
		}
		run, drill := d.begin(ctx, automatic)
		if drill == nil {
			continue
		}
		if drill == automatic {
			turn++
		}
		d.finish(run, d.perform(run, *drill, number, shop, board))
		due, number = time.After(quiet), number+1
	}
}

// begin takes a visitor's choice or else, if it may, the automatic one.
func (d *director) begin(ctx context.Context, automatic *report.Drill) (context.Context, *report.Drill) {
	d.mu.Lock()
	defer d.mu.Unlock()
	drill := d.next
	if drill == nil && d.automatic {
		drill = automatic
	}
	if drill != nil {
		d.next, d.current = nil, &report.DrillRun{Drill: *drill, Pool: rehearse.ShopPool, Since: time.Now()}
		ctx, d.interrupt = context.WithCancel(ctx)
		d.log.Info("starting", "run", drill.Name)
	}
	return ctx, drill
}

func (d *director) perform(ctx context.Context, drill report.Drill, number int, shop *rehearse.Shop, board dashboard) error {
	if !slices.Contains(sales, drill) {
		// The pool's name says nothing of the drill.
		pool := frame.PoolKey{Service: "rehearsal", Pool: fmt.Sprint("run-", number)}
		d.update(func(run *report.DrillRun) { run.Pool = pool })
		found, err := rehearse.Find(drill.Name)
		if err == nil {
			_, err = rehearse.Run{Drill: found, Variation: rehearse.Vary(1), Trouble: 30 * time.Second, Dashboard: board, Pool: pool, Progress: d.report}.Perform(ctx)
		}
		return err
	}
	plan := rehearse.SalePlan{NoGate: drill == ungated, Queue: drill == queued, Progress: func(done float64) { d.report("selling", done) }}
	if drill == gated {
		plan.Permits = board.advisedPermits()
	}
	result, err := shop.Sell(ctx, plan)
	if err == nil {
		d.log.Info("sold out", "run", drill.Name, "orders", result.Orders, "took", saySeconds(result.Seconds), "back_office_p99", saySeconds(result.BackOfficeP99), "balanced", result.Balanced)
	}
	return err
}

func saySeconds(s float64) string { return words.Duration(time.Duration(s * float64(time.Second))) }

func (d *director) report(phase string, done float64) {
	d.update(func(run *report.DrillRun) { run.Phase, run.Progress = phase, done })
}

func (d *director) finish(ctx context.Context, err error) {
	d.update(func(run *report.DrillRun) {
		run.Done, run.Phase = true, "finished"
		if ctx.Err() != nil {
			run.Phase = "stopped"
		} else if err != nil {
			run.Problem = err.Error()
			d.log.Error("a run failed", "run", run.Name, "error", err)
		}
		d.interrupt()
	})
}

func (d *director) update(edit func(*report.DrillRun)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	edit(d.current)
}
