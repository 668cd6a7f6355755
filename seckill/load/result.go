package load

import (
	"cmp"
	"encoding/json"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// The statuses that buyers act on, and that callers look for.
const (
	Completed   = "COMPLETED"
	Queuing     = "QUEUING"
	SoldOut     = "SOLD_OUT"
	Busy        = "BUSY"
	Unavailable = "UNAVAILABLE"
	None        = "NONE"
	// NoAnswer stands for a failed connection, a timeout, or a reply that is not a sale's.
	NoAnswer = "NO_ANSWER"
)

// statuses lists all that a buyer can end with, in the order of a report.
var statuses = func() (all []string) {
	for answer := range len(frame.AnswerCounts{}) {
		all = append(all, frame.Answer(answer).String())
	}
	return append(all, NoAnswer)
}()

// Result is what became of the buyers.
type Result struct {
	Buyers   int64 `json:"buyers"`
	Requests int64 `json:"requests"`
	// Seconds is how long the run took.
	Seconds float64 `json:"seconds"`
	// FirstAnswer is the time to each buyer's first answer, whatever it was.
	FirstAnswer Latency `json:"firstAnswer"`
	// Outcomes groups the buyers by their last answer.
	Outcomes []Outcome `json:"outcomes"`
	// Error is why the first buyer who got NoAnswer did.
	Error string `json:"error,omitempty"`
}

// Outcome is the buyers who ended with one status, and how long that took.
type Outcome struct {
	Status  string  `json:"status"`
	Buyers  int64   `json:"buyers"`
	Latency Latency `json:"latency"`
}

// Outcome returns the buyers who ended with status; there may be none.
func (r Result) Outcome(status string) Outcome {
	for _, outcome := range r.Outcomes {
		if outcome.Status == status {
			return outcome
		}
	}
	return Outcome{Status: status}
}

// Troubled counts the buyers who ended with an error of theirs or the sale's.
func (r Result) Troubled() (buyers int64) {
	for _, status := range []string{"FAILED", "INVALID", "UNKNOWN_PRODUCT", Unavailable, None, NoAnswer} {
		buyers += r.Outcome(status).Buyers
	}
	return buyers
}

// Latency is a distribution's quantiles, to within 4%.
type Latency struct{ P50, P90, P99, Max time.Duration }

func latencyOf(s frame.Sketch) Latency {
	return Latency{P50: s.Quantile(0.5), P90: s.Quantile(0.9), P99: s.Quantile(0.99), Max: s.Max}
}

// MarshalJSON writes seconds.
func (l Latency) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		P50 float64 `json:"p50"`
		P90 float64 `json:"p90"`
		P99 float64 `json:"p99"`
		Max float64 `json:"max"`
	}{l.P50.Seconds(), l.P90.Seconds(), l.P99.Seconds(), l.Max.Seconds()})
}

// tally takes the same memory however many buyers there are.
type tally struct {
	mu       sync.Mutex
	requests int64
	first    frame.Histogram
	byStatus map[string]*frame.Histogram
	err      error
}

func (t *tally) add(v attempt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byStatus[v.last.Status] == nil {
		t.byStatus[v.last.Status] = new(frame.Histogram)
	}
	t.byStatus[v.last.Status].Add(v.toLast)
	t.first.Add(v.toFirst)
	t.requests += int64(v.requests)
	t.err = cmp.Or(t.err, v.last.err)
}

func (t *tally) result(took time.Duration) Result {
	first := t.first.Sketch()
	r := Result{Buyers: first.Count, Requests: t.requests, Seconds: took.Seconds(), FirstAnswer: latencyOf(first), Outcomes: []Outcome{}}
	for _, status := range statuses {
		if h := t.byStatus[status]; h != nil {
			sketch := h.Sketch()
			r.Outcomes = append(r.Outcomes, Outcome{Status: status, Buyers: sketch.Count, Latency: latencyOf(sketch)})
		}
	}
	if t.err != nil {
		r.Error = t.err.Error()
	}
	return r
}
