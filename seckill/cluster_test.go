package seckill_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

// steadyCluster fails over only when it is told to.
var steadyCluster = local.RedisClusterOptions{Replicas: 1, Settings: map[string]string{"cluster-node-timeout": "120000"}}

func clusterRig(tb testing.TB, dsn string, opts local.RedisClusterOptions) *rig {
	cluster := localtest.RedisCluster(tb, opts)
	rdb := redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs(), ClusterStateReloadInterval: time.Second})
	r := newRig(tb, dsn, strings.Replace(cluster.URL(), "redis://", "redis+cluster://", 1), rdb)
	r.cluster = cluster
	return r
}

func (r *rig) connect(server *local.Redis) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: server.Addr(), ReadTimeout: localtest.Patience})
	r.Cleanup(func() { _ = client.Close() })
	return client
}

func (r *rig) replication(server *redis.Client, item string) string {
	return server.InfoMap(r.Context(), "replication").Item("Replication", item)
}

func (r *rig) restart(server *local.Redis) {
	r.ok(server.Stop())
	r.ok(server.Start(r.Context()))
}

// owner returns the primary that has the product's keys, once all nodes agree on it.
func (r *rig) owner() *local.Redis {
	var nodes []*redis.Client
	for _, node := range r.cluster.Nodes {
		nodes = append(nodes, r.connect(node))
	}
	slot := int(must(nodes[0].ClusterKeySlot(r.Context(), "{"+product+"}").Result()))
	addr := localtest.Await(r, "the nodes to agree", func() (string, error) {
		var owners []string
		for _, node := range nodes {
			ranges, err := node.ClusterSlots(r.Context()).Result() //nolint:staticcheck // it is what go-redis routes by
			i := slices.IndexFunc(ranges, func(s redis.ClusterSlot) bool { return s.Start <= slot && slot <= s.End })
			if i < 0 {
				return "", fmt.Errorf("the slot has no owner: %w", err)
			}
			owners = append(owners, ranges[i].Nodes[0].Addr)
		}
		owners = slices.Compact(owners)
		if len(owners) > 1 {
			return "", fmt.Errorf("they name %v", owners)
		}
		return owners[0], nil
	})
	return r.cluster.Nodes[slices.Index(r.cluster.Addrs(), addr)]
}

// partner returns a node's replica, or its primary.
func (r *rig) partner(node *local.Redis) *local.Redis {
	nodes := r.cluster.Nodes
	return nodes[(slices.Index(nodes, node)+len(nodes)/2)%len(nodes)]
}

// failOver promotes the replica of the product's primary, which first catches up.
func (r *rig) failOver() {
	owner := r.owner()
	replica, ownerID := r.connect(r.partner(owner)), must(r.connect(owner).ClusterMyID(r.Context()).Result())
	// A node that still takes it for a primary denies its vote, and the next election is four node timeouts away.
	for _, node := range r.cluster.Nodes {
		voter := r.connect(node)
		localtest.Eventually(r, "every node to know the replica", func() bool {
			replicas, err := voter.Do(r.Context(), "CLUSTER", "REPLICAS", ownerID).StringSlice()
			return err == nil && len(replicas) > 0
		})
	}
	var asked time.Time
	localtest.Eventually(r, "the replica to take over", func() bool {
		// Redis gives an attempt five seconds.
		if r.replication(replica, "master_link_status") == "up" && time.Since(asked) > 6*time.Second && replica.ClusterFailover(r.Context()).Err() == nil {
			asked = time.Now()
		}
		return r.replication(replica, "role") == "master"
	})
}

// moveSlot takes the product's keys to another primary one by one, as resharding does.
func (r *rig) moveSlot() {
	ctx, owner := r.Context(), r.owner()
	other := r.cluster.Nodes[slices.IndexFunc(r.cluster.Nodes, func(node *local.Redis) bool {
		return node != owner && node != r.partner(owner) && r.replication(r.connect(node), "role") == "master"
	})]
	from, to := r.connect(owner), r.connect(other)
	slot, fromID, toID := from.ClusterKeySlot(ctx, "{"+product+"}").Val(), from.ClusterMyID(ctx).Val(), to.ClusterMyID(ctx).Val()
	set := func(node *redis.Client, state, id string) {
		localtest.Await(r, "the slot to be "+state, func() (any, error) { return node.Do(ctx, "CLUSTER", "SETSLOT", slot, state, id).Result() })
	}
	set(to, "IMPORTING", fromID)
	set(from, "MIGRATING", toID)
	host, port, _ := net.SplitHostPort(other.Addr())
	localtest.Eventually(r, "every key to move", func() bool {
		keys := must(from.ClusterGetKeysInSlot(ctx, int(slot), 1).Result())
		return len(keys) == 0 || from.Migrate(ctx, host, port, keys[0], 0, 10*time.Second).Err() == nil && from.ClusterCountKeysInSlot(ctx, int(slot)).Val() == 0
	})
	set(to, "NODE", toID)
	set(from, "NODE", toID)
}
