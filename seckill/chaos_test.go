package seckill_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

const faultsInARun = 4

// storm is one run of random faults, on two real processes.
type storm struct {
	*crowd
	random    *rand.Rand
	postgres  *local.Postgres
	instances [2]*process
}

// fault lasts for a number of the crowd's requests, and is then undone.
type fault struct {
	name string
	does func(s *storm)
}

// harmlessFaults may cost no buyer a place, on any Redis.
var harmlessFaults = []fault{
	{"kill an instance", func(s *storm) { p := s.victim(); p.kill(); s.last(); p.start() }},
	{"stop an instance", func(s *storm) { p := s.victim(); p.stop(); s.last(); p.start() }},
	{"kill an instance whose batch is with the server", (*storm).killMidBatch},
	{"crash PostgreSQL", func(s *storm) { s.ok(s.postgres.Kill()); s.last(); s.ok(s.postgres.Start(s.Context())) }},
	{"cut PostgreSQL's connections", func(s *storm) {
		s.exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()")
	}},
	{"cut Redis's connections", func(s *storm) { s.rdb.ClientKillByFilter(s.Context(), "TYPE", "normal") }},
	{"flush the scripts", func(s *storm) { s.rdb.ScriptFlush(s.Context()) }},
	{"add a malformed entry", func(s *storm) {
		s.rdb.XAdd(s.Context(), &redis.XAddArgs{Stream: s.key("queue"), NoMkStream: true, Values: []string{"user", "forged"}})
	}},
	{"send an order that cannot be written", func(s *storm) { s.submit(s.victim().instance, fmt.Sprint("bad", s.random.Int())) }},
	// An operator's command may fail among the other faults. It must do no harm.
	{"retry the dead letters", func(s *storm) { _, _ = s.Retry(s.Context(), product) }},
	{"refund the dead letters", func(s *storm) { _, _ = s.Refund(s.Context(), product) }},
	{"repair", func(s *storm) { _ = s.Repair(s.Context(), product) }},
	{"start an instance with no Redis", func(s *storm) { s.strayComesAndGoes("--redis=") }},
	{"start an instance on another Redis", func(s *storm) {
		s.strayComesAndGoes("--redis", localtest.Redis(s, forgetful).URL())
	}},
}

// losingFaults are for a single server that keeps no log.
var losingFaults = []fault{
	{"flush the keys", func(s *storm) { s.rdb.FlushAll(s.Context()) }},
	{"bring Redis back from an old snapshot", func(s *storm) {
		s.rdb.Save(s.Context())
		s.last()
		s.ok(s.redis.Kill())
		s.last()
		s.ok(s.redis.Start(s.Context()))
	}},
}

// movingFaults are for a cluster. Each gives the keys another server process, with a backlog in them.
var movingFaults = []fault{
	{"restart Redis with its data", func(s *storm) { s.withBacklog(func() { s.restart(s.owner()) }) }},
	{"fail over to a current replica", func(s *storm) { s.withBacklog(s.failOver) }},
	{"move the slot", func(s *storm) { s.withBacklog(s.moveSlot) }},
}

func (s *storm) withBacklog(do func()) {
	defer s.lockOrders(writesWait)()
	s.admitWave()
	s.last()
	do()
	s.last()
}

func (s *storm) strayComesAndGoes(flags ...string) {
	stray := s.spawn(flags...)
	s.status(stray.instance, "asks-the-stray")
	s.submit(stray.instance, "asks-the-stray")
	s.last()
	stray.kill()
}

func (s *storm) victim() *process { return s.instances[s.random.IntN(len(s.instances))] }

func (s *storm) last() { s.awaitRequests(10 + s.random.IntN(60)) }

func (s *storm) killMidBatch() {
	p, release := s.victim(), s.holdWrites()
	// In sync mode the answer would wait for the row, so this buyer does not.
	user, answered := fmt.Sprint("held", s.random.Int()), make(chan answer, 1)
	go func() { answered <- s.submit(p.instance, user) }()
	select {
	case <-answered:
	case <-time.After(time.Second):
		defer func() { <-answered }()
	}
	p.kill()
	release()
	p.start()
}

func runStorm(t *testing.T, postgres *local.Postgres, seed uint64) {
	database := fmt.Sprint("storm", seed)
	localtest.Exec(t, postgres.DSN(), "CREATE DATABASE "+database)
	s := &storm{random: rand.New(rand.NewPCG(seed, 0)), postgres: postgres}
	// Odd seeds run on a Redis that loses nothing, and then no buyer may lose a place.
	var r *rig
	promise, ofRedis, whenDown := placesKept, movingFaults, []string{"unavailable"}
	if seed%2 == 1 {
		r = clusterRig(t, postgres.DatabaseDSN(database), steadyCluster)
	} else {
		r = queueRigOn(t, postgres.DatabaseDSN(database), forgetful)
		promise, ofRedis, whenDown = placesMayBeLost, losingFaults, []string{"unavailable", "unavailable", "database"}
	}
	// Some runs sell out among the faults, and some after them.
	r.open(100 + s.random.IntN(300))
	r.refuseOrders()
	for i := range s.instances {
		pick := func(values ...string) string { return values[s.random.IntN(len(values))] }
		s.instances[i] = r.spawn("--commit-wait", pick("0", "100ms"), "--queue-capacity", pick("8", "100000"),
			"--on-redis-down", pick(whenDown...))
	}
	a, b := s.instances[0].instance, s.instances[1].instance
	s.crowd = r.startCrowd(a, b)
	for range faultsInARun {
		faults := harmlessFaults
		if s.random.IntN(3) == 0 {
			faults = ofRedis
		}
		fault := faults[s.random.IntN(len(faults))]
		t.Log(fault.name)
		s.admitWave()
		fault.does(s)
		s.last()
	}
	s.leave()
	r.keepsPromises(promise, a, b)
}

// runStorms gives each of a few lanes a PostgreSQL to crash. A run spends most of
// its time waiting for leases and backoffs, so lanes share a small machine well.
func runStorms(t *testing.T, runs, lanes int) {
	var running sync.WaitGroup
	for lane := range lanes {
		postgres := localtest.Postgres(t, local.PostgresOptions{})
		running.Go(func() {
			for seed := lane; seed < runs; seed += lanes {
				t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { runStorm(t, postgres, uint64(seed)) })
			}
		})
	}
	running.Wait()
}

func TestPromisesHoldThroughRandomFaults(t *testing.T) {
	t.Parallel()
	runStorms(t, 4, 4)
}
