package load

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/poolwatch/poolwatch/internal/pause"
)

const (
	// A queued buyer polls when the sale expects the order, within these bounds.
	shortestPause = 100 * time.Millisecond
	longestPause  = 2 * time.Second
	maxAnswer     = 64 << 10
)

type buyer struct {
	plan      *Plan
	transport http.RoundTripper
	id, base  string
	requests  int
}

type answer struct {
	Status        string  `json:"status"`
	EstimatedWait float64 `json:"estimatedWait"`

	retryAfter time.Duration
	err        error // with NoAnswer
}

// attempt is what became of one buyer. Its times count from the planned start.
type attempt struct {
	last            answer
	toFirst, toLast time.Duration
	requests        int
}

func (b *buyer) buy(ctx context.Context, planned time.Time) attempt {
	ctx, cancel := context.WithTimeout(ctx, b.plan.Patience)
	defer cancel()
	v := attempt{last: b.submit(ctx)}
	v.toFirst = time.Since(planned)
	v.toLast = v.toFirst
	for {
		next := b.nextStep(v.last)
		if next == nil || !pause.For(ctx, v.last.delay()) {
			break
		}
		a := next(ctx)
		if ctx.Err() != nil {
			break
		}
		// A poll that gets no answer leaves the buyer in the queue.
		if v.last.Status != Queuing || a.Status != NoAnswer && a.Status != Unavailable {
			v.last, v.toLast = a, time.Since(planned)
		}
	}
	v.requests = b.requests
	return v
}

func (b *buyer) nextStep(last answer) func(context.Context) answer {
	switch {
	case b.plan.Follow && last.Status == Queuing:
		return b.poll
	case b.plan.Persist && slices.Contains([]string{Busy, Unavailable, None, NoAnswer}, last.Status):
		return b.submit
	}
	return nil
}

// delay is spread out, so that a crowd that was turned away does not return as one.
func (a answer) delay() time.Duration {
	expected := time.Duration(min(a.EstimatedWait, longestPause.Seconds()) * float64(time.Second))
	delay := max(shortestPause, expected, a.retryAfter)
	return delay + rand.N(delay)
}

func (b *buyer) submit(ctx context.Context) answer {
	body, _ := json.Marshal(map[string]string{"productId": b.plan.Product, "userId": b.id}) // strings always encode
	return b.ask(ctx, http.MethodPost, "submit", bytes.NewReader(body))
}

func (b *buyer) poll(ctx context.Context) answer {
	return b.ask(ctx, http.MethodGet, "queue-status?"+url.Values{"productId": {b.plan.Product}, "userId": {b.id}}.Encode(), nil)
}

func (b *buyer) ask(ctx context.Context, method, route string, body io.Reader) answer {
	b.requests++
	request, err := http.NewRequestWithContext(ctx, method, b.base+route, body)
	if err != nil {
		return noAnswer(err)
	}
	request.Header.Set("Content-Type", "application/json")
	if b.plan.UserHeader != "" {
		request.Header.Set(b.plan.UserHeader, b.id)
	}
	// Load goes to the address given, and follows no redirection.
	client := http.Client{Transport: b.transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return noAnswer(errors.Unwrap(err)) // without the URL, which may hold a secret
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return noAnswer(err)
	}
	var a answer
	if json.Unmarshal(text, &a) != nil || !slices.Contains(statuses, a.Status) {
		return noAnswer(fmt.Errorf("HTTP %d with a body that is not a sale's", response.StatusCode))
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16) // 0 if there is none
	a.retryAfter = time.Duration(seconds) * time.Second
	return a
}

func noAnswer(err error) answer { return answer{Status: NoAnswer, err: err} }
