//go:build long

package seckill_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"

	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/pause"
)

var (
	firstSeed = flag.Int("first-seed", 0, "the first seed of the brokers' mixes")
	lastSeed  = flag.Int("last-seed", 99, "their last seed")
	mixLanes  = flag.Int("lanes", 12, "how many of them run at once")
)

const (
	// A restart takes a broker seconds, so the mixes that ask for one share it, this long after the last.
	brokerCalm = 20 * time.Second
	// RabbitMQ loses a queue that it made just before a crash.
	queueSettles = 1500 * time.Millisecond
	// mixPace lets a dozen crowds share a small machine.
	mixPace = 150 * time.Millisecond
)

// crasher kills and restarts a broker under all the mixes that use it.
type crasher struct {
	requests chan chan struct{}
	crashes  int
}

func (c *crasher) run(ctx context.Context, t *testing.T, server *brokerServer) {
	for pause.For(ctx, brokerCalm) {
		var asked []chan struct{}
		for len(c.requests) > 0 {
			asked = append(asked, <-c.requests)
		}
		if len(asked) == 0 {
			continue
		}
		server.up.Lock()
		pause.For(ctx, queueSettles)
		if err := errors.Join(server.Kill(), server.Start(t.Context())); err != nil {
			t.Error(err)
		}
		server.up.Unlock()
		c.crashes++
		for _, done := range asked {
			close(done)
		}
	}
}

func (c *crasher) await() {
	done := make(chan struct{})
	c.requests <- done
	<-done
}

func brokerFaults(c *crasher) []fault {
	return []fault{
		{"wipe Redis with a backlog", func(s *storm) { s.withBacklog(func() { s.rdb.FlushAll(s.Context()) }) }},
		{"kill the broker with a backlog", func(s *storm) { s.withBacklog(c.await) }},
		{"rebalance the consumers", func(s *storm) {
			s.withBacklog(func() {
				third := s.spawn()
				s.last()
				p := s.victim()
				p.kill()
				p.start()
				third.kill()
			})
		}},
		{"deliver messages twice", func(s *storm) { s.publish(s.repeats()...) }},
		{"send malformed messages", func(s *storm) { s.publish(malformed...) }},
		{"start an instance with no broker", func(s *storm) { s.strayComesAndGoes("--broker=") }},
	}
}

func runBrokerMix(t *testing.T, postgres *local.Postgres, server *brokerServer, c *crasher, seed uint64) {
	database := fmt.Sprint("mix", seed)
	localtest.Exec(t, postgres.DSN(), "CREATE DATABASE "+database)
	s := &storm{random: rand.New(rand.NewPCG(seed, 1)), postgres: postgres}
	var r *rig
	ofRedis := losingFaults
	if seed%5 == 4 {
		r, ofRedis = clusterRig(t, postgres.DatabaseDSN(database), steadyCluster), movingFaults
	} else {
		r = queueRigOn(t, postgres.DatabaseDSN(database), forgetful)
	}
	r.with(server).open(60 + s.random.IntN(200))
	r.refuseOrders()
	r.pace = mixPace
	for i := range s.instances {
		pick := func(values ...string) string { return values[s.random.IntN(len(values))] }
		s.instances[i] = r.spawn("--commit-wait", pick("0", "100ms"), "--queue-capacity", pick("8", "100000", "100000"))
	}
	a, b := s.instances[0].instance, s.instances[1].instance
	s.crowd = r.startCrowd(a, b)
	r.submit(a, "bad-from-the-start")
	// Each mix has two of the broker's faults, one of Redis's and one of any other kind.
	kinds := [][]fault{brokerFaults(c), brokerFaults(c), ofRedis, harmlessFaults}
	s.random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	for _, faults := range kinds {
		fault := faults[s.random.IntN(len(faults))]
		t.Log(fault.name)
		s.admitWave()
		fault.does(s)
		s.last()
	}
	s.leave()
	r.keepsPromises(placesKept, a, b)
	r.toldTheTruth()
}

func TestPromisesHoldThroughMixesOfFaultsWithABroker(t *testing.T) {
	for _, kind := range brokerKinds {
		t.Run(kind, func(t *testing.T) {
			server, c := startBroker(t, kind, local.BrokerSecurity{}), &crasher{requests: make(chan chan struct{}, *mixLanes)}
			ctx, stop := context.WithCancel(t.Context())
			var crashing, running sync.WaitGroup
			crashing.Go(func() { c.run(ctx, t, server) })
			var begun, passed atomic.Int64
			seeds := int64(*lastSeed - *firstSeed + 1)
			for range min(int64(*mixLanes), seeds) {
				postgres := localtest.Postgres(t, local.PostgresOptions{})
				running.Go(func() {
					for n := begun.Add(1); n <= seeds; n = begun.Add(1) {
						seed := uint64(*firstSeed) + uint64(n-1)
						if t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { runBrokerMix(t, postgres, server, c, seed) }) {
							passed.Add(1)
						}
					}
				})
			}
			running.Wait()
			stop()
			crashing.Wait()
			t.Logf("%d of %d mixes passed, through %d crashes of the broker", passed.Load(), seeds, c.crashes)
		})
	}
}
