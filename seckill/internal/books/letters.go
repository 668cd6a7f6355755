package books

import (
	"context"
	"fmt"
	"slices"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/internal/gather"
	"github.com/poolwatch/poolwatch/seckill/internal/queue"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

// Letters returns a product's dead letters, oldest first.
func (l Ledger) Letters(ctx context.Context, id string) ([]queue.Letter, error) {
	_, letters, err := l.letters(ctx, id)
	return letters, err
}

func (l Ledger) letters(ctx context.Context, id string) (store.Product, []queue.Letter, error) {
	row, err := l.Store.Product(ctx, id)
	switch {
	case err != nil || !row.HasQueue():
		return row, nil, err
	case l.Redis == nil:
		return row, nil, ErrNeedsRedis
	case row.Mode == frame.ModeSync, row.Building:
		return row, nil, ErrChanging
	}
	line := l.Line(row)
	if _, err := line.Look(ctx); err != nil {
		return row, nil, err
	}
	letters, err := line.Letters(ctx)
	return row, letters, err
}

// Resolution is a dead letter that was dealt with. OrderID is set if its order
// turned out to be written, in which case it was completed instead.
type Resolution struct {
	queue.Letter
	OrderID int64
}

// Resolve applies a remedy to the dead letters of the given users, or to all.
// A malformed entry cannot be retried; a refund discards it.
func (l Ledger) Resolve(ctx context.Context, id string, remedy queue.Remedy, users []string) ([]Resolution, error) {
	row, letters, err := l.letters(ctx, id)
	if err == nil {
		letters, err = choose(letters, remedy, users)
	}
	if err != nil || len(letters) == 0 {
		return nil, err
	}
	// A stalled writer may still hold one of these entries. After this it can
	// write nothing, so an order that is not found below never appears.
	if err := l.Store.Revise(ctx, id, row.Epoch); err != nil {
		return nil, err
	}
	var resolved []Resolution
	for page := range slices.Chunk(letters, gather.MaxBatch) {
		users := make([]string, len(page))
		for i, letter := range page {
			users[i] = letter.User
		}
		orders, err := l.Store.OrderIDs(ctx, id, users)
		if err == nil {
			err = l.Line(row).Resolve(ctx, remedy, store.Quiet, page, orders)
		}
		if err != nil {
			return resolved, err
		}
		for _, letter := range page {
			resolved = append(resolved, Resolution{Letter: letter, OrderID: orders[letter.User]})
		}
	}
	return resolved, nil
}

func choose(letters []queue.Letter, remedy queue.Remedy, users []string) ([]queue.Letter, error) {
	if len(users) == 0 {
		return slices.DeleteFunc(letters, func(l queue.Letter) bool { return remedy == queue.Retry && l.User == "" }), nil
	}
	byUser := make(map[string]queue.Letter, len(letters))
	for _, letter := range letters {
		byUser[letter.User] = letter
	}
	var chosen []queue.Letter
	for _, user := range slices.Compact(slices.Sorted(slices.Values(users))) {
		letter, ok := byUser[user]
		if !ok || user == "" {
			return nil, fmt.Errorf("buyer %q has no dead letter", user)
		}
		chosen = append(chosen, letter)
	}
	return chosen, nil
}
