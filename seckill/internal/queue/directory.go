package queue

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const directoryKey = "seckill:v1:directory"

// The braces put the second key in the Cluster slot of the first.
var directoryKeys = []string{directoryKey, "{" + directoryKey + "}:crowded"}

// Crowd is how many buyers at once are cheaper to deal with as a whole than one by one.
const Crowd = 32

// Directory says in which products' keys to look for a buyer who has no order
// yet. In a cluster it cannot change atomically with those keys, so it gives only
// hints, and can be filled again from them.
type Directory struct{ Client redis.UniversalClient }

// Listing is one buyer of one product.
type Listing struct{ User, Product string }

// The product is escaped so that it means only itself in a pattern.
func (l Listing) member() string { return l.User + "\x00" + url.QueryEscape(l.Product) }

// Add lists buyers.
func (d Directory) Add(ctx context.Context, listings []Listing) error {
	if len(listings) == 0 {
		return nil
	}
	args := append(make([]any, 0, 2+2*len(listings)), "ZADD", directoryKey)
	for _, l := range listings {
		args = append(args, "0", l.member())
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return d.Client.Do(ctx, args...).Err()
}

// AddCrowd lists every buyer under a product, for a span.
func (d Directory) AddCrowd(ctx context.Context, product string, span time.Duration) error {
	return runScript(ctx, d.Client, "directory/crowd", directoryKeys, url.QueryEscape(product), span.Milliseconds()).Err()
}

// Remove unlists buyers who have their orders.
func (d Directory) Remove(ctx context.Context, product string, done []Outcome) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if len(done) >= Crowd {
		if listed, err := d.Client.ZCard(ctx, directoryKey).Result(); err != nil || listed == 0 {
			return err
		}
	}
	members := make([]string, 0, len(done))
	for _, o := range done {
		if o.OrderID != 0 {
			members = append(members, Listing{User: o.User, Product: product}.member())
		}
	}
	if len(members) == 0 {
		return nil
	}
	return d.Client.ZRem(ctx, directoryKey, members).Err()
}

// Lookup returns the products under which each user is listed. The stamp changes,
// or is empty, when listings may have been lost.
func (d Directory) Lookup(ctx context.Context, users []string) (products map[string][]string, stamp string, err error) {
	reply, err := runScript(ctx, d.Client, "directory/lookup", directoryKeys, users).StringSlice()
	if err != nil {
		return nil, "", err
	}
	products = map[string][]string{}
	for _, member := range reply[1:] {
		user, escaped, _ := strings.Cut(member, "\x00")
		if product, err := url.QueryUnescape(escaped); err == nil && !slices.Contains(products[user], product) {
			products[user] = append(products[user], product)
		}
	}
	return products, reply[0], nil
}

// Stamp returns a stamp that is not empty.
func (d Directory) Stamp(ctx context.Context) (string, error) {
	return runScript(ctx, d.Client, "directory/stamp", directoryKeys).Text()
}

// Forget unlists every buyer of a product.
func (d Directory) Forget(ctx context.Context, product string) error {
	pattern := Listing{User: "*", Product: product}.member()
	for cursor := uint64(0); ; {
		pairs, next, err := d.Client.ZScan(ctx, directoryKey, cursor, pattern, scanPage).Result()
		var members []string
		for i := 0; i < len(pairs); i += 2 {
			members = append(members, pairs[i])
		}
		if len(members) > 0 {
			err = d.Client.ZRem(ctx, directoryKey, members).Err()
		}
		if err != nil {
			return err
		}
		cursor = next
		if cursor == 0 {
			return runScript(ctx, d.Client, "directory/tidy", directoryKeys).Err()
		}
	}
}

// Cursor is how far a product's streams have been listed. The zero Cursor is their start.
type Cursor struct{ queue, dead string }

// List adds the buyers whom a product's streams have gained since from.
func (d Directory) List(ctx context.Context, product string, keys *Keys, from Cursor) (to Cursor, err error) {
	add := func(page []redis.XMessage) error {
		var listings []Listing
		for _, message := range page {
			if user := value(message, "user"); user != "" && user[0] != 0 {
				listings = append(listings, Listing{User: user, Product: product})
			}
		}
		return d.Add(ctx, listings)
	}
	// The queue comes first, so that an entry which fails meanwhile is not missed.
	to.queue, err = keys.eachPage(ctx, keys.queue, from.queue, scanPage, add)
	if err == nil {
		to.dead, err = keys.eachPage(ctx, keys.dead, from.dead, scanPage, add)
	}
	return to, err
}
