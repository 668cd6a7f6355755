// Package kafka makes Apache Kafka a sale's queue of record.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill/broker"
)

// A sale cannot wait for the client's usual seconds between attempts.
const (
	retryAfter  = 100 * time.Millisecond
	dialTimeout = 5 * time.Second
)

type cluster struct {
	info    broker.Info
	options []kgo.Opt
}

// New reads kafka://[user:password@]host:9092[,host…], or kafka+tls://. The
// parameters are sasl (scram-sha-512 unless it says scram-sha-256 or plain), ca,
// cert and key (PEM files), and results (the topic). It does not connect.
func New(url string) (broker.Broker, error) {
	at, err := address.ParseBroker(url)
	if err == nil && at.Kind != frame.BrokerKafka {
		err = errors.New("it does not start with kafka:// or kafka+tls://")
	}
	if err != nil {
		return nil, fmt.Errorf("read Kafka's address: %w", err)
	}
	c := &cluster{info: broker.Info{Kind: string(at.Kind), Address: at.Name, Results: at.Results}}
	c.options = []kgo.Opt{
		kgo.SeedBrokers(at.Hosts...), kgo.ClientID("seckill"), kgo.DisableClientMetrics(), kgo.DialTimeout(dialTimeout),
		kgo.MetadataMinAge(retryAfter), kgo.RetryBackoffFn(func(int) time.Duration { return retryAfter }),
	}
	if at.TLS != nil {
		c.options = append(c.options, kgo.DialTLSConfig(at.TLS))
	}
	if at.User != "" {
		c.options = append(c.options, kgo.SASL(mechanism(at)))
	}
	return c, nil
}

func mechanism(at address.Broker) sasl.Mechanism {
	switch at.SASL {
	case "plain":
		return plain.Auth{User: at.User, Pass: at.Password}.AsMechanism()
	case "scram-sha-256":
		return scram.Auth{User: at.User, Pass: at.Password}.AsSha256Mechanism()
	default:
		return scram.Auth{User: at.User, Pass: at.Password}.AsSha512Mechanism()
	}
}

func (c *cluster) Info() broker.Info { return c.info }

// client is a kgo.Client that can be closed at once, whatever it is waiting for.
type client struct {
	*kgo.Client
	abort context.CancelFunc
}

func (c *cluster) dial(ctx context.Context, options ...kgo.Opt) (client, error) {
	lifetime, abort := context.WithCancel(context.Background())
	inner, err := kgo.NewClient(append(append(options, c.options...), kgo.WithContext(lifetime))...)
	if err != nil {
		abort()
		return client{}, err
	}
	cl := client{Client: inner, abort: abort}
	defer context.AfterFunc(ctx, abort)()
	if err := cl.Ping(ctx); err != nil {
		cl.Close()
		return client{}, err
	}
	return cl, nil
}

func (cl client) Close() {
	cl.abort()
	cl.Client.Close()
}
