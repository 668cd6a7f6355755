package ui_test

import (
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

func TestTheSalePageIsNeverBalancedWithoutKnowing(t *testing.T) {
	blind := func(what frame.Blindness) func(*frame.SaleStatus) {
		return func(s *frame.SaleStatus) { s.Products, s.Blind, s.Books[0].Blind = 1, []frame.Blindness{what}, what }
	}
	for name, c := range map[string]struct {
		change func(*frame.SaleStatus)
		says   string
		// hidden counts the figures that cannot be seen.
		hidden int
	}{
		"all is seen":        {change: func(*frame.SaleStatus) {}},
		"Redis is down":      {blind(frame.BlindRedis), "cannot reach Redis", 4},
		"PostgreSQL is down": {blind(frame.BlindPostgres), "cannot read PostgreSQL", 1},
		"an audit fails":     {blind(frame.BlindAudit), "no recent audit", 0},
		"a feed has only an old audit": {
			func(s *frame.SaleStatus) { s.Books[0].Audited = moment.Add(-time.Minute) }, "no recent audit", 4,
		},
	} {
		t.Run(name, func(t *testing.T) {
			report := shop.Report(upTo(moment))
			c.change(&report.Sales[0].Instances[0].SaleStatus)
			_, page := newSite(t, report).get(t, "/sale")
			for _, green := range []string{"✓ balanced", ">balanced<"} {
				if shown := strings.Contains(page, green); shown != (c.says == "") {
					t.Errorf("%q is shown: %t", green, shown)
				}
			}
			if hidden := strings.Count(page, ">cannot be seen<"); hidden != c.hidden || !strings.Contains(page, c.says) {
				t.Errorf("%d figures cannot be seen, and it says %q: %t", hidden, c.says, strings.Contains(page, c.says))
			}
		})
	}
}

func TestTheSalePageTellsOfALossBesideBooksThatBalance(t *testing.T) {
	report := shop.Report(upTo(moment))
	report.Sales[0].Instances[0].Losses = []frame.SaleLoss{{Product: "7", Buyers: 300}}
	if _, page := newSite(t, report).get(t, "/sale"); !strings.Contains(page, "Product 7 lost 300 buyers") {
		t.Error("the page does not")
	}
}
