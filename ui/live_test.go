package ui_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/report/reporttest"
)

const ordersPage = "/pool?service=shop&pool=orders"

func poolPath(key frame.PoolKey) string {
	return "/pool?" + url.Values{"service": {key.Service}, "pool": {key.Pool}}.Encode()
}

// brief keeps the charts small, which is most of a browser test's time.
func brief(now time.Time) report.Range {
	return report.Range{From: now.Add(-30 * time.Second), To: now}
}

func TestEveryPageShowsAHostileNameAsTextAndFitsAPhone(t *testing.T) {
	evil := reporttest.Shop{PoolKey: frame.PoolKey{Service: hostile, Pool: hostile}, Rush: rush, Gated: true, Routes: 2}
	s := newSite(t, evil.Report(brief(moment)))
	incident := s.record(t)
	b := openTab(t, s.url("/"))
	b.emulate(390, 800, "dark")
	for path, want := range map[string]string{
		"/": hostile, "/pools": hostile, poolPath(evil.PoolKey): hostile, "/sale": hostile, "/database": hostile, "/advice": hostile,
		"/alerts": hostile, "/targets": hostile, "/incidents": hostile, incident: hostile,
		"/finding?" + evil.Report(brief(moment)).Findings[0].Query(): hostile, "/wall": hostile,
		"/drills": "rows.Close", "/runbooks/alerts": "PoolExhausted",
	} {
		b.visit(s.url(path))
		if text := b.text("main"); !strings.Contains(text, want) {
			t.Errorf("%s does not show %q:\n%s", path, want, text)
		}
		if n := b.eval(`document.querySelectorAll("main img, [onerror]").length`); n != "0" {
			t.Errorf("%s has %s injected elements", path, n)
		}
		if width := b.eval(`document.documentElement.scrollWidth`); width != "390" {
			t.Errorf("%s is %s pixels wide on a phone of 390", path, width)
		}
	}
}

func TestTheBrowserRefusesAnInlineScript(t *testing.T) {
	s := newSite(t, &report.Report{})
	b := openTab(t, s.url("/"))
	b.visit(s.url("/"))
	b.eval(`document.body.append(Object.assign(document.createElement("script"), {textContent: "window.ran = true"}))`)
	localtest.Eventually(t, "the violation", func() bool { return strings.Contains(strings.Join(b.takeProblems(), ""), "Content Security Policy") })
	if b.eval("window.ran") != "undefined" {
		t.Error("the script ran")
	}
}

func TestOverviewNeedsNoScrollingAndItsChartsShareACursor(t *testing.T) {
	s := newSite(t, fleetOf(500))
	b := openTab(t, s.url("/"))
	b.visit(s.url("/"))
	if height := b.eval("document.documentElement.scrollHeight"); height != "900" {
		t.Errorf("the page is %s pixels high in a window of 900", height)
	}
	b.mouse(chromedp.MouseMoved, "#churn .plot", 0.3)
	b.awaitText(`#connections [data-key="total"] b`, "80")
	b.await(`document.querySelector('#waits [data-key="waiters"] b').textContent === "0"`)
	b.mouse(chromedp.MouseMoved, "#churn .plot", 0.9)
	b.awaitText(`#connections [data-key="total"] b`, "200")
	b.await(`new Set([...document.querySelectorAll(".cursor")].map((c) => c.hidden || c.offsetLeft + c.closest(".chart").querySelector(".moment").textContent)).size === 1`)
}

func TestUpdatesKeepZoomScrollFocusAndSelection(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	b := openTab(t, s.url("/"))
	b.visit(s.url(ordersPage + "&range=1m"))

	b.drag("#connections .plot", 0.6, 0.8)
	const axis = `echarts.getInstanceByDom(document.querySelector("#waits .canvas")).getOption().xAxis[0]`
	b.await(axis + `.min === Number(new URL(location).searchParams.get("from"))`)
	b.click(`#connections [data-key="total"]`)
	b.click("#profile summary")
	b.click("#keep input[name=name]")
	run(b, chromedp.KeyEvent("half typed"))
	const state = `[` + axis + `.min, ` + axis + `.max, scrollY, document.activeElement.value, document.querySelector("#profile details").open,
		echarts.getInstanceByDom(document.querySelector("#connections .canvas")).getOption().legend[0].selected.total]`
	before := b.eval(state)
	if !strings.HasSuffix(before, ",half typed,true,false") || b.eval("scrollY") == "0" {
		t.Fatalf("the page did not take the reader's changes: %s", before)
	}
	ago := b.text(".lasted")
	s.publish(shop.Report(brief(moment.Add(time.Second))))
	b.await(fmt.Sprintf(`document.querySelector(".lasted").textContent !== %q`, ago))
	if after := b.eval(state); after != before {
		t.Errorf("an update changed %s to %s", before, after)
	}

	b.click(".verdict .back")
	b.awaitText(".lasted", "for 21 s")
	b.eval(`getSelection().selectAllChildren(document.querySelectorAll(".figure .value")[1])`)
	selected := b.eval("getSelection()")
	s.publish(shop.Report(brief(moment.Add(2 * time.Second))))
	b.awaitText(".lasted", "22 s")
	if after := b.eval("getSelection()"); after != selected || selected == "" {
		t.Errorf("an update changed the selection from %q to %q", selected, after)
	}
}

