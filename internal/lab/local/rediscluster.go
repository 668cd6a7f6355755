package local

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

const (
	clusterSlots = 16384
	// primaries is the fewest that can fail over.
	primaries = 3
)

// RedisClusterOptions configure StartRedisCluster. The zero value works.
type RedisClusterOptions struct {
	// Replicas is how many replicas each primary has.
	Replicas int
	// Settings apply to every node. cluster-node-timeout is 2000 ms unless set here.
	Settings map[string]string
}

// RedisCluster is a private Redis Cluster. Its nodes stop and start one by one.
type RedisCluster struct {
	// Nodes lists those that began as primaries, in slot order, then the replicas:
	// Nodes[i] follows Nodes[i%3].
	Nodes []*Redis
}

// StartRedisCluster starts the nodes, and waits until every one serves the
// whole cluster and every replica could take over.
func StartRedisCluster(ctx context.Context, opts RedisClusterOptions) (*RedisCluster, error) {
	settings := map[string]string{
		"cluster-enabled":          "yes",
		"cluster-node-timeout":     "2000",
		"repl-diskless-sync-delay": "0",
		// A replica that has never had a byte from its primary is left out of CLUSTER SLOTS.
		"repl-ping-replica-period": "1",
	}
	maps.Copy(settings, opts.Settings)

	cluster := &RedisCluster{}
	for range primaries * (1 + opts.Replicas) {
		node, err := StartRedis(ctx, RedisOptions{Settings: settings})
		if err != nil {
			return nil, errors.Join(err, cluster.Close())
		}
		cluster.Nodes = append(cluster.Nodes, node)
	}
	if err := cluster.form(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("form a Redis Cluster: %w", err), cluster.Close())
	}
	return cluster, nil
}

func (c *RedisCluster) form(ctx context.Context) error {
	clients := make([]*redis.Client, len(c.Nodes))
	for i, node := range c.Nodes {
		clients[i] = redis.NewClient(&redis.Options{Addr: node.Addr(), ReadTimeout: stopLimit})
		defer clients[i].Close()
	}
	for i, client := range clients {
		_, err := client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
			pipe.Do(ctx, "CLUSTER", "SET-CONFIG-EPOCH", i+1)
			if i < primaries {
				pipe.ClusterAddSlotsRange(ctx, i*clusterSlots/primaries, (i+1)*clusterSlots/primaries-1)
			}
			for _, earlier := range c.Nodes[:i] {
				pipe.ClusterMeet(ctx, loopback, strconv.Itoa(earlier.port))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for i := primaries; i < len(clients); i++ {
		if err := follow(ctx, clients[i], clients[i%primaries]); err != nil {
			return err
		}
	}
	for _, client := range clients {
		if err := poll(ctx, func() (bool, error) { return seesWholeCluster(ctx, client, len(clients)) }); err != nil {
			return err
		}
	}
	return nil
}

func follow(ctx context.Context, replica, primary *redis.Client) error {
	id, err := primary.ClusterMyID(ctx).Result()
	if err != nil {
		return err
	}
	// The replica refuses until gossip has told it of the primary.
	return poll(ctx, func() (bool, error) { return replica.ClusterReplicate(ctx, id).Err() == nil, nil })
}

func seesWholeCluster(ctx context.Context, node *redis.Client, size int) (bool, error) {
	info, err := node.ClusterInfo(ctx).Result()
	if err != nil || !strings.Contains(info, "cluster_state:ok") {
		return false, err
	}
	ranges, err := node.ClusterSlots(ctx).Result() //nolint:staticcheck // it is what go-redis routes by, and lists a replica only once that has synced
	serving := 0
	for _, slots := range ranges {
		serving += len(slots.Nodes)
	}
	return serving == size, err
}

// Addrs lists every node's host:port.
func (c *RedisCluster) Addrs() []string {
	addrs := make([]string, len(c.Nodes))
	for i, node := range c.Nodes {
		addrs[i] = node.Addr()
	}
	return addrs
}

// URL names every node, in the form that redis.ParseClusterURL reads.
func (c *RedisCluster) URL() string {
	return c.Nodes[0].URL() + "?addr=" + strings.Join(c.Addrs(), "&addr=")
}

// Close ends every node and removes its data.
func (c *RedisCluster) Close() error {
	var err error
	for _, node := range c.Nodes {
		err = errors.Join(err, node.Close())
	}
	return err
}
