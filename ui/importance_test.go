package ui_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

func TestTheOverviewOpensOnHarmThenSheddingThenTheBusiest(t *testing.T) {
	quiet, busy, shedding := calmPool("a/quiet", 0.01), calmPool("b/busy", 1), sheddingPool("c/gated")
	for i := range busy.Instances[0].Frames {
		f := &busy.Instances[0].Frames[i]
		f.Opened, f.Closed = frame.OpenCounts{}, frame.CloseCounts{}
	}
	s := newSite(t, reportOf(quiet, busy))
	b := openTab(t, s.url("/"))
	b.visit(s.url("/"))
	b.expect("when all is well", map[string]string{
		".timeline h2": "b / busy", ".verdict h1": "All 2 pools", ".verdict .aside": "on 2 instances", "#churn": "No connection was opened or closed",
	})

	s.publish(reportOf(quiet, busy, shedding))
	b.await(`document.title.startsWith("SHEDDING")`)
	b.expect("beside a gate that sheds", map[string]string{".timeline h2": "c / gated", ".verdict": "the gate checkout refuses 45% of its callers", ".figures": "180/s"})

	s.publish(reportOf(quiet, busy, shedding, spikedNow.Window(brief(moment))))
	b.awaitText(".timeline h2", "shop / orders")
}

func TestDatabaseOpensOnTheServerInTroubleAndItsBlockerStays(t *testing.T) {
	withHealthyFirst := func(rep *report.Report) *report.Report {
		healthy := shop.Report(brief(rush.From)).Databases[0]
		healthy.Endpoint.Address, healthy.Samples[len(healthy.Samples)-1].End = "archive:5432", rep.Now
		rep.Databases = []report.Database{healthy, rep.Databases[0]}
		return rep
	}
	caught := spiked.Report(brief(spike.To))
	s := newSite(t, withHealthyFirst(caught))
	b := openTab(t, s.url("/"))
	b.visit(s.url("/database"))
	b.expect("during the spike", map[string]string{
		".timeline h2": "db:5432/shop", `.choices [aria-current="true"]`: "pool exhausted", `.choices [aria-current="false"] .state`: "ok", "#blockers": "4001",
	})
	for _, c := range []struct {
		ago    time.Duration
		listed bool
	}{{10 * time.Second, true}, {20 * time.Second, false}} {
		rep := afterSpike(c.ago)
		rep.Databases[0].Blockers, rep.Warnings = caught.Databases[1].Blockers, []string{c.ago.String() + " later"}
		s.publish(withHealthyFirst(rep))
		b.awaitText("main", rep.Warnings[0])
		if listed := strings.Contains(b.text("#blockers"), "4001"); listed != c.listed {
			t.Errorf("%s later, the blocker is listed: %t", c.ago, listed)
		}
	}
}

func TestADeployIsMarkedAndItsSlowedRouteIsPointedOut(t *testing.T) {
	s := newSite(t, nil)
	s.publishAndRecord(t, reportOf(calmPool("mail/outbox", 5), deployedPool("search/index")))
	b := openTab(t, s.url("/"))
	b.visit(s.url("/"))
	b.expect("before it hurts", map[string]string{".verdict .word": "ok", "#slowed": "POST /checkout holds its connection 3 times as long in version v1.5.0"})
	b.click("#slowed a")
	b.awaitText("#deploys", "Version v1.5.0 followed v1.4.0 on 1 instance")
	b.await(`document.querySelector("#connections canvas")`)
	b.expect("on the pool's page", map[string]string{
		"#deploys tr:has(.bad) th": "POST /checkout", "#routes tr:has(.bad) th": "version v1.5.0", `#routes [data-key="search-3"] .bad`: "× 3", `#routes [data-key="search-2"]`: "left",
	})
	// The instance that left is in every step of the past that it served: two of 200 throughout.
	const drawn = `{
		const { series, dataset } = echarts.getInstanceByDom(document.querySelector("#connections .canvas")).getOption();
		const max = series.find((s) => s.name === "max");
		[series.find((s) => s.id === "backdrop").markLine.data.map((mark) => mark.name), [...new Set(dataset[max.datasetIndex].source[max.encode.y])]].join(" ");
	}`
	if got := run(b, chromedp.Evaluate[string](drawn)); got != "deploy v1.5.0 400" {
		t.Errorf("the chart's marks and maxima are %q", got)
	}

	later := reportOf()
	later.Now = moment.Add(3 * time.Hour)
	s.publishAndRecord(t, later)
	b.visit(s.url("/pool?service=search&pool=index&" + rangeQuery(brief(moment))))
	b.expect("hours later", map[string]string{"#deploys tr:has(.bad) th": "POST /checkout", "#instances": "search-2", "#routes tr:has(.bad) th": "search-3"})
	if got := run(b, chromedp.Evaluate[string](drawn)); got != "deploy v1.5.0 400" {
		t.Errorf("hours later, the chart's marks and maxima are %q", got)
	}
}

func TestASlowedRouteIsStillPointedOutAfterARestart(t *testing.T) {
	s, dir, deployed := newSite(t, nil), t.TempDir(), deployedPool("search/index")
	s.restart(t, dir)
	s.publishAndRecord(t, reportOf(deployed))
	s.restart(t, dir)
	deployed.Deploys = nil
	rolledBack := deployed
	rolledBack.Instances = deployed.Instances[:1]
	for name, c := range map[string]struct {
		pool  report.PoolWindow
		later time.Duration
		told  bool
	}{
		"soon after": {deployed, time.Second, true}, "after a rollback": {rolledBack, time.Second, false}, "after an hour": {deployed, time.Hour, false},
	} {
		rep := reportOf(c.pool)
		rep.Now = moment.Add(c.later)
		s.publish(rep)
		for _, path := range []string{"/", "/pools", "/wall"} {
			if _, page := s.get(t, path); strings.Contains(page, "3 times as long") != c.told {
				t.Errorf("%s, %s points it out: %t", name, path, !c.told)
			}
		}
	}
}
