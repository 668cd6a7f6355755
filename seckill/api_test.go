package seckill_test

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
)

func TestAnIdIsAStringOrAnInteger(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.open(2)
		sale := r.serve(seckill.Config{})
		r.await("NONE", r.status, sale, "42")
		order := r.buy(sale, "42")
		for _, again := range []answer{
			sale.post(`{"productId": 7, "userId": 42}`),
			sale.post("{\r\n\"productId\": \"\\u0037\", \"userId\": \"42\", \"quantity\": 1}\r\n"),
			sale.get("queue-status?userId=42"),
		} {
			if again.code != 200 || again.OrderID != order.OrderID {
				r.Errorf("%+v became %+v", order, again)
			}
		}
		const odd = `'); -- {"é"} \ <b>`
		if got := r.buy(sale, odd); r.orders()[odd] != got.OrderID {
			r.Errorf("orders: %v", r.orders())
		}
		r.expect(sale.post(`{"productId": 8, "userId": 42}`), 404, "UNKNOWN_PRODUCT")
		r.expect(sale.get("queue-status?userId=42&productId=8"), 200, "NONE")
		r.expect(sale.get("queue-status?productId=7"), 400, "INVALID")
	})
}

func TestASaleKeepsToItsWindow(t *testing.T) {
	inBothModes(t, func(r *rig) {
		must(r.Open(r.Context(), seckill.Product{ID: product, Stock: 5, StartsAt: time.Now().Add(time.Hour), EndsAt: time.Now().Add(2 * time.Hour)}))
		sale := r.serve(seckill.Config{})
		r.expect(r.submit(sale, "ann"), 409, "NOT_STARTED")
		r.exec("UPDATE seckill_products SET starts_at = now() + interval '300 ms'")
		order := r.buy(sale, "ann")
		r.exec("UPDATE seckill_products SET ends_at = now() + interval '300 ms'")
		r.awaitBooks("the sale to end", func(b seckill.Books) bool { return b.Ended && b.Mode == "sync" })
		r.expect(r.await("ENDED", r.submit, sale, "bob"), 409, "ENDED")
		if again := r.expect(r.status(sale, "ann"), 200, "COMPLETED"); again.OrderID != order.OrderID {
			r.Errorf("%+v became %+v", order, again)
		}
	})
}

func TestEligibilityTurnsAwayOnlyBuyersWithoutAUnit(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.open(5)
		var banned, broken atomic.Bool
		sale := r.serve(seckill.Config{BuyerRate: -1, Eligible: func(*http.Request, string, string) (bool, error) {
			if broken.Load() {
				return true, errors.New("the risk service is down")
			}
			return !banned.Load(), nil
		}})
		r.buy(sale, "ann")
		banned.Store(true)
		r.expect(r.submit(sale, "bob"), 403, "NOT_ELIGIBLE")
		r.expect(r.submit(sale, "ann"), 200, "COMPLETED")
		broken.Store(true)
		r.expect(r.submit(sale, "bob"), 503, "UNAVAILABLE")
		r.expect(r.submit(sale, "ann"), 200, "COMPLETED")
	})
}

func TestTheBuyerComesFromTheHeaderAlone(t *testing.T) {
	t.Parallel()
	r := syncRig(t)
	r.open(5)
	sale := r.serve(seckill.Config{UserHeader: "X-User"})
	const body = `{"productId": 7, "userId": "bob"}`
	r.expect(sale.post(body), 400, "INVALID")
	r.expect(sale.post(body, "X-User", "bob", "X-User", "ann"), 400, "INVALID")
	order := r.expect(sale.post(body, "X-User", "ann"), 200, "COMPLETED")
	r.expect(sale.get("queue-status?userId=ann", "X-User", "bob"), 200, "NONE")
	if orders := r.orders(); len(orders) != 1 || orders["ann"] != order.OrderID {
		t.Errorf("orders: %v", orders)
	}
}

func TestOpeningAgainNeverResetsASale(t *testing.T) {
	inBothModes(t, func(r *rig) {
		r.open(2)
		r.buy(r.serve(seckill.Config{}), "ann")
		if opened, err := r.Open(r.Context(), seckill.Product{ID: product, Stock: 2}); opened || err != nil {
			r.Errorf("on the same terms: %t, %v", opened, err)
		}
		if _, err := r.Open(r.Context(), seckill.Product{ID: product, Stock: 9}); err == nil || !strings.Contains(err.Error(), "never reset") {
			r.Errorf("with more stock: %v", err)
		}
		r.awaitBooks("nothing to have changed", func(b seckill.Books) bool { return b.Stock == 2 && b.OnSale == 1 })
		if _, err := r.Audit(r.Context(), "other"); !errors.Is(err, seckill.ErrUnknownProduct) {
			r.Errorf("auditing another product: %v", err)
		}
	})
}

func TestInstancesThatStartTogetherShareOneSchema(t *testing.T) {
	t.Parallel()
	pool := newPool(t, localtest.Database(t)+"&pool_max_conns=8")
	inLanes(8, func(int) {
		if _, err := seckill.NewAdmin(t.Context(), pool, nil); err != nil {
			t.Error(err)
		}
	})
}
