package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

var errEvicts = errors.New("would evict queued buyers; set it to noeviction")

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
func (k *Keys) Find(ctx context.Context) (found, primary bool, err error) {
	n, err := k.run(ctx, "unguarded/find").Int64Slice()
	if err != nil {
		return false, false, err
	}
	return n[0] > 0, n[1] == 1, nil
}

// CheckEviction returns an error if Redis would evict a queue, whose keys have no
// expiry. It warns of servers that are one setting away from that. One that is down passes.
func CheckEviction(ctx context.Context, client redis.UniversalClient, log *slog.Logger) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	check := func(ctx context.Context, server *redis.Client) error {
		info := server.InfoMap(ctx, "memory")
		policy, limited := info.Item("Memory", "maxmemory_policy"), info.Item("Memory", "maxmemory") != "0"
		switch {
		case limited && strings.HasPrefix(policy, "allkeys-"):
			return fmt.Errorf("the Redis at %s has maxmemory-policy %s, and %w", server.Options().Addr, policy, errEvicts)
		case policy != "" && policy != "noeviction":
			log.Warn("Redis may evict keys; set maxmemory-policy to noeviction", "redis", server.Options().Addr, "policy", policy)
		}
		return nil
	}
	switch c := client.(type) {
	case *redis.Client:
		return check(ctx, c)
	case interface {
		ForEachShard(context.Context, func(context.Context, *redis.Client) error) error
	}:
		if err := c.ForEachShard(ctx, check); errors.Is(err, errEvicts) {
			return err
		}
	}
	return nil
}
