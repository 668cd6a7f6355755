package queue

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"
)

const (
	// BatchSize lets a writer, which makes three round trips for a batch, keep up
	// with reservations, which make one. Lua unpacks at most 8,000 values.
	BatchSize = 2000
	// claimAfter is how long an entry sits with one writer before another takes
	// it. Taking it from a writer that is only slow does no harm.
	claimAfter = 2 * time.Second

	retries      = 3
	firstBackoff = 200 * time.Millisecond // doubles each time, within claimAfter
)

// Entry is a reservation that waits to be written.
type Entry struct {
	// ID is its place in the stream.
	ID     string
	User   string
	Ticket int64
	// Waited is how long it had been queued when it was taken.
	Waited time.Duration

	failures int64
}

// LastTry reports whether one more failure makes the entry a dead letter.
func (e Entry) LastTry() bool { return e.failures >= retries }

// Backoff is how long the entry waits after one more failure.
func (e Entry) Backoff() time.Duration { return firstBackoff << e.failures }

// Failed returns the entry with one more failure.
func (e Entry) Failed() Entry {
	e.failures++
	return e
}

// Take returns a writer's next batch, which stays its own until it is settled.
// Malformed entries go straight to the dead letters, and are only counted.
func (k *Keys) Take(ctx context.Context, writer string) (entries []Entry, malformed int, err error) {
	reply, err := k.run(ctx, "guarded/take", writer, BatchSize, claimAfter.Milliseconds()).StringSlice()
	if err != nil {
		return nil, 0, err
	}
	const header, width = 2, 3
	now := number(reply[0])
	entries = make([]Entry, 0, len(reply)/width)
	for f := range slices.Chunk(reply[header:], width) {
		waited := time.Duration(now-millisOf(f[0])) * time.Millisecond
		h := parseHolding(f[2], 0)
		entries = append(entries, Entry{ID: f[0], User: f[1], Ticket: h.Ticket, failures: h.failures, Waited: waited})
	}
	return entries, int(number(reply[1])), nil
}

// Complete records the orders of at most one batch, and deletes their entries.
func (k *Keys) Complete(ctx context.Context, done []Outcome) error {
	if len(done) == 0 {
		return nil
	}
	newest := slices.MaxFunc(done, func(a, b Outcome) int { return cmp.Compare(a.Ticket, b.Ticket) })
	args := append(make([]any, 0, 1+3*len(done)), newest.Ticket)
	for _, c := range done {
		args = append(args, c.ID)
	}
	for _, c := range done {
		args = append(args, c.User, orderedAs(c.OrderID))
	}
	return k.run(ctx, "guarded/complete", args...).Err()
}

func orderedAs(orderID int64) string { return string(Ordered) + strconv.FormatInt(orderID, 10) }

// Fail counts a failed write. The entry comes back from Take after a backoff or,
// on its last try, becomes a dead letter. It reports false if another writer
// had dealt with the entry.
func (k *Keys) Fail(ctx context.Context, e Entry, reason string) (counted bool, err error) {
	idle := int64(-1)
	if !e.LastTry() {
		idle = (claimAfter - e.Backoff()).Milliseconds()
	}
	return k.run(ctx, "guarded/fail", e.ID, e.User, e.Ticket, e.failures, reason, idle).Bool()
}

// Marks returns the newest ticket to have left the queue, and that up to which a broker has confirmed them all.
func (k *Keys) Marks(ctx context.Context) (passed, confirmed int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var marks struct {
		Passed    int64 `redis:"passed"`
		Confirmed int64 `redis:"confirmed"`
	}
	err = k.client.HMGet(ctx, k.state, "passed", "confirmed").Scan(&marks)
	return marks.Passed, marks.Confirmed, err
}
