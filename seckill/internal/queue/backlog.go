package queue

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	unmatchedReason = "a queue entry matches no reservation"
	// maxEntryText is how much of a malformed entry a dead letter keeps.
	maxEntryText = 200
	noUnitReason = "your unit was sold while Redis was away"
)

// Backlog is what a rebuild carries from old keys to new ones: all but the orders.
// The zero Backlog is empty.
type Backlog struct {
	// Ticket is the last one issued. Whole is set if no key that matters was missing.
	Ticket int64
	Whole  bool

	// buyers has those who are queued, dead letters or refunded.
	buyers    map[string]carried
	malformed []carried
}

// carried is a holding, with what its stream entry adds.
type carried struct {
	Holding
	user, entry string
	// millis is when it joined its stream, or 0 if that is not known.
	millis int64
	// sequence orders the dead letters of one millisecond.
	sequence int
}

// SealAndRead seals the keys, after which every script answers ErrStale, and reads
// their backlog. The holders and the streams each stand in for the other if it is missing.
func (k *Keys) SealAndRead(ctx context.Context) (*Backlog, error) {
	n, err := k.run(ctx, "unguarded/seal").Int64Slice()
	if err != nil {
		return nil, err
	}
	hasState, hasHolders, hasStreams := n[0] >= 0, n[1] == 1, n[2]+n[3] == 2
	b := &Backlog{Ticket: max(0, n[0]), Whole: hasState && (hasHolders || hasStreams), buyers: map[string]carried{}}
	err = k.EachHolder(ctx, func(user string, h Holding) {
		if user != "" && h.Kind != Ordered {
			b.buyers[user] = carried{Holding: h, user: user}
			b.Ticket = max(b.Ticket, h.Ticket)
		}
	})
	if err != nil {
		return nil, err
	}
	letters, err := k.Letters(ctx)
	if err != nil {
		return nil, err
	}
	for i, letter := range letters {
		b.addLetter(letter, i, hasHolders)
	}
	_, err = k.eachPage(ctx, k.queue, "", scanPage, func(page []redis.XMessage) error {
		for _, message := range page {
			b.addEntry(message, hasHolders)
		}
		return nil
	})
	return b, err
}

func (b *Backlog) addLetter(letter Letter, sequence int, hasHolders bool) {
	c := carried{
		Holding: Holding{Kind: Dead, Reason: letter.Reason},
		user:    letter.User, entry: letter.Entry, millis: letter.At.UnixMilli(), sequence: sequence,
	}
	switch {
	case letter.User == "":
		b.malformed = append(b.malformed, c)
	case !hasHolders || b.buyers[letter.User].Kind == Dead:
		b.buyers[letter.User] = c
	}
}

func (b *Backlog) addEntry(message redis.XMessage, hasHolders bool) {
	user, ticket, millis := value(message, "user"), number(value(message, "ticket")), millisOf(message.ID)
	c, known := b.buyers[user]
	if !hasHolders && !known && user != "" && ticket > 0 {
		c = carried{Holding: Holding{Kind: Queued, Ticket: ticket}, user: user}
	}
	if c.Kind == Queued && c.Ticket == ticket {
		c.millis = millis
		b.buyers[user] = c
		b.Ticket = max(b.Ticket, ticket)
		return
	}
	text := fmt.Sprint(message.Values)
	letter := carried{Holding: Holding{Kind: Dead, Reason: unmatchedReason}, entry: text[:min(len(text), maxEntryText)], millis: millis}
	b.malformed = append(b.malformed, letter)
}

// Failure is a dead letter that PostgreSQL has kept.
type Failure struct {
	User, Reason string
	At           time.Time
	Refunded     bool
	// Ticket is that of its reservation, if these keys issued it.
	Ticket int64
}

// Recall adds a buyer's last failure, unless the keys know better: that the buyer
// has been queued again since or, if they are ahead of PostgreSQL, anything at all.
func (b *Backlog) Recall(f Failure, keysAhead bool) {
	c, known := b.buyers[f.User]
	queuedSince := c.Kind == Queued && c.Ticket > f.Ticket
	switch {
	case queuedSince, known && keysAhead, c.Kind == Dead && !f.Refunded:
	case f.Refunded:
		b.buyers[f.User] = carried{Holding: Holding{Kind: Refunded, Reason: f.Reason}, user: f.User}
	default:
		b.buyers[f.User] = carried{Holding: Holding{Kind: Dead, Reason: f.Reason}, user: f.User, millis: f.At.UnixMilli()}
	}
}

// Letters returns the buyers who are dead letters, and why.
func (b *Backlog) Letters() (users, reasons []string) {
	for _, c := range b.inOrder(Dead) {
		users, reasons = append(users, c.user), append(reasons, c.Reason)
	}
	return users, reasons
}

// Settle takes out the buyers who have orders.
func (b *Backlog) Settle(orders map[string]int64) {
	for user := range orders {
		delete(b.buyers, user)
	}
}

// Fit lets at most so many buyers keep a unit: the queued in ticket order, then
// the dead letters. The rest are refunded. There are too few units only if some
// were sold that the keys did not know of.
func (b *Backlog) Fit(units int64) (kept, dropped int64) {
	for _, c := range slices.Concat(b.inOrder(Queued), b.inOrder(Dead)) {
		if kept < units {
			kept++
			continue
		}
		dropped++
		b.buyers[c.user] = carried{Holding: Holding{Kind: Refunded, Reason: noUnitReason}, user: c.user}
	}
	return kept, dropped
}

func (b *Backlog) inOrder(kind Kind) []carried {
	all := slices.DeleteFunc(slices.Collect(maps.Values(b.buyers)), func(c carried) bool { return c.Kind != kind })
	slices.SortFunc(all, carried.compare)
	return all
}

func (c carried) compare(other carried) int {
	return cmp.Or(cmp.Compare(c.Ticket, other.Ticket), cmp.Compare(c.millis, other.millis),
		cmp.Compare(c.sequence, other.sequence), cmp.Compare(c.user, other.user))
}

// restore loads buyers of one kind, in order. They keep their tickets and their ages.
func (k *Keys) restore(ctx context.Context, all []carried) error {
	var millis, sequence int64
	for page := range slices.Chunk(all, BatchSize) {
		var holders []string
		entries := []any{"dead"}
		for _, c := range page {
			// Ids must rise, whatever the clocks did.
			millis = max(millis, cmp.Or(c.millis, millis, time.Now().UnixMilli()))
			sequence++
			id, ticket := fmt.Sprintf("%d-%d", millis, sequence), strconv.FormatInt(c.Ticket, 10)
			switch {
			case c.Kind == Queued:
				entries[0] = "queue"
				holders = append(holders, c.user, string(Queued)+ticket)
				entries = append(entries, id, "user", c.user, "ticket", ticket)
			case c.Kind == Refunded:
				holders = append(holders, c.user, string(Refunded)+c.Reason)
			case c.user == "":
				entries = append(entries, id, "reason", c.Reason, "entry", c.entry)
			default:
				holders = append(holders, c.user, string(Dead)+id+" "+c.Reason)
				entries = append(entries, id, "user", c.user, "reason", c.Reason)
			}
		}
		if err := k.setHolders(ctx, holders); err != nil {
			return err
		}
		if err := k.run(ctx, "unguarded/restore", entries...).Err(); err != nil {
			return err
		}
	}
	return nil
}
