package ui_test

import (
	"fmt"
	"strings"
	"testing"
)

var wallScreen = look{1920, 1080, "dark"}

func TestTheWallShowsTheChosenInLargeFiguresAndRecoversByItself(t *testing.T) {
	rep := spikedNow.Report(brief(moment))
	rep.Pools = append(rep.Pools, sheddingPool("tickets/seats"), calmPool("mail/outbox", 1))
	s := newSite(t, rep)
	b := openTab(t, s.url("/"))
	b.emulate(wallScreen.width, wallScreen.height, wallScreen.scheme)
	b.visit(s.url("/wall/choose"))
	for _, choice := range []string{"shop", "shop / orders", "tickets / seats"} {
		b.click(fmt.Sprintf("input[value=%q]", choice))
	}
	b.click("form .primary")
	b.await(`document.documentElement.dataset.link === "live" && document.querySelectorAll(".tile").length === 3`)
	b.expect("on the wall", map[string]string{
		`[data-key="shop / orders"] .state`: "exhausted", `[data-key="shop / orders"] .named`: "POST /checkout", `[data-key="shop: the sale"]`: "stock left 31,000",
		`[data-key="tickets / seats"] .state`: "shedding", `[data-key="tickets / seats"] .bad`: "refused 180/s",
	})
	const smallest = `Math.min(...[...document.querySelectorAll(".tile :is(dd, .state, h2)")].map((e) => parseFloat(getComputedStyle(e).fontSize)))`
	if fits := b.eval(smallest + ` >= 48 && document.documentElement.scrollHeight === 1080`); fits != "true" {
		t.Errorf("the wall scrolls, or has figures of %s pixels", b.eval(smallest))
	}

	s.stop()
	b.await(`document.querySelector(".lost").checkVisibility() && !document.querySelector(".tile .state").checkVisibility({ visibilityProperty: true })`)
	s.publish(nil)
	s.start()
	b.awaitText("main", "Starting")
	s.publish(spikedNow.Report(brief(rush.From)))
	b.awaitText(`[data-key="shop / orders"] .state`, "ok")
	b.expect("once a pool has gone", map[string]string{`[data-key="tickets / seats"] .state`: "no data"})
	for _, problem := range b.takeProblems() {
		if !strings.Contains(problem, "net::ERR_") { // the stream's, while the site was stopped
			t.Error(problem)
		}
	}
}

func TestAFullWallCutsNothingOffAndSaysWhatItLeftOut(t *testing.T) {
	rep, query := reportOf(), ""
	for i := range 8 {
		name := fmt.Sprint("service-", i, "/main")
		rep.Pools, query = append(rep.Pools, calmPool(name, 100)), query+"&pool="+name
	}
	s := newSite(t, rep)
	b := openTab(t, s.url("/"))
	b.visit(s.url("/wall?" + query))
	b.audit("a full wall", wallScreen)
	const inside = `[...document.querySelectorAll(".tile")].filter((t) => t.scrollHeight <= t.clientHeight + 1 && t.getBoundingClientRect().bottom < 1080).length`
	if n := b.eval(inside); n != "6" || !strings.Contains(b.text(".footer"), "2 more were chosen") {
		t.Errorf("%s tiles fit, above %q", n, b.text(".footer"))
	}
}

func TestTheWallCountsAsRefusedWhomAComparisonDoes(t *testing.T) {
	w := sheddingPool("tickets/seats")
	for i := range w.Instances[0].Gates[0].Frames {
		w.Instances[0].Gates[0].Frames[i].Cancelled = 5
	}
	if _, page := newSite(t, reportOf(w)).get(t, "/wall"); !strings.Contains(page, "<dd>200/s</dd>") {
		t.Error("those who gave up at the gate are left out")
	}
}
