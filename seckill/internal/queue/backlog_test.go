package queue

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestWhenUnitsAreShortTheEarliestTicketsKeepThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tickets := rapid.SliceOfDistinct(rapid.Int64Range(1, 100), rapid.ID).Draw(t, "tickets")
		letters, units := rapid.IntRange(0, 5).Draw(t, "letters"), rapid.IntRange(0, 20).Draw(t, "units")
		b := Backlog{buyers: map[string]carried{}}
		for i := range len(tickets) + letters {
			c := carried{Holding: Holding{Kind: Dead}, user: fmt.Sprint(i)}
			if i < len(tickets) {
				c.Holding = Holding{Kind: Queued, Ticket: tickets[i]}
			}
			b.buyers[c.user] = c
		}

		kept, dropped := b.Fit(int64(units))
		var queued []int64
		for _, c := range b.inOrder(Queued) {
			queued = append(queued, c.Ticket)
		}
		if want := slices.Sorted(slices.Values(tickets))[:min(units, len(tickets))]; !slices.Equal(queued, want) {
			t.Fatalf("tickets %v are queued, want %v", queued, want)
		}
		holding, refunded := len(queued)+len(b.inOrder(Dead)), len(b.inOrder(Refunded))
		if holding != min(units, len(tickets)+letters) || int(kept) != holding || int(dropped) != refunded || holding+refunded != len(tickets)+letters {
			t.Fatalf("%d kept and %d dropped, but %d hold a unit and %d are refunded", kept, dropped, holding, refunded)
		}
	})
}
