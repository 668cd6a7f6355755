// Package rediswatch joins a go-redis client's pool to a poolwatch.Watcher.
//
//	rdb := redis.NewClient(opts)
//	err := rediswatch.Watch(w, "stock", rdb)
//
// A cluster or ring client has a pool for each node. They are reported as one,
// with their sizes added up, and it counts as full while any node's is.
//
// A hook sees each command and dial. That gives holds, and a profile by route and
// by the command's name: keys and values are never read. PoolStats, every 10 ms,
// gives the connections, the queue, timeouts, opens and closes, though not why a
// connection was closed. Connections for Pub/Sub, and the small pool that
// pipelines try first, are left out of all but dial time.
package rediswatch
