package rehearse

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
)

// connectionsByRoute is the shop's profile since a time, as a dashboard has it.
func connectionsByRoute(dashboard Dashboard, since time.Time) map[string]float64 {
	rep, _ := dashboard.Latest()
	w, _ := rep.Pool(ShopPool)
	held, names := map[string]float64{}, w.Names()
	for _, profile := range w.Profiles(report.Range{From: since, To: rep.Now}, time.Second) {
		for _, row := range profile.Rows {
			held[names.Paths[row.Path].Route] += float64(row.Connections) * profile.Span.Seconds() / rep.Now.Sub(since).Seconds()
		}
	}
	return held
}

func TestTheShopsProfileHasItsRoutesUntilTheSaleEatsThePool(t *testing.T) {
	shop, err := OpenShop(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer shop.Close()
	dashboard, err := shop.startDashboard(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, route := range shopRoutes {
		if err := route.serve(t.Context(), shop.store()); err != nil {
			t.Errorf("%s: %v", route.name, err)
		}
	}
	began := time.Now()
	calm := localtest.Await(t, "every route in the profile", func() (map[string]float64, error) {
		held := connectionsByRoute(dashboard, began)
		if held[backOfficeRoute] == 0 || slices.ContainsFunc(shopRoutes, func(r shopRoute) bool { return held[r.name] == 0 }) {
			return nil, fmt.Errorf("it has %v", held)
		}
		return held, nil
	})

	began = time.Now()
	if _, err := shop.Sell(t.Context(), SalePlan{NoGate: true, Buyers: 1000}); err != nil {
		t.Fatal(err)
	}
	selling := localtest.Await(t, "the sale in the profile", func() (map[string]float64, error) {
		held := connectionsByRoute(dashboard, began)
		var all float64
		for _, n := range held {
			all += n
		}
		if held["seckill submit"] <= 0.8*all {
			return nil, fmt.Errorf("it has %v", held)
		}
		return held, nil
	})
	t.Logf("calm: %v\nselling: %v", calm, selling)
}
