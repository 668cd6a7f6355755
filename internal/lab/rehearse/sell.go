package rehearse

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/poolwatch/poolwatch/seckill"
	"github.com/poolwatch/poolwatch/seckill/load"
)

// defaultBuyers come to a sale at once, unless its plan says otherwise.
const defaultBuyers = 5000

// SalePlan is one way to run the sale.
type SalePlan struct {
	NoGate, Queue bool
	// Permits is 80% of the pool unless set.
	Permits int
	// Buyers is defaultBuyers unless set. They are shared among Products, which is 1
	// unless set, and there is stock for four in five.
	Buyers, Products int
	// Progress, if set, hears the share of buyers who have their answer.
	Progress func(done float64)
}

// SaleResult is how buyers and the back office fared. Times are seconds.
type SaleResult struct {
	Orders   int64   `json:"orders"`
	Seconds  float64 `json:"seconds"`
	Requests int64   `json:"requests"`
	// OrderP99 runs from a buyer's arrival to the order, through any retries.
	OrderP99      float64 `json:"orderP99"`
	BackOfficeP99 float64 `json:"backOfficeP99"`
	Balanced      bool    `json:"balanced"`
}

// Sell opens a sale, sends the buyers, and waits until everybody has an answer.
// A buyer who is turned away as busy asks again. Sales run one at a time.
func (s *Shop) Sell(ctx context.Context, plan SalePlan) (SaleResult, error) {
	config := seckill.Config{NoGate: plan.NoGate, Permits: plan.Permits}
	if plan.Queue {
		config.Redis = s.redis
	}
	sale, err := s.replaceSale(ctx, config)
	if err != nil {
		return SaleResult{}, err
	}
	products := cmp.Or(plan.Products, 1)
	each := cmp.Or(plan.Buyers, defaultBuyers) / products
	s.sales++
	for i := range products {
		s.products = append(s.products, fmt.Sprintf("sneaker-%d-%d", s.sales, i+1))
		if _, err := sale.Open(ctx, seckill.Product{ID: s.products[i], Stock: int64(each * 4 / 5)}); err != nil {
			return SaleResult{}, err
		}
	}
	result, err := s.sendBuyers(ctx, each, plan.Progress)
	if err != nil {
		return result, err
	}
	for _, product := range s.products {
		books, err := sale.Audit(ctx, product)
		if err != nil {
			return result, err
		}
		result.Orders += books.Ordered
		result.Balanced = result.Balanced && books.Balanced
	}
	// One more product stays on sale, for whoever opens the buyer's page.
	s.products = append(s.products, fmt.Sprintf("sticker-%d", s.sales))
	_, err = sale.Open(ctx, seckill.Product{ID: s.products[products], Stock: 10})
	return result, err
}

func (s *Shop) sendBuyers(ctx context.Context, each int, progress func(float64)) (SaleResult, error) {
	var done atomic.Int64
	finished := func() {
		n := done.Add(1)
		if progress != nil {
			progress(float64(n) / float64(each*len(s.products)))
		}
	}
	s.cutBackOffice()
	began := time.Now()
	results := make([]load.Result, len(s.products))
	var group errgroup.Group
	for i, product := range s.products {
		group.Go(func() (err error) {
			results[i], err = load.Run(ctx, load.Plan{
				URLs: []string{s.URL}, Product: product, Buyers: each, Follow: true, Persist: true, Done: finished,
				Connections: max(1, load.MostConnections()/len(s.products)),
			})
			return err
		})
	}
	err := group.Wait()
	result := SaleResult{Seconds: time.Since(began).Seconds(), BackOfficeP99: s.cutBackOffice().Quantile(0.99).Seconds(), Balanced: true}
	for _, buyers := range results {
		result.Requests += buyers.Requests
		result.OrderP99 = max(result.OrderP99, buyers.Outcome(load.Completed).Latency.P99.Seconds())
	}
	return result, err
}
