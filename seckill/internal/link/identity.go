package link

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/broker"
	"github.com/poolwatch/poolwatch/seckill/internal/store"
)

const (
	idLength = 10
	// setUpTimeout allows for making a topic.
	setUpTimeout = 15 * time.Second
)

// Topic names the orders' topic on a broker. Its id is the database's own, so two
// databases that share a broker never take each other's messages.
func Topic(id string) string { return "seckill.orders." + id }

// ResultsTopic names the topic for results.
func ResultsTopic(b broker.Broker) string { return cmp.Or(b.Info().Results, broker.DefaultResults) }

// SetUp makes both topics if they are missing, and returns the broker's id.
func SetUp(ctx context.Context, b broker.Broker, tables *store.Store) (string, error) {
	conn, id, err := connect(ctx, b, tables, "")
	if err != nil {
		return "", err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, setUpTimeout)
	defer cancel()
	if err := conn.Create(ctx, ResultsTopic(b), false); err != nil {
		return "", fmt.Errorf("set up the topic %s on %s at %s: %w", ResultsTopic(b), b.Info().Kind, b.Info().Address, err)
	}
	return id, nil
}

// Connect says which broker it could not reach.
func Connect(ctx context.Context, b broker.Broker) (broker.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	conn, err := b.Connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("reach %s at %s: %w", b.Info().Kind, b.Info().Address, err)
	}
	return conn, nil
}

// connect also finds the broker's id. had is the one that the caller found before, if any.
func connect(ctx context.Context, b broker.Broker, tables *store.Store, had string) (broker.Conn, string, error) {
	conn, err := Connect(ctx, b)
	if err != nil {
		return nil, "", err
	}
	ctx, cancel := context.WithTimeout(ctx, setUpTimeout)
	defer cancel()
	id, err := choose(ctx, conn, tables, b.Info().Address, had)
	if err == nil {
		err = conn.Create(ctx, Topic(id), true)
	}
	if err != nil {
		conn.Close()
		return nil, "", fmt.Errorf("set up the orders' topic on %s at %s: %w", b.Info().Kind, b.Info().Address, err)
	}
	_ = tables.SeeBroker(ctx, id, b.Info().Address) // a Link tries again
	return conn, id, nil
}

// choose knows a broker by its topic, whatever its address. One that has lost its
// data looks like a new one, and keeps its id only at the same address, and if nobody
// else still finds the topic.
func choose(ctx context.Context, conn broker.Conn, tables *store.Store, address, had string) (string, error) {
	if had != "" {
		if has, err := conn.Has(ctx, Topic(had)); has || err != nil {
			return had, err
		}
	}
	for {
		known, err := tables.Brokers(ctx)
		if err != nil {
			return "", err
		}
		for _, b := range known {
			if has, err := conn.Has(ctx, Topic(b.ID)); has || err != nil {
				return b.ID, err
			}
		}
		same := slices.IndexFunc(known, func(b store.Broker) bool { return b.ID == had || had == "" && b.Address == address })
		beingMade := slices.ContainsFunc(known, func(b store.Broker) bool { return !b.Made && b.InUse })
		switch {
		case same >= 0 && (!known[same].Made || !known[same].InUse):
			return known[same].ID, nil
		case same >= 0 || beingMade:
			if !pause.For(ctx, retryEvery) {
				return "", fmt.Errorf("other instances find it at this address, so this is another broker than theirs: %w", ctx.Err())
			}
		default:
			next := store.Broker{Number: 1, ID: strings.ToLower(rand.Text()[:idLength]), Address: address}
			if len(known) > 0 {
				next.Number += known[len(known)-1].Number
			}
			if err := tables.AddBroker(ctx, next); err != nil {
				return "", err
			}
		}
	}
}
