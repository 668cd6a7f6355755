package desk

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// reportEvery vouches for a queue several times within store.VouchSpan.
const reportEvery = store.VouchSpan / 4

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

func (r *reporter) note(q store.Queue, p store.Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if earlier, ok := r.unsent[q]; ok {
		p = earlier.Merge(p)
	}
	r.unsent[q] = p
}

// fillIn adds the losses to a status.
func (r *reporter) fillIn(status *frame.SaleStatus) {
	l := r.losses.Load()
	status.Lost = l.total
	for _, loss := range l.recent {
		if loss.Buyers > 0 && len(status.Losses) < frame.MaxBooks {
			status.Losses = append(status.Losses, frame.SaleLoss{Product: loss.Product, Buyers: loss.Buyers})
		}
		status.RecentlyLost += loss.Buyers
	}
}

func (f *Floor) report(ctx context.Context) {
	for pause.For(ctx, reportEvery) {
		f.sendProgress()
		f.readLosses()
	}
	f.sendProgress()
}

func (f *Floor) sendProgress() {
	f.reporter.mu.Lock()
	unsent := maps.Clone(f.reporter.unsent)
	clear(f.reporter.unsent)
	f.reporter.mu.Unlock()
	if len(unsent) == 0 {
		return
	}
	if err := f.Ledger.Store.Report(f.life, queue.Address(f.Ledger.Redis), unsent); err != nil {
		f.Warn("cannot record how far the queues have come", "", err)
		for q, p := range unsent {
			f.reporter.note(q, p)
		}
	}
}

func (f *Floor) readLosses() {
	recent, err := f.Ledger.Store.Losses(f.life)
	if err != nil {
		f.Warn("cannot read whether buyers were lost", "", err)
		return
	}
	before := f.reporter.losses.Load()
	counted := make(map[store.Queue]int64, len(before.recent))
	for _, loss := range before.recent {
		counted[loss.Queue] = loss.Buyers
	}
	total := before.total
	for _, loss := range recent {
		known, logged := counted[loss.Queue]
		if loss.Uncounted && !logged {
			f.Log.Error("a queue that had no record was lost; any buyers who were in it must ask again", "product", loss.Product, "lost", "unknown")
		}
		if more := loss.Buyers - known; more > 0 {
			total += more
			f.Log.Error("buyers who held a unit were lost with Redis's data; they must ask again", "product", loss.Product, "lost", more)
		}
	}
	f.reporter.losses.Store(&losses{recent: recent, total: total})
}
