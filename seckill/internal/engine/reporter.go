package engine

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// reportEvery reports a queue in use several times within store.InUseSpan.
const reportEvery = store.InUseSpan / 4

// reporter tells PostgreSQL how far the queues have come, and learns from it
// which buyers were lost.
type reporter struct {
	mu     sync.Mutex
	unsent map[store.Queue]store.Progress

	losses atomic.Pointer[losses]
}

type losses struct {
	recent []store.Loss
	total  int64
}

func (r *reporter) note(id store.Queue, p store.Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if earlier, ok := r.unsent[id]; ok {
		p = earlier.Merge(p)
	}
	r.unsent[id] = p
}

// fillIn adds the losses to a status.
func (r *reporter) fillIn(status *frame.SaleStatus) {
	q := r.losses.Load()
	status.Lost = q.total
	for _, loss := range q.recent {
		if loss.Buyers > 0 && len(status.Losses) < frame.MaxBooks {
			status.Losses = append(status.Losses, frame.SaleLoss{Product: loss.Product, Buyers: loss.Buyers})
		}
		status.RecentlyLost += loss.Buyers
	}
}

func (e *Engine) report(ctx context.Context) {
	for pause.For(ctx, reportEvery) {
		e.sendProgress()
		e.readLosses()
		e.countResults()
	}
	e.sendProgress()
}

func (e *Engine) sendProgress() {
	e.reporter.mu.Lock()
	unsent := maps.Clone(e.reporter.unsent)
	clear(e.reporter.unsent)
	e.reporter.mu.Unlock()
	if len(unsent) == 0 {
		return
	}
	if err := e.Store.Report(e.lifetime, queue.Address(e.Redis), unsent); err != nil {
		e.Warn("cannot record how far the queues have come", "", err)
		for id, p := range unsent {
			e.reporter.note(id, p)
		}
	}
}

func (e *Engine) readLosses() {
	recent, err := e.Store.Losses(e.lifetime)
	if err != nil {
		e.Warn("cannot read whether buyers were lost", "", err)
		return
	}
	before := e.reporter.losses.Load()
	counted := make(map[store.Queue]int64, len(before.recent))
	for _, loss := range before.recent {
		counted[loss.Queue] = loss.Buyers
	}
	total := before.total
	for _, loss := range recent {
		known, logged := counted[loss.Queue]
		if loss.Uncounted && !logged {
			e.Log.Error("a queue that had no record was lost; any buyers who were in it must ask again", "product", loss.Product, "lost", "unknown")
		}
		if more := loss.Buyers - known; more > 0 {
			total += more
			e.Log.Error("buyers who held a unit were lost with Redis's data; they must ask again", "product", loss.Product, "lost", more)
		}
	}
	e.reporter.losses.Store(&losses{recent: recent, total: total})
}
