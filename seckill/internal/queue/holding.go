package queue

import (
	"context"
	"strconv"
	"strings"
)

// Kind is the first letter of a holding, as the scripts write it.
type Kind byte

// The kinds that are stored for a buyer.
const (
	Nothing  Kind = 0
	Queued   Kind = 'q' // then the ticket, and the failures so far if any
	Ordered  Kind = 'o' // then the order's id
	Dead     Kind = 'd' // then the letter's id and the reason
	Refunded Kind = 'r' // then the reason
)

// The kinds that only Reserve answers with.
const (
	Reserved Kind = 'n' // Queued, by this call
	SoldOut  Kind = 's'
	Full     Kind = 'f'
	Ended    Kind = 'e'
	Paused   Kind = 'p' // for a change of mode
)

// Holding is what a buyer has.
type Holding struct {
	Kind             Kind
	Ticket, Position int64
	OrderID          int64
	Reason           string

	failures int64
}

// Waits reports whether the buyer holds a unit that is not yet an order.
func (h Holding) Waits() bool { return h.Kind == Queued || h.Kind == Reserved || h.Kind == Dead }

// Reserve takes a unit and a place in the queue for each user who holds none,
// in the order given, while the queue is shorter than capacity.
// It also returns the last ticket and the units left afterwards.
func (k *Keys) Reserve(ctx context.Context, capacity int, users []string) (holdings []Holding, ticket, left int64, err error) {
	reply, err := k.run(ctx, "guarded/reserve", append([]string{strconv.Itoa(capacity)}, users...)).StringSlice()
	if err != nil {
		return nil, 0, 0, err
	}
	end := len(reply) - 2
	return parseHoldings(reply[:end]), number(reply[end]), number(reply[end+1]), nil
}

// Holdings returns what each user holds.
func (k *Keys) Holdings(ctx context.Context, users []string) ([]Holding, error) {
	reply, err := k.run(ctx, "guarded/holdings", users).StringSlice()
	if err != nil {
		return nil, err
	}
	return parseHoldings(reply), nil
}

func parseHoldings(reply []string) []Holding {
	head := number(reply[0])
	holdings := make([]Holding, len(reply)-1)
	for i, text := range reply[1:] {
		holdings[i] = parseHolding(text, head)
	}
	return holdings
}

func parseHolding(text string, head int64) Holding {
	if text == "" {
		return Holding{}
	}
	h, rest := Holding{Kind: Kind(text[0])}, text[1:]
	switch h.Kind {
	case Queued, Reserved:
		ticket, failures, _ := strings.Cut(rest, " ")
		h.Ticket, h.failures = number(ticket), number(failures)
		h.Position = max(1, h.Ticket-head+1)
	case Ordered:
		h.OrderID = number(rest)
	case Dead:
		_, h.Reason, _ = strings.Cut(rest, " ")
	case Refunded:
		h.Reason = rest
	default:
	}
	return h
}

// scanPage keeps each step of a scan to a few milliseconds.
const scanPage = 5000

// EachHolder visits every user who has a holding throughout the scan, at least once.
func (k *Keys) EachHolder(ctx context.Context, visit func(user string, h Holding)) error {
	for cursor := uint64(0); ; {
		call, cancel := context.WithTimeout(ctx, callTimeout)
		pairs, next, err := k.client.HScan(call, k.holders, cursor, "", scanPage).Result()
		cancel()
		for i := 0; i < len(pairs); i += 2 {
			visit(pairs[i], parseHolding(pairs[i+1], 0))
		}
		if err != nil || next == 0 {
			return err
		}
		cursor = next
	}
}
