package rediswatch_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/conformance"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
	"github.com/poolwatch/poolwatch/poolwatch/rediswatch"
)

func takeJob(ctx context.Context, rdb *redis.Client) error {
	return rdb.BLPop(ctx, 0, conformance.Secret).Err()
}

func TestTheFeedConforms(t *testing.T) {
	t.Parallel()
	address := localtest.Redis(t, local.RedisOptions{}).Addr()
	rdb, producer := redis.NewClient(&redis.Options{Addr: address, PoolSize: conformance.Size, PoolTimeout: time.Second, MaxRetries: -1}), redis.NewClient(&redis.Options{Addr: address})
	defer rdb.Close()
	defer producer.Close()
	w, feed := conformance.Watcher(t)
	if err := rediswatch.Watch(w, "stock", rdb); err != nil {
		t.Fatal(err)
	}
	conformance.Run(t, conformance.Subject{
		Feed: feed, Function: "takeJob", Statement: "BLPOP", Use: func() error { return takeJob(t.Context(), rdb) },
		Block: func() func() { return func() { producer.RPush(t.Context(), conformance.Secret, make([]string, 100)) } },
	})
}

func TestAStreamsReadSaysThatItBlocksAndHasItsRoute(t *testing.T) {
	t.Parallel()
	rdb := redis.NewClient(&redis.Options{Addr: localtest.Redis(t, local.RedisOptions{}).Addr()})
	w := watch(t, rdb)
	rdb.XRead(poolwatch.WithRoute(t.Context(), "mailer"), &redis.XReadArgs{Streams: []string{"letters", "$"}, Block: time.Second})
	seen := watchtest.Settled(t, w)
	top := frame.MergeProfiles(frame.OverTime, seen.Profiles).Rows[0]
	if path, command := seen.Names.Paths[top.Path], seen.Names.Statements[top.Statement]; path.Route != "mailer" || command != "XREAD BLOCK" {
		t.Errorf("%q in %+v", command, path)
	}
}

func TestFailedDialsRefuseTheirCallers(t *testing.T) {
	t.Parallel()
	server := localtest.Redis(t, local.RedisOptions{})
	if err := server.Stop(); err != nil {
		t.Fatal(err)
	}
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr(), MaxRetries: -1, DialerRetries: 1})
	w := watch(t, rdb)
	if err := rdb.Ping(t.Context()).Err(); err == nil || !strings.Contains(err.Error(), "refused") {
		t.Fatal(err)
	}
	if f := watchtest.Settled(t, w).Sum; f.Refused != 1 || f.Acquired != 0 || f.Released != 0 || f.Errors.Of(frame.CodeNetwork) == 0 {
		t.Errorf("frames = %+v", f)
	}
}

func TestAWrongPasswordIsARefusedLogin(t *testing.T) {
	t.Parallel()
	rdb := redis.NewClient(&redis.Options{Addr: localtest.Redis(t, local.RedisOptions{}).Addr(), Username: "nobody", Password: "wrong", MaxRetries: -1})
	w := watch(t, rdb)
	err := rdb.Ping(t.Context()).Err()
	if f := watchtest.Settled(t, w).Sum; f.Refused != 1 || f.DialsFailed != 1 || f.Errors.Of(frame.CodeLoginRefused) != 1 {
		t.Errorf("%v, and the frames have %+v", err, f)
	}
}

// BenchmarkPing takes a bare client and a watched one in turns.
func BenchmarkPing(b *testing.B) {
	address := localtest.Redis(b, local.RedisOptions{}).Addr()
	bare, watched := redis.NewClient(&redis.Options{Addr: address}), redis.NewClient(&redis.Options{Addr: address})
	defer bare.Close()
	defer watched.Close()
	if err := rediswatch.Watch(watchtest.New(b), "stock", watched); err != nil {
		b.Fatal(err)
	}
	ping := func(rdb *redis.Client) func() error { return func() error { return rdb.Ping(b.Context()).Err() } }
	localtest.Compare(b, localtest.Repeating(b, "bare", ping(bare)), localtest.Repeating(b, "rediswatch", ping(watched)))
}
