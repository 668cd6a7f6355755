package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/internal/batcher"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
)

// listenEvery is how soon a waiting buyer hears of another instance's commit.
const listenEvery = 5 * time.Millisecond

// waiters are the requests that wait for their tickets to leave the queue.
type waiters struct {
	mu       sync.Mutex
	byTicket map[int64]*waiter
}

// waiter is shared by all the requests for one ticket.
type waiter struct {
	user     string
	requests int
	settled  queue.Holding // set before done is closed
	done     chan struct{}
}

// join also reports whether nobody else was waiting.
func (ws *waiters) join(user string, ticket int64) (w *waiter, first bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	first = len(ws.byTicket) == 0
	w = ws.byTicket[ticket]
	if w == nil {
		w = &waiter{user: user, done: make(chan struct{})}
		ws.byTicket[ticket] = w
	}
	w.requests++
	return w, first
}

func (ws *waiters) leave(w *waiter, ticket int64) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w.requests--
	if w.requests == 0 && ws.byTicket[ticket] == w {
		delete(ws.byTicket, ticket)
	}
}

func (ws *waiters) settle(ticket int64, holding queue.Holding) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w := ws.byTicket[ticket]; w != nil {
		delete(ws.byTicket, ticket)
		w.settled = holding
		close(w.done)
	}
}

func (ws *waiters) any() bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return len(ws.byTicket) > 0
}

// upTo lists who waits for a ticket no later than last.
func (ws *waiters) upTo(last int64) (users []string, tickets []int64) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for ticket, w := range ws.byTicket {
		if ticket <= last {
			users, tickets = append(users, w.user), append(tickets, ticket)
		}
	}
	return users, tickets
}

// await returns what became of a ticket, if it leaves the queue within limit.
func (q *epochQueue) await(ctx context.Context, user string, ticket int64, limit time.Duration) (queue.Holding, bool) {
	w, first := q.waiters.join(user, ticket)
	if first {
		q.seller.wakeListener.send()
	}
	select {
	case <-w.done:
		return w.settled, true
	case <-time.After(limit):
	case <-ctx.Done():
	}
	q.waiters.leave(w, ticket)
	return queue.Holding{}, false
}

// AwaitChange returns after limit, or as soon as the user's place in the queue,
// which last described, has become an order or a dead letter.
func (e *Engine) AwaitChange(ctx context.Context, user string, last Reply, limit time.Duration) {
	if s := e.sellers.Load().byID[last.Product]; s != nil && last.Answer == frame.AnswerQueuing {
		if q := s.current.Load(); q != nil {
			q.await(ctx, user, last.ticket, limit)
			return
		}
	}
	pause.For(ctx, limit)
}

// listen wakes the waiters whose tickets were settled or confirmed by another instance, or
// before they began to wait. The local writer wakes the rest itself.
func (s *seller) listen(ctx context.Context) {
	for s.wakeListener.wait(ctx) {
		for pause.For(ctx, listenEvery) {
			q := s.current.Load()
			if q == nil || !q.waiters.any() && q.confirmed.waiting.Load() == 0 {
				break
			}
			// After an error the waiters time out, and their buyers ask again.
			if err := q.checkOnWaiters(ctx); err != nil {
				pause.For(ctx, busyTick)
			}
		}
	}
}

func (q *epochQueue) checkOnWaiters(ctx context.Context) error {
	passed, confirmed, err := q.keys.Marks(ctx)
	if err != nil {
		return err
	}
	q.confirmed.raise(confirmed)
	users, tickets := q.waiters.upTo(passed)
	for page := range slices.Chunk(users, batcher.MaxBatch) {
		holdings, err := q.keys.Holdings(ctx, page)
		if err != nil {
			return err
		}
		for i, holding := range holdings {
			if holding.Ticket != tickets[i] {
				q.waiters.settle(tickets[i], holding)
			}
		}
		tickets = tickets[len(page):]
	}
	return nil
}
