package rediswatch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/poolwatch/internal/private"
)

const (
	// relistEvery is how soon a node that left the cluster leaves the figures.
	// A node that joins is seen at once.
	relistEvery = time.Minute
	// relistRetry spaces out the look-ups while the cluster does not answer.
	relistRetry = 2 * time.Second
)

// topology lists the clients of single servers behind a client, without I/O.
type topology interface {
	clients() []*redis.Client
	Closed() bool
}

func topologyOf(rdb redis.UniversalClient) (topology, error) {
	switch c := rdb.(type) {
	case nil:
	case *redis.Client:
		if c != nil {
			return single{c}, nil
		}
	case *redis.Ring:
		if c != nil {
			return ring{c}, nil
		}
	case *redis.ClusterClient:
		if c != nil {
			return &cluster{client: c, nodes: map[string]*redis.Client{}}, nil
		}
	default:
		return nil, fmt.Errorf("a %T hides its pools; pass the *redis.Client, *redis.ClusterClient or *redis.Ring inside it", rdb)
	}
	return nil, errors.New("the client is nil")
}

type single struct{ client *redis.Client }

func (s single) clients() []*redis.Client { return []*redis.Client{s.client} }

func (s single) Closed() bool {
	closed := private.Field[atomic.Uint32](s.client, "baseClient", "connPool", "_closed")
	return closed != nil && closed.Load() != 0
}

type ring struct{ client *redis.Ring }

func (r ring) clients() []*redis.Client { return r.client.GetShardClients() }

func (r ring) Closed() bool {
	_, err := r.client.GetShardClientForKey("any")
	return errors.Is(err, redis.ErrClosed)
}

// cluster keeps its own list of nodes: ClusterClient.PoolStats adds them up,
// leaves out the waiters, and asks the server when it has no list.
type cluster struct {
	client *redis.ClusterClient

	mu    sync.Mutex
	nodes map[string]*redis.Client
}

func (c *cluster) clients() []*redis.Client {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.nodes))
}

func (c *cluster) Closed() bool {
	mu := private.Field[sync.RWMutex](c.client, "nodes", "mu")
	closed := private.Field[bool](c.client, "nodes", "closed")
	if mu == nil || closed == nil {
		return false
	}
	mu.RLock()
	defer mu.RUnlock()
	return *closed
}

func (c *cluster) add(node *redis.Client) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes[node.Options().Addr] = node
}

func (c *cluster) follow(ctx context.Context) {
	c.client.OnNewNode(func(node *redis.Client) {
		if ctx.Err() == nil { // the callback cannot be taken off again
			c.add(node)
		}
	})
	for {
		pause := relistEvery
		if err := c.relist(ctx); err != nil {
			pause = relistRetry
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (c *cluster) relist(ctx context.Context) error {
	listed := cluster{nodes: map[string]*redis.Client{}}
	err := c.client.ForEachShard(ctx, func(_ context.Context, node *redis.Client) error {
		listed.add(node)
		return nil
	})
	if err == nil {
		c.mu.Lock()
		c.nodes = listed.nodes
		c.mu.Unlock()
	}
	return err
}
