package frame

import "time"

// SalePhase is how far a product's sale has come.
type SalePhase string

// The phases. A refund takes a product from PhaseSoldOut back to PhaseOnSale.
const (
	PhaseUpcoming SalePhase = "upcoming"
	PhaseOnSale   SalePhase = "on_sale"
	PhaseSoldOut  SalePhase = "sold_out"
	PhaseEnded    SalePhase = "ended"
)

// Phase returns the product's phase at a time.
func (b Books) Phase(now time.Time) SalePhase {
	switch {
	case b.Ended, !b.EndsAt.IsZero() && !now.Before(b.EndsAt):
		return PhaseEnded
	case now.Before(b.StartsAt):
		return PhaseUpcoming
	case b.OnSale <= 0:
		return PhaseSoldOut
	default:
		return PhaseOnSale
	}
}
