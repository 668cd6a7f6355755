// Package seckill sells limited stock to a crowd, one unit for each buyer,
// without overselling and without exhausting the connection pool.
//
//	sale, err := seckill.New(ctx, seckill.Config{Pool: pool, Redis: rdb, Watcher: w})
//	…
//	go sale.Run(ctx)
//	mux.Handle("/seckill/", sale)
//
//	_, err = sale.Open(ctx, seckill.Product{ID: "7", Stock: 100})
//
// A [Sale] is an http.Handler:
//
//	POST /seckill/submit        {"productId": …, "userId": …}
//	GET  /seckill/queue-status  ?userId=…[&productId=…]
//	GET  /seckill/events        the same, pushed as server-sent events
//	GET  /seckill/products      what is on sale
//	GET  /seckill/              a page for a buyer
//
// With PostgreSQL alone, a request takes a permit from a gate and writes its
// order in one statement. With Redis too, it reserves a unit and joins a queue,
// and writers commit the orders in batches. Either way PostgreSQL is the truth:
// orders are the rows of seckill_orders, and Redis is rebuilt from them, and from
// what is left of its queue, after a restart or a failover. Any number of instances can share the servers.
//
// With a [Config.Broker], Kafka or RabbitMQ is the queue of record, so that a place in
// the queue outlives all of Redis, and every order and failure is published as a result.
//
// An [Admin] opens, audits and closes sales, and resolves dead letters.
package seckill
