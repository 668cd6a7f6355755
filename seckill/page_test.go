package seckill_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
)

// The stories share a browser. Each has an origin of its own, and so its own storage.
func TestTheBuyersPage(t *testing.T) {
	t.Parallel()
	browser := startBrowser(t)
	for name, story := range map[string]func(*testing.T, context.Context){
		"keeps its buyer through a reload, a second tab and a restart":  keepsItsBuyer,
		"keeps to its product and its name":                             keepsToItsProduct,
		"follows up a lost reply and a lost request":                    followsUpWhatWasLost,
		"counts down by the sale's clock, and ends without a click":     countsDown,
		"follows a dead letter through a refund and a retry":            followsADeadLetter,
		"gives the wait if it is told one, and owns up to a lost place": ownsUpToALostPlace,
		"takes the buyer from a header, and needs no storage":           takesTheBuyerFromAHeader,
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); story(t, browser) })
	}
}

func keepsItsBuyer(t *testing.T, browser context.Context) {
	r := queueRig(t)
	r.open(4)
	sale := r.serve(seckill.Config{})
	shop := r.storefront(browser, sale)
	first := shop.visit("")
	first.sees("4 of 4 left", "On sale")
	release := r.holdWrites()
	r.enqueue(sale, "ahead", 1)
	first.press()
	first.sees("Number 2 in the queue", "not to go")
	buyer := first.name()

	first.do(chromedp.Reload())
	first.sees("Number 2 in the queue")
	second := shop.visit("")
	second.sees("Number 2 in the queue")
	if first.name() != buyer || second.name() != buyer || second.canBuy() {
		t.Errorf("%s became %s and %s, who can buy: %t", buyer, first.name(), second.name(), second.canBuy())
	}

	shop.on("product|queue-status|events", loseRequest)
	second.sees("The shop is not answering", "Number 2 in the queue")
	release()
	sale.stop()
	shop.behind.Store(new(r.serve(seckill.Config{})))
	shop.mend()
	second.sees("It's yours", "Order 2, for 7", "2 of 4 left", "not not answering")
	first.sees("It's yours", "Order 2, for 7")

	r.ok(r.Close(r.Context(), product))
	first.sees("Ended", "It's yours")
	shop.visit("").sees("Ended", "Order 2, for 7")
	if orders := r.orders(); len(orders) != 2 || orders[buyer] != "2" {
		t.Errorf("orders: %v", orders)
	}
}

func keepsToItsProduct(t *testing.T, browser context.Context) {
	r := syncRig(t)
	sale := r.serve(seckill.Config{})
	shop := r.storefront(browser, sale)
	tab := shop.visit("")
	tab.sees("Nothing is on sale")
	const kettle = `<b>Kettle</b> & "co"`
	must(r.Open(t.Context(), seckill.Product{ID: kettle, Stock: 2}))
	tab.sees("2 of 2 left", kettle)
	tab.rename("ann ")
	tab.press()
	tab.sees("Order 1, for " + kettle)
	if held := sale.get("queue-status?userId=ann"); held.OrderID != "1" {
		t.Errorf("ann holds %+v", held)
	}
	tab.rename("bob")
	tab.sees("Buy one", "not It's yours")

	r.open(5)
	r.expect(sale.post(fmt.Sprintf(`{"productId": %q, "userId": "cy"}`, kettle)), 200, "COMPLETED")
	tab.sees("Every unit is taken", kettle, "0 of 2 left", "Another sale: 7")
	tab.do(chromedp.Reload())
	tab.rename("ann")
	tab.sees("It's yours", kettle, "Sold out")
	tab.click("other")
	tab.sees("5 of 5 left", "Buy one", "not It's yours")

	r.ok(r.Close(t.Context(), product))
	r.ok(r.Drop(t.Context(), product))
	tab.sees("This sale is over", "not Buy one")

	shop.visit("?productId=nope").sees("No such sale", "not Buy one")
}

func followsUpWhatWasLost(t *testing.T, browser context.Context) {
	r := syncRig(t)
	r.open(5)
	shop := r.storefront(browser, r.serve(seckill.Config{}))
	tab := shop.visit("")

	tab.rename("ann")
	arrived, let := context.WithCancel(t.Context())
	defer let()
	shop.on("submit", func(w http.ResponseWriter, request *http.Request, sale http.Handler) {
		<-arrived.Done()
		loseReply(w, request, sale)
	})
	tab.press()
	tab.sees("Sending your request", "Please wait")
	let()
	tab.sees("Order 1, for 7")

	tab.rename("bob")
	shop.on("submit|queue-status", loseRequest)
	tab.press()
	tab.sees("No answer came")
	tab.do(chromedp.Reload())
	tab.sees("Checking your request")
	shop.on("submit", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprint(w, `{"status": "BUSY"}`)
	})
	tab.sees("The shop is very busy")
	shop.mend()
	tab.sees("Order 2, for 7")

	// A request from long ago is not sent again without a press.
	tab.rename("cy")
	shop.on("submit|queue-status", loseRequest)
	tab.press()
	tab.sees("No answer came")
	tab.eval(anHourAhead)
	shop.mend()
	tab.sees("Your request did not get through", "Try again")
	if orders := r.orders(); len(orders) != 2 {
		t.Errorf("orders: %v", orders)
	}
}

// anHourAhead sets a page's clock wrong.
const anHourAhead = `((now) => (Date.now = () => now() + 3600_000))(Date.now)`

