package queue

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

var findScript = script("find")

// Address says which Redis a client was given, with no credentials.
func Address(client redis.UniversalClient) string {
	switch c := client.(type) {
	case *redis.Client:
		return fmt.Sprintf("%s/%d", c.Options().Addr, c.Options().DB)
	case *redis.ClusterClient:
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(c.Options().Addrs))), ",")
	default:
		return fmt.Sprintf("%T", client)
	}
}

// Find reports whether any of the keys exists, stale or not, and whether their
// server takes writes.
func (l *Line) Find(ctx context.Context) (found, primary bool, err error) {
	n, err := l.run(ctx, findScript).Int64Slice()
	if err != nil {
		return false, false, err
	}
	return n[0] > 0, n[1] == 1, nil
}

// Eviction is what a server does when its memory is full.
type Eviction struct {
	Server, Policy string
	// Limited is set if it has a maxmemory.
	Limited bool
}

// TakesQueues reports whether it would delete a sale's keys, which have no expiry.
func (e Eviction) TakesQueues() bool { return e.Limited && strings.HasPrefix(e.Policy, "allkeys-") }

// Evictions lists the servers whose policy is not noeviction.
func Evictions(ctx context.Context, client redis.UniversalClient) ([]Eviction, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var mu sync.Mutex
	var found []Eviction
	ask := func(ctx context.Context, server *redis.Client) error {
		info := server.InfoMap(ctx, "memory")
		e := Eviction{Server: server.Options().Addr, Policy: info.Item("Memory", "maxmemory_policy"), Limited: info.Item("Memory", "maxmemory") != "0"}
		if e.Policy != "" && e.Policy != "noeviction" {
			mu.Lock()
			defer mu.Unlock()
			found = append(found, e)
		}
		return info.Err()
	}
	var err error
	switch c := client.(type) {
	case *redis.Client:
		err = ask(ctx, c)
	case interface {
		ForEachShard(context.Context, func(context.Context, *redis.Client) error) error
	}:
		err = c.ForEachShard(ctx, ask)
	}
	return found, err
}
