// Package load sends buyers to a sale. It is open-loop: a buyer sets out at a
// planned time however slowly the others are served, and latency counts from then.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/pause"
)

const (
	// defaultConnections lets 10,000 buyers ask at once, within a host's ephemeral ports.
	defaultConnections = 10_000
	defaultPatience    = time.Minute
	// spareFiles are left for the pools and listeners of a sale in this process.
	spareFiles = 600
)

// MostConnections is the default number of buyers under way. It leaves half of
// the process's files for the other end, so that a sale beside them can still accept and dial.
func MostConnections() int {
	limit := syscall.Rlimit{Cur: 1024}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // It fails only for an unknown resource.
	return max(1, (int(min(limit.Cur, 2*defaultConnections+spareFiles))-spareFiles)/2)
}

// Plan says who asks, where and when.
type Plan struct {
	// URLs are the sale's instances, such as http://127.0.0.1:9480. Buyers take them in turn.
	URLs    []string
	Product string
	Buyers  int
	// Rate is buyers a second. With 0 they all set out at once.
	Rate float64

	// Prefix and a number from 1 make a buyer's id. The default is "buyer-".
	Prefix string
	// UserHeader, if set, carries the id too.
	UserHeader string
	// Follow makes a queued buyer poll for the result.
	Follow bool
	// Persist makes a buyer ask again after BUSY, UNAVAILABLE, a lost place or no answer.
	Persist bool
	// Patience is how long a buyer waits and persists in all. The default is a minute.
	Patience time.Duration
	// Connections bounds the buyers under way. Those beyond it set out late, which
	// counts in their latency. The default is MostConnections.
	Connections int

	// Done, if set, is called from many goroutines, as each buyer finishes.
	Done func()
}

func (p Plan) check() error {
	switch {
	case len(p.URLs) == 0:
		return errors.New("give the sale's URL")
	case p.Product == "":
		return errors.New("give the product's id")
	case p.Buyers < 1:
		return fmt.Errorf("there must be at least 1 buyer, not %d", p.Buyers)
	case p.Rate != 0 && !(p.Rate >= 0.001):
		return fmt.Errorf("the rate is %v; give buyers a second, or 0 for all at once", p.Rate)
	case p.Connections < 0 || p.Patience < 0:
		return errors.New("the connections and the patience cannot be negative")
	}
	return nil
}

// Run sends the buyers and waits for them. If ctx ends first, it returns what
// became of those who had finished, with ctx's error.
func Run(ctx context.Context, plan Plan) (Result, error) {
	if err := plan.check(); err != nil {
		return Result{}, err
	}
	bases, err := basesOf(plan.URLs)
	if err != nil {
		return Result{}, err
	}
	plan.Prefix = cmp.Or(plan.Prefix, "buyer-")
	plan.Patience = cmp.Or(plan.Patience, defaultPatience)
	plan.Connections = cmp.Or(plan.Connections, MostConnections())
	// Without a maximum it finishes the dials of buyers who got another connection meanwhile, and runs out of files.
	transport := &http.Transport{MaxConnsPerHost: plan.Connections, MaxIdleConnsPerHost: plan.Connections, ReadBufferSize: 1 << 10, WriteBufferSize: 1 << 10}
	defer transport.CloseIdleConnections()

	score := tally{byStatus: map[string]*frame.Histogram{}}
	underWay := make(chan struct{}, plan.Connections)
	var buyers sync.WaitGroup
	began := time.Now()
	for i := range plan.Buyers {
		planned := began
		if plan.Rate > 0 {
			planned = began.Add(time.Duration(float64(i) / plan.Rate * float64(time.Second)))
		}
		if !pause.For(ctx, time.Until(planned)) {
			break
		}
		underWay <- struct{}{}
		buyers.Go(func() {
			defer func() { <-underWay }()
			b := buyer{plan: &plan, transport: transport, id: plan.Prefix + strconv.Itoa(i+1), base: bases[i%len(bases)]}
			if attempt := b.buy(ctx, planned); ctx.Err() == nil {
				score.add(attempt)
			}
			if plan.Done != nil {
				plan.Done()
			}
		})
	}
	buyers.Wait()
	return score.result(time.Since(began)), ctx.Err()
}

// basesOf takes each instance's address, its buyer's page or its submit route.
func basesOf(urls []string) (bases []string, err error) {
	for _, text := range urls {
		u, err := address.HTTP(text, "http://shop:9480")
		if err != nil {
			return nil, fmt.Errorf("the sale's URL must look like http://127.0.0.1:9480: %w", err)
		}
		for _, suffix := range []string{"/", "/submit", "/seckill"} {
			u.Path = strings.TrimSuffix(u.Path, suffix)
		}
		u.RawQuery, u.Fragment = "", ""
		bases = append(bases, u.String()+"/seckill/")
	}
	return bases, nil
}
