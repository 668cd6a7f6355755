package ui_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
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
			rep := shop.Report(upTo(moment))
			c.change(&rep.Sales[0].Instances[0].SaleStatus)
			_, page := newSite(t, rep).get(t, "/sale")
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

// rowOf returns the text of a table's row, with a space between its cells.
func rowOf(page, key string) string {
	row := regexp.MustCompile(`(?s)<tr data-key="` + key + `">(.*?)</tr>`).FindString(page)
	return strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(row, " ")), " ")
}

// saleInEveryPhase also has a broker, and more products than it lists.
func saleInEveryPhase() *report.Report {
	rep := shop.Report(upTo(moment))
	in := &rep.Sales[0].Instances[0]
	audited := moment.Add(-2 * time.Second)
	in.Products, in.Broker = 35, frame.BrokerKafka
	in.Books = []frame.Books{
		{Product: "kettle", Stock: 50, OnSale: 50, StartsAt: moment.Add(10 * time.Minute), Audited: audited},
		{Product: "sneaker", Stock: 50, OnSale: 20, Queued: 5, Ordered: 25, EndsAt: moment.Add(time.Minute), Audited: audited},
		{Product: "lamp", Stock: 50, Ordered: 50, Audited: audited},
		{Product: "chair", Stock: 50, OnSale: 9, DeadLetters: 1, Ordered: 40, Ended: true, EndsAt: moment.Add(-5 * time.Second), Audited: audited},
	}
	in.Final = []frame.Books{{Product: "desk", Stock: 50, OnSale: 8, Ordered: 42, Ended: true, EndsAt: moment.Add(-time.Hour), Audited: moment.Add(-time.Hour)}}
	for i := range in.Frames {
		f := &in.Frames[i]
		f.Stages[frame.StageBroker].Latency = f.Latency
		f.Broker = frame.BrokerFrame{
			Results: 100, Failures: 1, Backlog: frame.Steady(380), Oldest: 4 * time.Second, ResultsWaiting: frame.Steady(77), OldestResult: 9 * time.Second,
		}
	}
	return rep
}

func TestTheSalePageMarksEachProductsPhaseAndKeepsFinalBooks(t *testing.T) {
	_, page := newSite(t, saleInEveryPhase()).get(t, "/sale")
	for product, want := range map[string]string{
		"kettle":  "50 50 0 0 0 upcoming starts in 10 min balanced 2 s ago",
		"sneaker": "50 20 5 0 25 on sale ends in 60 s balanced 2 s ago",
		"lamp":    "50 0 0 0 50 sold out balanced 2 s ago",
		"chair":   "50 9 0 1 40 ended 5 s ago balanced 2 s ago",
		"desk":    "50 8 0 0 42 ended 60 min ago, final balanced 60 min ago",
	} {
		if got := rowOf(page, product); got != product+" "+want {
			t.Errorf("the row is %q, want %q", got, want)
		}
	}
	for _, want := range []string{"This lists 4 of 35 products", "audited 2 s ago"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestTheSalePageSaysThatAnOlderFeedMayHaveMoreProducts(t *testing.T) {
	rep := shop.Report(upTo(moment))
	in := &rep.Sales[0].Instances[0]
	for i := range frame.MaxBooks - len(in.Books) {
		in.Books = append(in.Books, frame.Books{Product: fmt.Sprint("p", i), Stock: 5, OnSale: 5, Audited: moment})
	}
	if _, page := newSite(t, rep).get(t, "/sale"); !strings.Contains(page, "there may be more") || !strings.Contains(rowOf(page, "p0"), "unknown") {
		t.Errorf("it does not, or gives a phase: %s", rowOf(page, "p0"))
	}
}

func TestTheSalePageShowsTheBrokerOnlyIfThereIsOne(t *testing.T) {
	rep := saleInEveryPhase()
	_, page := newSite(t, rep).get(t, "/sale")
	shown := `(?s)queued in Kafka.*✓ reached.*>380<.*oldest: 4 s.*>4/s<.*>400/s<.*>77<.*oldest: 9 s.*id="broker-chart".*<tr data-key="reserve">.*<tr data-key="broker">.*<tr data-key="queue">`
	if !regexp.MustCompile(shown).MatchString(page) {
		t.Error("the broker's figures, chart or stage are missing")
	}
	rep = saleInEveryPhase()
	rep.Sales[0].Instances[0].Blind = []frame.Blindness{frame.BlindBroker}
	if _, page := newSite(t, rep).get(t, "/sale"); !strings.Contains(page, "✕ unreachable") || strings.Contains(page, "cannot be confirmed") {
		t.Error("a broker that is down is not shown so, or puts audited books in doubt")
	}
	rep = shop.Report(upTo(moment))
	for i := range rep.Sales[0].Instances[0].Frames {
		rep.Sales[0].Instances[0].Frames[i].Stages[frame.StageBroker] = frame.StageFrame{}
	}
	if _, page := newSite(t, rep).get(t, "/sale"); strings.Contains(page, "results waiting") || rowOf(page, "broker") != "" {
		t.Error("a sale without a broker shows one")
	}
}

func TestTheSalePageTellsOfALossBesideBooksThatBalance(t *testing.T) {
	rep := shop.Report(upTo(moment))
	rep.Sales[0].Instances[0].Losses = []frame.SaleLoss{{Product: "7", Buyers: 300}}
	if _, page := newSite(t, rep).get(t, "/sale"); !strings.Contains(page, "Product 7 lost 300 buyers") {
		t.Error("the page does not")
	}
}

func TestThePastOfASaleHasNothingOfThePresent(t *testing.T) {
	s := newSite(t, nil)
	then := spiked.Report(brief(spike.To))
	var orders int64
	for i := range then.Sales[0].Instances[0].Frames {
		f := &then.Sales[0].Instances[0].Frames[i]
		f.StockLeft = frame.Steady(int32(700 + spike.To.Sub(f.End)/frame.FrameLength))
		if spike.Holds(f.End) {
			orders += f.Orders
		}
	}
	s.publishAndRecord(t, then)
	path := "/sale?service=shop&" + rangeQuery(spike)
	_, first := s.get(t, path)
	for _, want := range []string{`>700</dd><dd class="note">at the end`, "wrote " + words.Count(orders, "order")} {
		if !strings.Contains(first, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	later, stopped := afterSpike(time.Hour), afterSpike(2*time.Hour)
	later.Sales[0].Instances[0].Blind, stopped.Sales = []frame.Blindness{frame.BlindRedis}, nil
	for _, rep := range []*report.Report{later, stopped} {
		s.publishAndRecord(t, rep)
		_, page := s.get(t, path)
		if got, want := shownFigures(page), shownFigures(first); !slices.Equal(got, want) {
			t.Errorf("the figures went from\n%q\nto\n%q", want, got)
		}
		if _, main, _ := strings.Cut(page, "<main"); regexp.MustCompile(`31,000|balanced|cannot reach Redis`).MatchString(main) {
			t.Error("the page has the present's stock, books or blindness")
		}
	}
}
