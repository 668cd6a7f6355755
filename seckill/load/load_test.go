package load

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func serve(t *testing.T, handler http.HandlerFunc) []string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return []string{server.URL}
}

func say(w http.ResponseWriter, status string) { fmt.Fprintf(w, `{"status": %q}`, status) }

func TestNoBuyerWaitsForAnothersAnswer(t *testing.T) {
	const buyers = 50
	for _, rate := range []float64{0, 1000} {
		var arrived sync.WaitGroup
		arrived.Add(buyers)
		urls := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			arrived.Done()
			arrived.Wait()
			say(w, SoldOut)
		})
		result, err := Run(t.Context(), Plan{URLs: urls, Product: "7", Buyers: buyers, Rate: rate})
		if err != nil || result.Outcome(SoldOut).Buyers != buyers || result.Troubled() != 0 {
			t.Fatalf("at rate %v: %+v, %v", rate, result, err)
		}
		if rate > 0 && result.Seconds < (buyers-1)/rate {
			t.Errorf("%d buyers at %v a second took %v s", buyers, rate, result.Seconds)
		}
	}
}

func TestLatencyCountsFromThePlannedStart(t *testing.T) {
	const service = 10 * time.Millisecond
	urls := serve(t, func(w http.ResponseWriter, _ *http.Request) { <-time.After(service); say(w, Completed) })
	result, err := Run(t.Context(), Plan{URLs: urls, Product: "7", Buyers: 10, Connections: 1})
	if err != nil || result.FirstAnswer.Max < 10*service {
		t.Errorf("the last of ten in line: %+v, %v", result, err)
	}
}

func TestABuyerFollowsAndPersistsOnlyWhenToldTo(t *testing.T) {
	script := []string{"submit BUSY", "submit QUEUING", "queue-status UNAVAILABLE", "queue-status NONE", "submit COMPLETED"}
	for _, c := range []struct {
		follow, persist bool
		ends            string
		requests        int64
	}{{false, false, Busy, 1}, {false, true, Queuing, 2}, {true, true, Completed, 5}} {
		var step atomic.Int64
		urls := serve(t, func(w http.ResponseWriter, r *http.Request) {
			route, status, _ := strings.Cut(script[step.Add(1)-1], " ")
			if r.URL.Path != "/seckill/"+route || r.Header.Get("X-User") != "buyer-1" {
				t.Errorf("asked %s as %q, want %s", r.URL, r.Header.Get("X-User"), route)
			}
			say(w, status)
		})
		result, err := Run(t.Context(), Plan{URLs: urls, Product: "7", Buyers: 1, UserHeader: "X-User", Follow: c.follow, Persist: c.persist})
		if err != nil || result.Outcome(c.ends).Buyers != 1 || result.Requests != c.requests {
			t.Errorf("%+v: %+v, %v", c, result, err)
		}
	}
}

func TestAReplyThatIsNotASalesIsNoAnswer(t *testing.T) {
	result, err := Run(t.Context(), Plan{URLs: serve(t, http.NotFound), Product: "7", Buyers: 3})
	if err != nil || result.Troubled() != 3 || !strings.Contains(result.Error, "HTTP 404") {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestARunThatIsStoppedReportsThoseWhoHadFinished(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	urls := serve(t, func(w http.ResponseWriter, _ *http.Request) { say(w, Completed) })
	result, err := Run(ctx, Plan{URLs: urls, Product: "7", Buyers: 1000, Rate: 0.001, Done: stop})
	if !errors.Is(err, context.Canceled) || result.Buyers != 1 {
		t.Errorf("%+v, %v", result, err)
	}
}
