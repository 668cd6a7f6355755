package ui_test

import (
	"strings"
	"testing"

	"github.com/poolwatch/poolwatch/internal/report"
)

func TestTheSessionsChartDrawsTheBudgetThatTheTileShows(t *testing.T) {
	claims := []report.Claim{{Pool: orders, Total: 36}}
	server := &report.Budget{Kind: report.LimitServer, Allowed: 97, Claims: claims, Claimed: 36}
	database := &report.Budget{Kind: report.LimitDatabase, Name: "shop", Allowed: 20, Claims: claims, Claimed: 36}
	pageUnder := func(budgets ...*report.Budget) string {
		rep := shop.Report(brief(moment))
		rep.Databases[0].Budgets = budgets
		_, page := newSite(t, rep).get(t, "/database")
		return page
	}

	page := pageUnder(server, database)
	for _, want := range []string{`"value">36 of 20<`, `budget <b data-peak="20"`, `server limit <b data-peak="97"`} {
		if !strings.Contains(page, want) {
			t.Errorf("under a database's limit, the page lacks %s", want)
		}
	}
	page = pageUnder(server)
	if !strings.Contains(page, `budget <b data-peak="97"`) || strings.Contains(page, `data-key="server limit"`) {
		t.Error("under the server's limit alone, the chart should have one line, the budget of 97")
	}
}

func TestTheSessionsChartHasTheBudgetOnlyWhereItTellsSomething(t *testing.T) {
	rep := shop.Report(brief(moment))
	s := newSite(t, rep)
	drawn := func(path string) bool {
		_, page := s.get(t, path)
		return strings.Contains(page, `data-key="budget"`)
	}
	if !drawn("/database") || drawn("/database?name=db:5432/shop&"+rangeQuery(spike)) {
		t.Error("the present lacks the budget, or the past has today's")
	}
	for i := range rep.Databases[0].Samples {
		rep.Databases[0].Samples[i].Counts = report.SessionCounts{report.SessionIdle: 5}
	}
	s.publish(rep)
	if drawn("/database") {
		t.Error("a line at 247 flattens 5 sessions")
	}
}