func countsDown(t *testing.T, browser context.Context) {
	r := queueRig(t)
	startsAt := time.Now().Add(49*time.Hour + 30*time.Minute).Truncate(time.Second)
	must(r.Open(t.Context(), seckill.Product{ID: product, Stock: 1200, StartsAt: startsAt}))
	shop := r.storefront(browser, r.serve(seckill.Config{}))
	tab := shop.newTab()
	must(chromedp.Call(tab.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Etc/GMT-9"}))
	must(chromedp.Call(tab.ctx, emulation.SetLocaleOverride, emulation.SetLocaleOverrideParams{Locale: "en-GB"}))
	tab.beforeEachPage(anHourAhead)
	tab.do(chromedp.Navigate(shop.url))
	local := startsAt.In(time.FixedZone("", 9*3600))
	tab.sees("Upcoming", "02\ndays", "01\nhours", fmt.Sprintf("%d:%02d GMT+9", local.Hour(), local.Minute()), "1,200 to be sold")
	if tab.canBuy() {
		t.Error("the button works before the start")
	}
	seconds := func() string { return tab.eval(`document.getElementById("seconds").textContent`) }
	before := seconds()
	localtest.Eventually(t, "the countdown to move", func() bool { return seconds() != before })

	r.exec("UPDATE seckill_products SET starts_at = now() + interval '2 seconds'")
	tab.sees("1,200 of 1,200 left", "Buy one", "not hours")
	r.ok(r.Close(r.Context(), product))
	tab.sees("This sale has ended", "not Buy one")
}

func followsADeadLetter(t *testing.T, browser context.Context) {
	r := queueRig(t)
	r.open(1)
	allow := r.refuseOrders()
	tab := r.storefront(browser, r.serve(seckill.Config{})).visit("")
	tab.rename("badger")
	tab.press()
	tab.sees("Your order is delayed", "not SQL", "not 23514")
	must(r.Refund(t.Context(), product))
	tab.sees("Your order did not go through", "Try again", "1 of 1 left", "not SQL")

	// A returned unit waits half a second before it sells.
	localtest.Eventually(t, "the unit to be held again", func() bool {
		tab.click("buy")
		return len(must(r.DeadLetters(t.Context(), product))) == 1
	})
	tab.do(chromedp.Reload())
	tab.sees("Your order is delayed")
	allow()
	must(r.Retry(t.Context(), product))
	tab.sees("It's yours")
	if orders := r.orders(); orders["badger"] == "" {
		t.Errorf("orders: %v", orders)
	}
}

func ownsUpToALostPlace(t *testing.T, browser context.Context) {
	r := queueRig(t)
	r.open(3)
	shop := r.storefront(browser, r.serve(seckill.Config{}))
	shop.on("queue-status|events", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		fmt.Fprint(w, `{"status": "QUEUING", "productId": "7", "position": 4200, "estimatedWait": 11.2}`)
	})
	tab := shop.newTab()
	dark := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}}
	must(chromedp.Call(tab.ctx, emulation.SetEmulatedMedia, dark))
	tab.do(chromedp.Navigate(shop.url))
	tab.sees("Number 4,200 in the queue", "About 12 s to go")
	// The sale itself has never heard of this buyer, as after the loss of Redis.
	shop.mend()
	tab.sees("Your place was lost", "Try again")
	tab.do(chromedp.Reload())
	tab.sees("Your place was lost")
	tab.press()
	tab.sees("Order 1, for 7")
}

func takesTheBuyerFromAHeader(t *testing.T, browser context.Context) {
	r := queueRig(t)
	r.open(3)
	shop := r.storefront(browser, r.serve(seckill.Config{
		UserHeader: "X-User", Eligible: func(_ *http.Request, _, user string) (bool, error) { return user == "ann", nil },
	}))
	logIn := func(user string) {
		shop.on(".*", func(w http.ResponseWriter, request *http.Request, sale http.Handler) {
			request.Header.Set("X-User", user)
			sale.ServeHTTP(w, request)
		})
	}
	logIn("eve")
	tab := shop.newTab()
	const blockStorage = `Object.defineProperty(window, "localStorage", {get() { throw new Error("blocked") }})`
	tab.beforeEachPage(blockStorage)
	tab.do(chromedp.Navigate(shop.url))
	tab.press()
	tab.sees("Not eligible", "not Your name")

	logIn("ann")
	release := r.lockOrders(writesWait)
	tab.press()
	tab.sees("Number 1 in the queue")
	tab.do(chromedp.Reload())
	tab.sees("Number 1 in the queue")
	release()
	tab.sees("Order 1, for 7")
}

func TestAProductsPhaseIsToldWithoutASubmission(t *testing.T) {
	inBothModes(t, func(r *rig) {
		sale := r.serve(seckill.Config{})
		await := func(id, want string) {
			r.Helper()
			localtest.Await(r, want, func() (string, error) {
				response, err := client.Get(sale.url() + "/seckill/product?productId=" + url.QueryEscape(id))
				r.ok(err)
				defer response.Body.Close()
				var body struct {
					Product struct{ ProductID, Phase string }
				}
				text := must(io.ReadAll(response.Body))
				r.ok(json.Unmarshal(text, &body))
				if got := strings.TrimSpace(body.Product.ProductID + " " + body.Product.Phase); got != want {
					return "", fmt.Errorf("it says %s", text)
				}
				return want, nil
			})
		}
		await("", "")
		await("nope", "")
		r.expect(sale.get("product?productId=%00"), 400, "INVALID")
		for id, in := range map[string]time.Duration{"sooner": time.Hour, "later": 2 * time.Hour} {
			must(r.Open(r.Context(), seckill.Product{ID: id, Stock: 1, StartsAt: time.Now().Add(in)}))
		}
		await("", "sooner upcoming")
		r.open(1)
		await("", "7 on_sale")
		r.buy(sale, "ann")
		await(product, "7 sold_out")
		await("", "sooner upcoming")
		r.ok(r.Close(r.Context(), product))
		await(product, "7 ended")
		sale = r.serve(seckill.Config{})
		await(product, "7 ended")
	})
}
