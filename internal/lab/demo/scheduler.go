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
	ungated = report.Drill{Name: "sale_ungated", About: "5,000 buyers at once, straight onto a pool of 200 that the rest of the shop shares."}
	gated   = report.Drill{Name: "sale_gated", About: "The same buyers, behind a gate with the advised permits."}
	queued  = report.Drill{Name: "sale_queued", About: "The same buyers, with stock reserved in Redis and orders written in batches."}
	sales   = []report.Drill{ungated, gated, queued}
)

// scheduler runs one workload at a time: the sales in turn, or what a visitor picks.
type scheduler struct {
	log *slog.Logger
	// changed says that next or automatic has changed.
	changed chan struct{}

	mu        sync.Mutex
	automatic bool
	next      *report.Drill
	current   *report.DrillRun
	interrupt context.CancelFunc
}

func newScheduler(log *slog.Logger) *scheduler {
	return &scheduler{log: log, changed: make(chan struct{}, 1), automatic: true, interrupt: func() {}}
}

func (s *scheduler) List() []report.Drill {
	list := slices.Clone(sales)
	for _, drill := range rehearse.Drills() {
		list = append(list, drill.Drill)
	}
	return list
}

func (s *scheduler) Start(name string) error {
	list := s.List()
	i := slices.IndexFunc(list, func(drill report.Drill) bool { return drill.Name == name })
	if i < 0 {
		return fmt.Errorf("there is no drill %q", name)
	}
	s.change(func() {
		s.next = &list[i]
		s.automatic = false
		s.interrupt()
	})
	return nil
}

func (s *scheduler) Resume() { s.change(func() { s.automatic = true }) }

func (s *scheduler) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *scheduler) Current() (report.DrillRun, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		return report.DrillRun{}, false
	}
	run := *s.current
	run.Automatic = s.automatic
	return run, true
}

func (s *scheduler) run(ctx context.Context, shop *rehearse.Shop, dashboard rehearse.Dashboard) {
	due := time.After(firstQuiet)
	turn := 0
	for number := 1; ; {
		var automatic *report.Drill
		select {
		case <-ctx.Done():
			return
		case <-s.changed:
		case <-due:
			automatic = &sales[turn%len(sales)]
			due = time.After(time.Second)
		}
		run, drill := s.begin(ctx, automatic)
		if drill == nil {
			continue
		}
		if drill == automatic {
			turn++
		}
		s.finish(run, s.execute(run, *drill, number, shop, dashboard))
		due = time.After(quiet)
		number++
	}
}

// begin takes a visitor's choice or else, if it may, the automatic one.
func (s *scheduler) begin(ctx context.Context, automatic *report.Drill) (context.Context, *report.Drill) {
	s.mu.Lock()
	defer s.mu.Unlock()
	drill := s.next
	if drill == nil && s.automatic {
		drill = automatic
	}
	if drill != nil {
		s.next = nil
		s.current = &report.DrillRun{Drill: *drill, Pool: rehearse.ShopPool, Span: report.Range{From: time.Now()}}
		ctx, s.interrupt = context.WithCancel(ctx)
		s.log.Info("starting", "run", drill.Name)
	}
	return ctx, drill
}

func (s *scheduler) execute(ctx context.Context, drill report.Drill, number int, shop *rehearse.Shop, dashboard rehearse.Dashboard) error {
	if !slices.Contains(sales, drill) {
		// The pool's name says nothing of the drill.
		pool := frame.PoolKey{Service: "rehearsal", Pool: fmt.Sprint("run-", number)}
		s.update(func(run *report.DrillRun) { run.Pool = pool })
		found, err := rehearse.Find(drill.Name)
		if err == nil {
			run := rehearse.Run{Drill: found, Variation: rehearse.Vary(1), Trouble: 30 * time.Second, Dashboard: dashboard, Pool: pool, Progress: s.report}
			_, err = run.Execute(ctx)
		}
		return err
	}
	plan := rehearse.SalePlan{NoGate: drill == ungated, Queue: drill == queued, Progress: func(done float64) { s.report("selling", done) }}
	if drill == gated {
		rep, _ := dashboard.Latest()
		plan.Permits = int(rep.AdviceOn(rehearse.ShopPool).Setting(report.SettingPermits).Recommended.Or(0))
	}
	result, err := shop.Sell(ctx, plan)
	if err == nil {
		s.log.Info("sold out", "run", drill.Name, "orders", result.Orders,
			"took", words.Seconds(result.Seconds), "back_office_p99", words.Seconds(result.BackOfficeP99), "balanced", result.Balanced)
	}
	return err
}

func (s *scheduler) report(phase string, done float64) {
	s.update(func(run *report.DrillRun) { run.Phase, run.Progress = phase, done })
}

func (s *scheduler) finish(ctx context.Context, err error) {
	s.update(func(run *report.DrillRun) {
		run.Phase, run.Span.To = "finished", time.Now()
		if ctx.Err() != nil {
			run.Phase = "stopped"
		} else if err != nil {
			run.Problem = err.Error()
			s.log.Error("a run failed", "run", run.Name, "error", err)
		}
		s.interrupt()
	})
}

func (s *scheduler) update(edit func(*report.DrillRun)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(s.current)
}
