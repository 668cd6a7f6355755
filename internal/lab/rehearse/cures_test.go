//go:build long

package rehearse

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/advise"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/lab/knee"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// harm is in the drill's own measure. Dials count for churn, and rejections where the gate is the fault.
func harm(drill string, f Figures) float64 {
	switch report.Cause(drill) {
	case diagnose.IdleChurn:
		return float64(f.Dials)
	case diagnose.GateTooTight:
		return f.Overdue + float64(f.Failed+f.Rejected)
	}
	return f.Overdue + float64(f.Failed)
}

// growByHalf is the rule of thumb: a pool that was over 90% in use gets half as many again.
func growByHalf(o Outcome) Tuning {
	t := o.Tuning
	for _, in := range o.Window().Instances {
		if 10*int(frame.MergePoolFrames(frame.OverTime, in.Frames).Active.Max) > 9*t.Max {
			t.Max = o.Tuning.Max * 3 / 2
		}
	}
	return t
}

// TestAdviceCutsTheHarmTenfold logs a line for each drill: the table in docs/figures.md.
func TestAdviceCutsTheHarmTenfold(t *testing.T) {
	curable := slices.DeleteFunc(Drills(), func(d Drill) bool { return !d.curable() })
	together(t, 2, curable, drillName, func(t *testing.T, drill Drill) {
		run := Run{Drill: drill, Variation: Vary(1)}
		if drill.Name == gateTooTight.Name {
			// Once it is cured only a few callers in a hundred wait, so a short run's p99 is mostly luck.
			run.Trouble = time.Minute
		}
		r, err := Rehearse(t.Context(), run)
		if err != nil || r.After == nil {
			t.Fatalf("no second run: %v\n%s", err, advise.Text(r.Advice))
		}
		run.Tuning = new(growByHalf(r.before))
		before, after, thumb := harm(r.Drill, r.Before), harm(r.Drill, *r.After), harm(r.Drill, execute(t, run).Figures())
		t.Logf("harm %.1f, advised %.1f, grown by half %.1f; served %d, advised %d", before, after, thumb, r.Before.Served, r.After.Served)
		if before == 0 || after > before/10 || r.After.Served < r.Before.Served*99/100 || !r.Stable {
			t.Errorf("before %+v\nafter %+v\nstable: %v\n%s", r.Before, *r.After, r.Stable, advise.Text(r.Advice))
		}
		if p := r.Predicted; p != nil {
			requireClose(t, "before", p.WaitP99Before, r.Before.WaitP99)
			requireClose(t, "after", p.WaitP99, r.After.WaitP99)
		}
	})
}

func requireClose(t *testing.T, run string, predicted, rehearsed float64) {
	t.Helper()
	t.Logf("wait p99 %s: predicted %s, rehearsed %s", run, words.Seconds(predicted), words.Seconds(rehearsed))
	if math.Abs(predicted-rehearsed) > max(0.25*rehearsed, 0.005) {
		t.Error("the prediction is off by more than 25% and 5 ms")
	}
}

// orderScript is the sale's own order statement, as a sweep runs it.
const orderScript = `\set product random(1, %d)
\set buyer random(1, 1000000000000)
WITH taken AS (UPDATE stock SET units = units - 1 WHERE product = :product AND units > 0 RETURNING product)
INSERT INTO swept_orders (product, buyer) SELECT product, :buyer FROM taken;`

func TestPermitsFromOneUngatedSaleComeCloseToASweepsBest(t *testing.T) {
	for _, products := range []int{1, 100} {
		t.Run(words.Count(products, "product"), func(t *testing.T) {
			shop, err := OpenShop(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			defer shop.Close()
			dashboard, err := shop.startDashboard(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			ungated, err := watchSale(t.Context(), shop, dashboard, SalePlan{NoGate: true, Products: products, Buyers: 10_000})
			if err != nil {
				t.Fatal(err)
			}
			rep, _ := dashboard.Latest()
			advice := rep.AdviceOn(ShopPool)
			permits := int(advice.Setting(report.SettingPermits).Recommended.Or(0))
			for _, f := range rep.Findings {
				t.Logf("%s: %s %q", f.Cause, f.Summary, f.Evidence)
			}
			t.Log(advise.Text(advice))
			if permits == 0 {
				t.Fatal("no gate is advised")
			}

			gated, err := watchSale(t.Context(), shop, dashboard, SalePlan{Permits: permits, Products: products, Buyers: 10_000})
			t.Logf("ungated %+v\ngated %+v", ungated, gated)
			if err != nil || gated.Overdue > ungated.Overdue/10 {
				t.Errorf("the harm was not cut tenfold: %v", err)
			}
			rep, _ = dashboard.Latest()
			if rep.AdviceOn(ShopPool).Setting(report.SettingPermits).IsChange() {
				t.Errorf("asked again:\n%s", advise.Text(rep.AdviceOn(ShopPool)))
			}
			if share := shareOfBest(t, shop, products, permits); share < 0.8 {
				t.Errorf("%d permits reach %.2f of the best", permits, share)
			}
		})
	}
}

func shareOfBest(t *testing.T, shop *Shop, products, permits int) (share float64) {
	shop.pool.Reset()
	localtest.Exec(t, shop.Sources.Database, "CREATE TABLE swept_orders (id bigserial PRIMARY KEY, product int, buyer bigint, UNIQUE (product, buyer))")
	workload, err := knee.Parse(fmt.Sprintf(orderScript, products))
	if err != nil {
		t.Fatal(err)
	}
	sweep, err := knee.Sweep{
		DSN: shop.Sources.Database, Script: workload, AllowWrites: true, Levels: []int{1, 2, 4, 8, 16, 32, 64, permits}, Max: 160,
		Repeats: 5, Step: 500 * time.Millisecond, LatencyLimit: 5 * time.Second,
	}.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var best, advised float64
	for _, p := range sweep.Curve {
		best = max(best, p.Throughput)
		if p.Concurrency == permits {
			advised = p.Throughput
		}
	}
	t.Logf("%d permits reach %.2f of the best: %v", permits, advised/best, sweep.Curve)
	return advised / best
}
