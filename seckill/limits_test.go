package seckill_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
)

// seldom is a rate at which no token comes back during a test.
const seldom = 0.001

func TestOneBuyersRateLimitsNobodyElse(t *testing.T) {
	t.Parallel()
	r := syncRig(t)
	r.open(5)
	sale := r.serve(seckill.Config{BuyerRate: seldom})
	r.expect(r.submit(sale, "ann"), 200, "COMPLETED")
	if got := r.expect(r.submit(sale, "ann"), 429, "BUSY"); len(got.retryAfter) < 3 {
		t.Errorf("Retry-After is %q, for a wait of about 1,000 s", got.retryAfter)
	}
	r.expect(r.status(sale, "ann"), 200, "COMPLETED")
	r.expect(r.submit(sale, "bob"), 200, "COMPLETED")

	byDefault := r.serve(seckill.Config{})
	for deadline := time.Now().Add(localtest.Patience); r.submit(byDefault, "ann").Status != "BUSY"; {
		if time.Now().After(deadline) {
			t.Fatal("no limit applies by default")
		}
	}
}

func TestTheOverallRateLimitsEverybody(t *testing.T) {
	t.Parallel()
	r := syncRig(t)
	r.open(5)
	sale := r.serve(seckill.Config{MaxRate: seldom})
	r.expect(r.submit(sale, "ann"), 200, "COMPLETED")
	r.expect(r.submit(sale, "bob"), 429, "BUSY")
}

func TestTheGateTurnsBuyersAwayAndLeavesThePoolToOthers(t *testing.T) {
	t.Parallel()
	r := syncRig(t)
	r.open(10)
	pool := newPool(t, r.dsn+"&pool_max_conns=10")
	sale := r.serve(seckill.Config{Pool: pool})
	release := r.holdWrites()
	answers := make(chan answer)
	for i := range 20 {
		go func() { answers <- r.submit(sale, fmt.Sprint("buyer", i)) }()
	}
	for range 12 {
		r.expect(<-answers, 429, "BUSY")
	}
	r.ok(pool.Ping(t.Context()))
	release()
	for range 8 {
		r.expect(<-answers, 200, "COMPLETED")
	}
	r.keepsPromises(placesKept, sale)
}

func TestOversizedAndSlowRequestsAreCutOff(t *testing.T) {
	t.Parallel()
	r := syncRig(t)
	r.open(5)
	sale := r.serve(seckill.Config{})
	const post = "POST /seckill/submit HTTP/1.1\r\nHost: shop\r\n"
	cases := []struct{ name, sent, reply string }{
		{"a body declared too long", post + "Content-Length: 1000000000\r\n\r\n", "HTTP/1.1 413"},
		{"an endless body", post + "Transfer-Encoding: chunked\r\n\r\n1001\r\n" + strings.Repeat(" ", 0x1001) + "\r\n", "HTTP/1.1 413"},
		{"too many headers", post + "Cookie: " + strings.Repeat("a", 40<<10) + "\r\n\r\n", "HTTP/1.1 431"},
		{"a body that stalls", post + "Content-Length: 40\r\n\r\n{", "HTTP/1.1 400"},
		{"headers that stall", post, ""},
		{"silence", "", ""},
	}
	inLanes(len(cases), func(i int) {
		conn := must(net.Dial("tcp", strings.TrimPrefix(sale.url(), "http://")))
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(localtest.Patience))
		must(io.WriteString(conn, cases[i].sent))
		if reply, err := io.ReadAll(conn); !strings.HasPrefix(string(reply), cases[i].reply) || err != nil && len(reply) == 0 {
			t.Errorf("%s: %q, %v", cases[i].name, reply, err)
		}
	})
	r.expect(sale.post(`{"productId": 7, "userId": "ann"}`+strings.Repeat(" ", 4000)), 200, "COMPLETED")
}
