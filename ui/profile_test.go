package ui_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/reporttest"
)

const topRow = "#profile .rows tbody"

func TestOneDragSaysWhichRouteAteThePoolAndWhatItWaitedOn(t *testing.T) {
	s := newSite(t, shop.Report(upTo(rush.To)))
	s.record(t)
	s.publish(shop.Report(brief(rush.From.Add(4 * time.Minute))))
	b := openTab(t, s.url("/"))
	b.visit(s.url("/?range=5m"))
	if text := b.text(topRow); strings.Contains(text, "187") {
		t.Fatalf("before the drag, the first row is %q", text)
	}
	// The rush is the second fifth of the range, and only history has it.
	b.drag("#connections .plot", 0.28, 0.38)
	for _, want := range []string{"187", reporttest.RushRoute, "lock", "UPDATE orders SET stock"} {
		b.awaitText(topRow, want)
	}
	b.awaitText("#waiting tbody tr", reporttest.RushRoute)
	b.awaitText(`#connections [data-key="lock"] b`, "187")

	b.click(`[aria-label="Split connections"] a:last-child`)
	b.awaitText(`#connections [data-key="POST /checkout"] b`, "1")
	b.await(`location.search.includes("by=route") && location.search.includes("from=") && !document.querySelector('#connections [data-key="lock"]')`)
	const stacked = `{
		const { series, dataset } = echarts.getInstanceByDom(document.querySelector("#connections .canvas")).getOption();
		Math.round(series.filter((s) => s.stack).reduce((sum, s) => sum + dataset[s.datasetIndex].source[s.encode.y][1], 0));
	}`
	if sum := run(b, chromedp.Evaluate[int](stacked)); sum < reporttest.Max-2 || sum > reporttest.Max+2 {
		t.Errorf("the routes add up to %d of a full pool's %d", sum, reporttest.Max)
	}
}

func TestAnOpenRowStaysOpenAsItsRankChanges(t *testing.T) {
	few := shop
	few.Routes = 1
	s := newSite(t, few.Report(brief(rush.From)))
	b := openTab(t, s.url("/"))
	b.visit(s.url("/"))
	key := b.eval(`document.querySelector("` + topRow + `").dataset.key`)
	if strings.Contains(b.text(topRow), "store.go:17") {
		t.Fatal("a closed row shows its stack")
	}
	b.click(topRow + " .route")
	s.publish(few.Report(brief(moment)))
	b.awaitText(topRow, "lock")
	if text := b.text(`#profile [data-key="` + key + `"]`); !strings.Contains(text, "store.go:17") || !strings.Contains(text, "SELECT") {
		t.Errorf("the row that was opened shows %q", text)
	}
	if got := b.eval(`[document.querySelectorAll("#profile [open]").length, document.documentElement.scrollHeight]`); got != "1,900" {
		t.Errorf("the open rows and the page's height are %s", got)
	}
}

func TestARouteMayBeCalledAnything(t *testing.T) {
	names := []string{hostile, "max", "backdrop", "other routes", "__proto__", strings.Repeat("/long", 40)}
	many := shop
	many.Routes = len(names)
	rep := many.Report(brief(moment))
	paths := rep.Pools[0].Instances[0].Names.Paths
	for id := range paths {
		paths[id], names = frame.Path{Route: names[0], Stack: frame.Stack{{Function: hostile, File: hostile}}}, names[1:]
	}
	s := newSite(t, rep)
	b := openTab(t, s.url("/"))
	b.emulate(390, 800, "light")
	b.visit(s.url(ordersPage + "&by=route"))
	b.eval(`document.querySelectorAll("#profile details").forEach((row) => (row.open = true))`)
	b.mouse(chromedp.MouseMoved, "#connections .plot", 0.8)
	b.awaitText(`#connections [data-key="max"] b`, "200")
	b.await(`document.querySelectorAll("#connections .key.area").length === 6 && document.querySelector('[data-key="max (route)"]')`)
	b.mouse(chromedp.MouseMoved, `#connections [data-key*="onerror"]`, 0.5)
	b.awaitText(".tip", hostile)
	if got := b.eval(`[document.querySelectorAll("main img, .tip img").length, document.documentElement.scrollWidth]`); got != "0,390" {
		t.Errorf("the injected elements and the page's width are %s", got)
	}
}

func TestAPoolWithNoProfileKeepsItsChartAndSaysWhatWouldGiveItOne(t *testing.T) {
	plain := shop
	plain.Routes = 0
	metricsOnly := func(w *report.PoolWindow) { w.Instances[0].Facts &^= frame.FactProfile }
	for want, change := range map[string]func(*report.PoolWindow){
		"There is no profile in this range": func(*report.PoolWindow) {},
		"shows no session of this pool":     metricsOnly,
		"Add its server with --database":    func(w *report.PoolWindow) { metricsOnly(w); w.Database = nil },
		"or what they do":                   func(w *report.PoolWindow) { metricsOnly(w); w.Instances[0].Driver = frame.DriverRedis },
	} {
		rep := plain.Report(brief(moment))
		change(&rep.Pools[0])
		for _, path := range []string{"/", ordersPage + "&by=route"} {
			_, page := newSite(t, rep).get(t, path)
			if !strings.Contains(page, want) || !strings.Contains(page, `active <b data-peak="200"`) || strings.Contains(page, "by route") {
				t.Errorf("%s lacks %q or its chart, or offers a split", path, want)
			}
		}
	}
}
