package model_test

import (
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

func saleInstance(name string, stock int32, status model.SaleStatus) model.SaleInstance {
	frame := model.SaleFrame{Period: model.Period{End: noon, Span: model.FrameLength}, StockLeft: model.Steady(stock)}
	return model.SaleInstance{Presence: model.Presence{Instance: name}, SaleFeed: model.SaleFeed{SaleStatus: status, Frames: []model.SaleFrame{frame}}}
}

func auditedAgo(age time.Duration, ordered int64) []model.Books {
	return []model.Books{{Product: "7", Ordered: ordered, Audited: noon.Add(-age)}}
}

func TestASaleSaysWhatCannotBeSeenOfIt(t *testing.T) {
	for name, c := range map[string]struct {
		status model.SaleStatus
		stale  bool
		says   string
	}{
		"a fresh audit":                    {status: model.SaleStatus{Books: auditedAgo(time.Second, 0)}},
		"no products":                      {},
		"a new product":                    {status: model.SaleStatus{Products: 1, Books: []model.Books{{Followed: noon}}}},
		"a million orders, audited slowly": {status: model.SaleStatus{Books: auditedAgo(25*time.Second, 1_000_000)}},
		"many products, audited in turn":   {status: model.SaleStatus{Products: 900, Books: auditedAgo(95*time.Second, 0)}},
		"an old audit":                     {status: model.SaleStatus{Books: auditedAgo(10*time.Second, 0)}, says: "no recent audit"},
		"no audit ever":                    {status: model.SaleStatus{Books: []model.Books{{Product: "7"}}}, says: "no recent audit"},
		"a silent instance":                {stale: true, says: "No instance"},
		"Redis down":                       {status: model.SaleStatus{Products: 1, Books: auditedAgo(0, 0), Blind: []model.Blindness{model.BlindRedis}}, says: "shop-1 cannot reach Redis"},
		"PostgreSQL down, nothing on sale": {status: model.SaleStatus{Blind: []model.Blindness{model.BlindPostgres}}, says: "cannot read PostgreSQL"},
	} {
		in := saleInstance("shop-1", 0, c.status)
		in.Stale = c.stale
		got := model.SaleWindow{Instances: []model.SaleInstance{in}}.Unseen(noon)
		if (got == "") != (c.says == "") || !strings.Contains(got, c.says) {
			t.Errorf("%s: %q, want %q", name, got, c.says)
		}
	}
}

func TestASalesFiguresComeOnlyFromInstancesThatSeeThem(t *testing.T) {
	blind := saleInstance("blind", 900, model.SaleStatus{Products: 1, Blind: []model.Blindness{model.BlindRedis}})
	unexplained := saleInstance("old audit", 800, model.SaleStatus{Books: auditedAgo(time.Minute, 0)})
	seeing := saleInstance("seeing", 5, model.SaleStatus{Products: 1, Books: auditedAgo(0, 0)})
	w := model.SaleWindow{Instances: []model.SaleInstance{blind, unexplained, seeing}}
	if got := w.Current(noon, time.Second, model.SaleStatus.SeesStock).StockLeft.Last; got != 5 {
		t.Errorf("the stock is %d", got)
	}
	w.Instances = w.Instances[:2]
	if got := w.Current(noon, time.Second, model.SaleStatus.SeesStock); got.Span != 0 {
		t.Errorf("with nobody to see it, the stock is %+v", got.StockLeft)
	}
}
