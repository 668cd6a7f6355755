package engine

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
)

// outOfDate is the age at which a reading of PostgreSQL or Redis no longer
// counts as current: several of either have been missed by then.
const outOfDate = 2 * time.Second

// reading is the state of a product's keys at a time.
type reading struct {
	queue.State
	at time.Time
}

// Cut implements frame.SaleProbe. A queue that cannot be seen keeps its last
// figures, so that an outage resolves no alert; Status says that they are old.
func (e *Engine) Cut(p frame.Period) (frame.SaleFrame, []frame.Event) {
	fr, events := e.Meter.Cut(p)
	var left, depth, dead, backlog int64
	for _, s := range e.sellers.Load().all {
		row := s.row.Load()
		onSale := row.Remaining
		if state := s.lastRead.Load(); state != nil && row.Mode == frame.ModeQueue {
			onSale = state.Left
			depth += state.Depth
			dead += state.DeadLetters
			fr.OldestEntry = max(fr.OldestEntry, state.Oldest)
			fr.QueueUse = max(fr.QueueUse, float64(state.Depth)/float64(e.QueueCapacity))
			if entries, oldest := state.Backlog(); row.Broker != "" {
				backlog, fr.Broker.Oldest = backlog+entries, max(fr.Broker.Oldest, oldest)
			}
		}
		if row.OnSaleAt(p.End) {
			left += onSale
		}
	}
	fr.StockLeft, fr.QueueDepth, fr.DeadLetters = gauge(left), gauge(depth), gauge(dead)
	if waiting := e.resultsWaiting.Load(); e.Link != nil {
		fr.Broker.Backlog, fr.Broker.ResultsWaiting, fr.Broker.OldestResult = gauge(backlog), gauge(waiting.Results), waiting.Oldest
	}
	return fr, events
}

func gauge(n int64) frame.Gauge { return frame.Steady(int32(min(n, math.MaxInt32))) }

// Status implements frame.SaleProbe.
func (e *Engine) Status() frame.SaleStatus {
	set, now := e.sellers.Load(), time.Now()
	sellers := set.all
	status := frame.SaleStatus{Mode: frame.ModeSync, Pool: e.PoolName, Products: len(sellers)}
	read := e.rowsRead.Load()
	blind := map[frame.Blindness]bool{frame.BlindPostgres: read == nil || now.Sub(*read) >= outOfDate}
	if e.Link != nil {
		status.Broker, blind[frame.BlindBroker] = frame.BrokerKind(e.Broker.Info().Kind), !e.Link.Up()
	}
	e.reporter.fillIn(&status)
	var heldInSync, draining bool
	for _, s := range slices.Backward(sellers) {
		b := s.books()
		b.Blind = s.queueBlindness(now)
		switch {
		case b.Blind != "":
		case blind[frame.BlindPostgres]:
			b.Blind = frame.BlindPostgres
		case s.auditFailed.Load() || b.AuditOverdue(now, len(sellers)):
			b.Blind = frame.BlindAudit
		}
		blind[b.Blind] = true
		status.Books = append(status.Books, b)
		row := s.row.Load()
		heldInSync = heldInSync || row.Mode == frame.ModeSync && row.Leased && !row.Ended
		draining = draining || e.Sync && s.current.Load() != nil
	}
	if draining || !e.wantsSync() && !heldInSync {
		status.Mode, status.QueueCapacity = frame.ModeQueue, e.QueueCapacity
	}
	status.Blind = slices.DeleteFunc(slices.Clone(frame.Blindnesses), func(b frame.Blindness) bool { return !blind[b] })
	slices.SortStableFunc(status.Books, func(a, b frame.Books) int {
		return cmp.Or(cmp.Compare(b.Disagreements, a.Disagreements), cmp.Compare(b.Blind, a.Blind))
	})
	status.Books = status.Books[:min(len(status.Books), frame.MaxBooks)]
	status.Final = e.finalBooks(set)
	return status
}

// queueBlindness says why the product's queue cannot be seen, if it cannot.
func (s *seller) queueBlindness(now time.Time) frame.Blindness {
	row, lastSeen := s.row.Load(), s.followed
	if state := s.lastRead.Load(); state != nil {
		lastSeen = state.at
	}
	switch {
	case s.redisDown.Load():
		return frame.BlindRedis
	case s.stray.Load():
		return frame.BlindStray
	case row.Mode == frame.ModeSync, now.Sub(lastSeen) < outOfDate:
		return ""
	case s.current.Load() == nil:
		return frame.BlindRebuild
	default:
		return frame.BlindRedis
	}
}

// books returns the current counts, with the latest audit's verdict; or that
// audit's own counts, if they did not balance.
func (s *seller) books() frame.Books {
	var b frame.Books
	if audited := s.audited.Load(); audited != nil {
		b = *audited
	}
	if b.Disagreements > 0 {
		return b
	}
	row := s.row.Load()
	b = frame.Books{
		Product: s.id, Stock: row.Stock, OnSale: row.Remaining, StartsAt: row.StartsAt, EndsAt: row.EndsAt, Ended: row.Ended,
		Audited: b.Audited, Followed: s.followed,
	}
	if state := s.lastRead.Load(); state != nil && row.Mode == frame.ModeQueue {
		b.OnSale, b.Queued, b.DeadLetters = state.Left, state.Depth, state.DeadLetters-state.Malformed
	}
	b.Ordered = b.Stock - b.OnSale - b.Queued - b.DeadLetters
	return b
}