func TestPauseHoldsThePageUntilResumed(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	witness := openTab(t, s.url("/"))
	witness.visit(s.url("/alerts"))
	b := openTab(t, s.url("/"))
	b.visit(s.url("/alerts"))
	b.click("#pause")
	b.await(`document.title.startsWith("PAUSED")`)
	s.publish(shop.Report(brief(moment.Add(5 * time.Second))))
	witness.awaitText("#firing", "for 25 s")
	if text := b.text("#firing"); !strings.Contains(text, "for 20 s") {
		t.Errorf("the paused page changed:\n%s", text)
	}
	b.click("#pause")
	b.awaitText("#firing", "for 25 s")
}

func TestStatesFollowOneAnotherOnOnePage(t *testing.T) {
	s := newSite(t, nil)
	b := openTab(t, s.url("/"))
	b.visit(s.url("/"))
	expect := func(title, text string) {
		t.Helper()
		b.await(fmt.Sprintf("document.title.startsWith(%q)", title))
		b.awaitText("main", text)
	}
	expect("STARTING", "fills in by itself")
	s.publish(&report.Report{})
	expect("NO POOLS", "poolwatch serve --target")
	s.publish(shop.Report(brief(rush.From)))
	expect("OK", "at least 99% of callers wait less")
	stale := shop.Report(brief(rush.From))
	stale.Pools[0].Instances[0].Stale = true
	s.publish(stale)
	expect("STALE", "no news from shop-1")

	s.stop()
	b.await(`document.title.startsWith("DISCONNECTED") && document.querySelector(".lost").checkVisibility()`)
	b.click("#pause")
	if title := b.eval("document.title"); !strings.HasPrefix(title, "DISCONNECTED") {
		t.Errorf("pausing while disconnected brought back %q", title)
	}
	s.publish(shop.Report(brief(moment)))
	s.start()
	expect("EXHAUSTED", "one row's lock")
	b.await(`!document.querySelector(".lost").checkVisibility()`)
	for _, problem := range b.takeProblems() {
		if !strings.Contains(problem, "net::ERR_") { // the stream's, while the site was stopped
			t.Error(problem)
		}
	}
}

func TestAPageThatWasLeftOpensNoStreamUntilItIsShownAgain(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	b := openTab(t, s.url("/"))
	b.visit(s.url("/targets"))
	const streamsOpened = `(() => {
		let opened = 0;
		window.EventSource = new Proxy(EventSource, { construct: (real, args) => (opened++, new real(...args)) });
		dispatchEvent(new Event("pagehide"));
		document.dispatchEvent(new Event("visibilitychange"));
		const whileAway = opened;
		dispatchEvent(new PageTransitionEvent("pageshow", { persisted: true }));
		return [whileAway, opened];
	})()`
	if got := b.eval(streamsOpened); got != "0,1" {
		t.Errorf("the streams opened while it was away, and in all: %s", got)
	}
}

func TestAControlIsPreviewedAppliedAndUndone(t *testing.T) {
	two := shop
	two.Instances = 2
	s := newSite(t, two.Report(brief(moment)))
	b := openTab(t, s.url("/"))
	b.visit(s.url("/advice"))
	b.click(`[data-key="permitscheckout"] button`)
	b.awaitText("#preview", "12 × 2 instances = 24 in all, against 320 now")
	if controls := s.inForce(); len(controls) > 0 {
		t.Fatalf("the preview applied %v", controls)
	}
	b.click("#preview .primary")
	b.awaitText(".in-force", "taken by 1 of 2 instances")
	b.awaitText(".in-force", "shop-2: it has no control token")
	if c := s.inForce()[0]; c.PoolKey != orders || c.Gate != "checkout" || c.Value != 12 || c.Until.Sub(c.Since) != time.Hour {
		t.Errorf("applied %+v", c)
	}
	b.click(".in-force button")
	localtest.Eventually(t, "the undo", func() bool { return len(s.inForce()) == 0 })
}

func TestAnEndTimeIsReadInTheBrowsersZoneAndThePreviewSaysWhatItReplaces(t *testing.T) {
	s := newSite(t, shop.Report(brief(moment)))
	if err := s.Apply(frame.Control{ID: "1", Kind: frame.ControlPermits, PoolKey: orders, Gate: "checkout", Value: 3, By: "ann"}); err != nil {
		t.Fatal(err)
	}
	b := openTab(t, s.url("/"))
	b.inZone("Asia/Kathmandu")
	b.visit(s.url("/advice"))
	end := time.Now().Add(2 * time.Hour).Truncate(time.Minute)
	typed := end.In(time.FixedZone("", 5*3600+45*60)).Format("15:04")
	b.eval(`document.querySelector('[data-key="permitscheckout"] [name=for]').value = "` + typed + `"`)
	b.click(`[data-key="permitscheckout"] button`)
	for _, want := range []string{"It replaces 3 permits at checkout, applied by ann.", "No instance will take it", "shop-1: it has no control token"} {
		b.awaitText("#preview", want)
	}
	b.click("#preview .primary")
	localtest.Eventually(t, "the control", func() bool { return len(s.inForce()) == 2 })
	if got := s.inForce()[1].Until; !got.Equal(end) {
		t.Errorf("%s in Kathmandu was taken for %s, want %s", typed, got, end)
	}
}

func TestSearchNarrowsThePoolsAsOneTypes(t *testing.T) {
	s := newSite(t, fleetOf(500))
	b := openTab(t, s.url("/"))
	b.visit(s.url("/pools"))
	b.click("input[type=search]")
	run(b, chromedp.KeyEvent("123 WR"))
	b.await(`document.querySelectorAll("tbody tr").length === 1 && location.search === "?q=123+WR"`)
	b.awaitText("tbody", "service-123 / writes")
}
