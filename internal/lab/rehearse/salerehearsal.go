package rehearse

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/internal/report"
)

// betweenSales lets the dashboard see calm traffic, and then finish with the sale before.
const betweenSales = 4 * time.Second

// SaleRehearsal is one crowd, served in each of the ways that the sale can run.
type SaleRehearsal struct {
	Runs []SaleRun `json:"runs"`
	// Findings and Advice are the dashboard's after the ungated run.
	Findings []report.Finding `json:"findings"`
	Advice   report.Advice    `json:"advice"`
}

// SaleRun is one of those ways.
type SaleRun struct {
	Name string `json:"name"`
	SaleResult
	// Overdue is the seconds that callers waited on the pool beyond the budget, added up.
	Overdue float64 `json:"overdue"`
}

// Balanced reports whether every run's books balanced.
func (r SaleRehearsal) Balanced() bool {
	return !slices.ContainsFunc(r.Runs, func(run SaleRun) bool { return !run.Balanced })
}

// RehearseSale compares the sale ungated, under the 80% rule, with the advised permits, and queued.
func RehearseSale(ctx context.Context, buyers int, progress func(phase string, done float64)) (r SaleRehearsal, err error) {
	shop, err := OpenShop(ctx)
	if err != nil {
		return r, err
	}
	defer shop.Close()
	dashboard, err := shop.startDashboard(ctx)
	if err != nil {
		return r, err
	}
	const runs = 4
	sell := func(name string, plan SalePlan) error {
		from := float64(len(r.Runs)) / runs
		plan.Buyers = buyers
		plan.Progress = func(done float64) { progress(name, from+done/runs) }
		run, err := watchSale(ctx, shop, dashboard, plan)
		run.Name = name
		r.Runs = append(r.Runs, run)
		return err
	}
	if err := sell("ungated", SalePlan{NoGate: true}); err != nil {
		return r, err
	}
	rep, _ := dashboard.Latest()
	r.Findings = append([]report.Finding{}, rep.Findings...)
	r.Advice = rep.AdviceOn(ShopPool)
	rule := shopPoolSize * 4 / 5
	advised := int(r.Advice.Setting(report.SettingPermits).Recommended.Or(float64(rule)))
	if err := sell(fmt.Sprintf("80%% rule: %d permits", rule), SalePlan{Permits: rule}); err != nil {
		return r, err
	}
	if err := sell(fmt.Sprintf("advised: %d permits", advised), SalePlan{Permits: advised}); err != nil {
		return r, err
	}
	return r, sell("queued", SalePlan{Queue: true})
}

// startDashboard starts a private one that follows the shop until that closes.
func (s *Shop) startDashboard(ctx context.Context) (Dashboard, error) {
	dashboard, stop, err := startPrivate(ctx)
	if err != nil {
		return nil, err
	}
	s.env.atEnd(stop)
	return dashboard, dashboard.Watch(s.Sources)
}

func watchSale(ctx context.Context, shop *Shop, dashboard Dashboard, plan SalePlan) (run SaleRun, err error) {
	pause.For(ctx, betweenSales)
	o := Outcome{Pool: ShopPool, troubleBegan: time.Now()}
	run.SaleResult, err = shop.Sell(ctx, plan)
	if err != nil {
		return run, err
	}
	pause.For(ctx, betweenSales/2)
	o.Report, _ = dashboard.Latest()
	run.Overdue = o.Figures().Overdue
	return run, ctx.Err()
}
