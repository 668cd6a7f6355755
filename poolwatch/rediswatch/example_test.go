package rediswatch_test

import (
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/rediswatch"
)

func ExampleWatch() {
	w := poolwatch.New(poolwatch.Options{Service: "shop"})
	defer w.Close()

	rdb := redis.NewClient(&redis.Options{Addr: "localhost:6379", PoolSize: 20})
	defer rdb.Close()

	fmt.Println(rediswatch.Watch(w, "stock", rdb))
	// Output: <nil>
}
