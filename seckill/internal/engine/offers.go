package engine

import (
	"context"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// Offer is a product as buyers see it.
type Offer struct {
	Product string `json:"productId"`
	Stock   int64  `json:"stock"`
	// OnSale is nil while this instance cannot see the product's queue.
	OnSale   *int64          `json:"onSale"`
	Phase    frame.SalePhase `json:"phase"`
	StartsAt time.Time       `json:"startsAt,omitzero"`
	EndsAt   time.Time       `json:"endsAt,omitzero"`
}

// offer is made from memory.
func (s *seller) offer(now time.Time) Offer {
	row := s.row.Load()
	offer := Offer{Product: s.id, Stock: row.Stock, StartsAt: row.StartsAt.UTC(), EndsAt: row.EndsAt.UTC()}
	if row.Mode == frame.ModeSync {
		offer.OnSale = &row.Remaining
	} else if state := s.lastRead.Load(); state != nil && s.queueBlindness(now) == "" {
		offer.OnSale = &state.Left
	}
	// Units that are not ordered may be on sale, for all that a blind instance knows.
	books := frame.Books{OnSale: row.Remaining, StartsAt: row.StartsAt, EndsAt: row.EndsAt, Ended: row.Ended}
	if offer.OnSale != nil {
		books.OnSale = *offer.OnSale
	}
	offer.Phase = books.Phase(now)
	return offer
}

// Offers lists the products whose sales have started and not ended, newest first.
func (e *Engine) Offers() []Offer {
	offers, now := []Offer{}, time.Now()
	for _, s := range slices.Backward(e.sellers.Load().all) {
		if s.row.Load().OnSaleAt(now) {
			offers = append(offers, s.offer(now))
		}
	}
	return offers
}

// Offer describes a product in any phase. It is nil if there is no such product.
func (e *Engine) Offer(ctx context.Context, product string) (*Offer, error) {
	s, err := e.find(ctx, product)
	if s == nil {
		return nil, err
	}
	return new(s.offer(time.Now())), nil
}

// Featured is the product for a buyer who has chosen none: the newest on sale, or else
// the next to start, or else the newest that is sold out. It is empty if there is none.
func (e *Engine) Featured() string {
	var next, soldOut Offer
	now := time.Now()
	for _, s := range slices.Backward(e.sellers.Load().all) {
		switch offer := s.offer(now); {
		case offer.Phase == frame.PhaseOnSale:
			return offer.Product
		case offer.Phase == frame.PhaseUpcoming && (next.Product == "" || offer.StartsAt.Before(next.StartsAt)):
			next = offer
		case offer.Phase == frame.PhaseSoldOut && soldOut.Product == "":
			soldOut = offer
		}
	}
	if next.Product != "" {
		return next.Product
	}
	return soldOut.Product
}
