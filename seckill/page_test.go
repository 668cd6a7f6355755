package seckill_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
)

func TestTheBuyersPageShowsThePlaceAndThenTheOrder(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	const id = `<b>Kettle</b> & "co"`
	must(r.Open(t.Context(), seckill.Product{ID: id, Stock: 3}))
	sale := r.serve(seckill.Config{})

	ctx, stop := context.WithTimeout(t.Context(), 2*localtest.Patience)
	defer stop()
	// Chromium's sandbox does not start as root, or in most containers.
	ctx, quit := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.WSURLReadTimeout(localtest.Patience))...)
	defer quit()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	sees := func(text string) {
		t.Helper()
		localtest.Await(t, "the page to say "+text, func() (string, error) {
			page, err := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
			if err == nil && !strings.Contains(page, text) {
				err = fmt.Errorf("it says %q", page)
			}
			return page, err
		})
	}

	r.ok(chromedp.Do(ctx, chromedp.Navigate(sale.url())))
	sees(id)
	sees("3 of 3 left")
	release := r.holdWrites()
	r.expect(sale.post(fmt.Sprintf(`{"productId": %q, "userId": "ahead"}`, id)), 202, "QUEUING")
	r.ok(chromedp.Do(ctx, chromedp.Click(chromedp.CSS("#buy"))))
	sees("Number 2 in the queue")
	release()
	sees("Order 2, for " + id)
	sees("1 of 3 left")
}
