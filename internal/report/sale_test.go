package report_test

import (
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func saleInstance(name string, stock int32, status frame.SaleStatus) report.SaleInstance {
	f := frame.SaleFrame{Period: frame.Period{End: noon, Span: frame.FrameLength}, StockLeft: frame.Steady(stock)}
	return report.SaleInstance{Presence: report.Presence{Instance: name}, SaleFeed: frame.SaleFeed{SaleStatus: status, Frames: []frame.SaleFrame{f}}}
}

func auditedAgo(age time.Duration, ordered int64) []frame.Books {
	return []frame.Books{{Product: "7", Ordered: ordered, Audited: noon.Add(-age)}}
}

func TestASaleSaysWhatCannotBeSeenOfIt(t *testing.T) {
	for name, c := range map[string]struct {
		status frame.SaleStatus
		stale  bool
		says   string
	}{
		"a fresh audit":                    {status: frame.SaleStatus{Books: auditedAgo(time.Second, 0)}},
		"no products":                      {},
		"a new product":                    {status: frame.SaleStatus{Products: 1, Books: []frame.Books{{Followed: noon}}}},
		"a million orders, audited slowly": {status: frame.SaleStatus{Books: auditedAgo(25*time.Second, 1_000_000)}},
		"many products, audited in turn":   {status: frame.SaleStatus{Products: 900, Books: auditedAgo(95*time.Second, 0)}},
		"an old audit":                     {status: frame.SaleStatus{Books: auditedAgo(10*time.Second, 0)}, says: "no recent audit"},
		"no audit ever":                    {status: frame.SaleStatus{Books: []frame.Books{{Product: "7"}}}, says: "no recent audit"},
		"a silent instance":                {stale: true, says: "No instance"},
		"Redis down":                       {status: frame.SaleStatus{Products: 1, Books: auditedAgo(0, 0), Blind: []frame.Blindness{frame.BlindRedis}}, says: "shop-1 cannot reach Redis"},
		"PostgreSQL down, nothing on sale": {status: frame.SaleStatus{Blind: []frame.Blindness{frame.BlindPostgres}}, says: "cannot read PostgreSQL"},
	} {
		in := saleInstance("shop-1", 0, c.status)
		in.Stale = c.stale
		got := report.SaleWindow{Instances: []report.SaleInstance{in}}.Unseen(noon)
		if (got == "") != (c.says == "") || !strings.Contains(got, c.says) {
			t.Errorf("%s: %q, want %q", name, got, c.says)
		}
	}
}

func TestASalesFiguresComeOnlyFromInstancesThatSeeThem(t *testing.T) {
	blind := saleInstance("blind", 900, frame.SaleStatus{Products: 1, Blind: []frame.Blindness{frame.BlindRedis}})
	unexplained := saleInstance("old audit", 800, frame.SaleStatus{Books: auditedAgo(time.Minute, 0)})
	seeing := saleInstance("seeing", 5, frame.SaleStatus{Products: 1, Books: auditedAgo(0, 0)})
	w := report.SaleWindow{Instances: []report.SaleInstance{blind, unexplained, seeing}}
	if got := w.Current(noon, time.Second, frame.SaleStatus.SeesStock).StockLeft.Last; got != 5 {
		t.Errorf("the stock is %d", got)
	}
	w.Instances = w.Instances[:2]
	if got := w.Current(noon, time.Second, frame.SaleStatus.SeesStock); got.Span != 0 {
		t.Errorf("with nobody to see it, the stock is %+v", got.StockLeft)
	}
}
