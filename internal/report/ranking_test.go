package report_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

func TestARankingIsTheMeanOverThePartOfItsRangeThatHasData(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(1_800_000_000+int64(second), 0) }
	row := func(path, statement frame.ID, n float32) frame.ProfileRow {
		return frame.ProfileRow{RowKey: frame.RowKey{Path: path, Statement: statement, Doing: frame.DoingLock}, Connections: n}
	}
	begin := frame.Site{Function: "shop/store.begin"}
	names := frame.Names{Statements: map[frame.ID]string{9: "SELECT 1"}, Paths: map[frame.ID]frame.Path{
		1: {Route: "GET /cart", Stack: frame.Stack{begin, {Function: "shop.cart", Line: 1}}},
		2: {Route: "GET /cart", Stack: frame.Stack{begin, {Function: "shop.cart", Line: 2}}},
		3: {Stack: frame.Stack{begin, {Function: "shop.settle"}}},
	}}
	timeline := report.Timeline{Names: names, Profiles: []frame.Profile{
		// One of its ten seconds is in the range. Then comes a gap.
		{Period: frame.Period{End: at(1), Span: 10 * time.Second}, Rows: []frame.ProfileRow{row(3, 9, 20)}, Paths: []frame.PathUse{{Path: 3, Attempts: 5}}},
		// The paths 7 and 8, and the statement 6, have no names.
		{Period: frame.Period{End: at(9), Span: 3 * time.Second}, Rows: []frame.ProfileRow{row(1, 9, 6), row(2, 9, 4), row(7, 6, 1), row(8, 0, 1)},
			Paths: []frame.PathUse{{Path: 1, Waiting: 8}, {Path: 2, Waiting: 4}, {Path: 7, Waiting: 4}}},
		{Period: frame.Period{End: at(12), Span: time.Second}, Rows: []frame.ProfileRow{row(3, 9, 100)}},
	}}
	ranked := func(path, statement frame.ID, title string, n float64) report.RankedRow {
		return report.RankedRow{
			Key: row(path, statement, 0).RowKey, Title: title, Path: names.Paths[path], Statement: names.Statements[statement], Connections: n, Share: n / 14,
		}
	}
	want := report.Ranking{
		Covered: 4 * time.Second, Connections: 14,
		Rows:    []report.RankedRow{ranked(3, 9, "shop.settle", 5), ranked(1, 9, "GET /cart", 4.5), ranked(2, 9, "GET /cart", 3), ranked(0, 0, "other", 1.5)},
		Holding: []report.RankedTitle{{Title: "GET /cart", Mean: 7.5, Share: 7.5 / 14}, {Title: "shop.settle", Mean: 5, Share: 5.0 / 14}, {Title: "other", Mean: 1.5, Share: 1.5 / 14}},
		Waiting: []report.RankedTitle{{Title: "GET /cart", Mean: 9, Share: 0.75}, {Title: "other", Mean: 3, Share: 0.25}},
	}
	if diff := cmp.Diff(want, timeline.Ranking(report.Range{From: at(0), To: at(10)}), cmpopts.EquateApprox(1e-6, 0)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestARankingCoversNoTimeTwice(t *testing.T) {
	start := time.Unix(1_800_000_000, 0)
	var timeline report.Timeline
	for i, seconds := range []int{1, 1, 1, 3} {
		period := frame.Period{End: start.Add(time.Duration(i+1) * time.Second), Span: time.Duration(seconds) * time.Second}
		timeline.Profiles = append(timeline.Profiles, frame.Profile{Period: period, Rows: []frame.ProfileRow{{Connections: 6}}})
	}
	got := timeline.Ranking(report.Range{From: start, To: start.Add(4 * time.Second)})
	if got.Covered != 4*time.Second || got.Connections < 5.99 || got.Connections > 6.01 {
		t.Errorf("it covers %s, with %g connections", got.Covered, got.Connections)
	}
}
