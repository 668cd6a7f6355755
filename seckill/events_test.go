package seckill_test

import (
	"bufio"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/seckill"
)

// stream is a buyer's server-sent events.
type stream struct {
	rig   *rig
	lines *bufio.Scanner
	close func() error
}

func listen(r *rig, at instance, query string) stream {
	r.Helper()
	response, err := client.Get(at.url() + "/seckill/events?" + query)
	r.ok(err)
	r.Cleanup(func() { _ = response.Body.Close() })
	if kind := response.Header.Get("Content-Type"); response.StatusCode != http.StatusOK || kind != "text/event-stream" {
		r.Fatalf("events: HTTP %d, %s", response.StatusCode, kind)
	}
	return stream{rig: r, lines: bufio.NewScanner(response.Body), close: response.Body.Close}
}

func (s stream) next() (a answer, ok bool) {
	for s.lines.Scan() {
		if data, found := strings.CutPrefix(s.lines.Text(), "data: "); found {
			s.rig.ok(json.Unmarshal([]byte(data), &a))
			return a, true
		}
	}
	s.rig.ok(s.lines.Err())
	return a, false
}

// expect reads up to the next event with the status.
func (s stream) expect(status string) answer {
	s.rig.Helper()
	for {
		if a, ok := s.next(); !ok {
			s.rig.Fatalf("the stream ended before %s", status)
		} else if a.Status == status {
			return a
		}
	}
}

func (s stream) expectEnd() {
	s.rig.Helper()
	for a, ok := s.next(); ok; a, ok = s.next() {
		if a.Status != "NONE" {
			s.rig.Fatalf("the stream went on with %+v", a)
		}
	}
}

func TestAnotherInstancePushesThePlaceAndTheResult(t *testing.T) {
	t.Parallel()
	r := queueRig(t)
	r.open(10)
	a, b := r.serve(seckill.Config{CommitWait: -1}), r.serve(seckill.Config{})
	events := listen(r, b, "userId=buyer2")
	events.expect("NONE")
	release := r.holdWrites()
	r.enqueue(a, "buyer", 3)
	if queued := events.expect("QUEUING"); queued.Position != 3 || queued.Product != product {
		t.Errorf("pushed %+v", queued)
	}
	release()
	if done := events.expect("COMPLETED"); done.OrderID != r.orders()["buyer2"] {
		t.Errorf("pushed %+v", done)
	}
	events.expectEnd()
}

func TestStreamsBeyondTheLimitAreRefusedUntilOneEnds(t *testing.T) {
	t.Parallel()
	r := syncRig(t)
	r.open(1)
	sale := r.serve(seckill.Config{MaxStreams: 2})
	first := listen(r, sale, "userId=a&productId=7")
	listen(r, sale, "userId=b&productId=7")
	r.expect(sale.get("events?userId=c"), 429, "BUSY")
	r.buy(sale, "c")

	r.ok(first.close())
	localtest.Eventually(t, "a place for a stream", func() bool {
		response, err := client.Get(sale.url() + "/seckill/events?userId=c")
		r.ok(err)
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
}
