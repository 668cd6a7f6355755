// Package rediswatch joins a go-redis client's pool to a poolwatch.Watcher.
//
//	rdb := redis.NewClient(opts)
//	err := rediswatch.Watch(w, "stock", rdb)
//
// A cluster or ring client has a pool for each node. They are reported as one,
// with their sizes added up, and it counts as full while any node's is.
//
// The probe reads PoolStats every 10 ms. That gives idle and active connections,
// waiters, arrivals, the number and total time of waits, timeouts, opens and
// closes. It does not give hold or dial time, reasons or call sites: these show
// as unknown. go-redis counts a timeout only when PoolTimeout passes; a caller
// whose own context ends first is seen only during a total stall. Connections
// for Pub/Sub, and the small pool that pipelines try first, are left out.
package rediswatch
