package kafka

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/seckill/broker"
)

const (
	// partitions is how many a topic is made with. No more than these are ever used,
	// so that adding some moves no key away from its backlog.
	partitions = 4
	// replicas lets one broker fail while two still have every message.
	replicas = 3
)

type producer struct{ client }

func (c *cluster) Connect(ctx context.Context) (broker.Conn, error) {
	byKey := func(r *kgo.Record, n int) int { return int(crc32.ChecksumIEEE(r.Key) % uint32(min(n, partitions))) }
	cl, err := c.dial(ctx,
		kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int { return byKey })),
		// Repeats do no harm, and the sale makes its own batches.
		kgo.RequiredAcks(kgo.AllISRAcks()), kgo.DisableIdempotentWrite(), kgo.ProducerLinger(0),
	)
	if err != nil {
		return nil, err
	}
	return producer{cl}, nil
}

func (p producer) describe(ctx context.Context, topic string) (exists bool, brokers int, err error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	response, err := request.RequestWith(ctx, p.Client)
	if err != nil {
		return false, 0, err
	}
	if len(response.Topics) != 1 {
		return false, 0, fmt.Errorf("the answer says nothing of the topic %s", topic)
	}
	err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return false, len(response.Brokers), nil
	}
	return err == nil, len(response.Brokers), err
}

func (p producer) Has(ctx context.Context, topic string) (bool, error) {
	exists, _, err := p.describe(ctx, topic)
	return exists, err
}

func (p producer) Create(ctx context.Context, topic string, _ bool) error {
	exists, brokers, err := p.describe(ctx, topic)
	if exists || err != nil {
		return err
	}
	wanted := kmsg.NewCreateTopicsRequestTopic()
	wanted.Topic, wanted.NumPartitions, wanted.ReplicationFactor = topic, partitions, int16(min(replicas, brokers))
	if wanted.ReplicationFactor == replicas {
		wanted.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: "min.insync.replicas", Value: new("2")}}
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, wanted)
	response, err := request.RequestWith(ctx, p.Client)
	if err != nil {
		return err
	}
	for _, made := range response.Topics {
		if err := kerr.ErrorForCode(made.ErrorCode); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return err
		}
	}
	// The controller knows of a topic before the brokers do.
	for !exists && err == nil {
		exists, err = p.Has(ctx, topic)
		if !exists && !pause.For(ctx, retryAfter) {
			return ctx.Err()
		}
	}
	return err
}

func (p producer) Publish(ctx context.Context, topic string, messages []broker.Message) error {
	// ProduceSync would outstay its context for a record that has been sent.
	confirmed := make(chan error, len(messages))
	for _, m := range messages {
		p.Produce(ctx, &kgo.Record{Topic: topic, Key: []byte(m.Key), Value: m.Body}, func(_ *kgo.Record, err error) { confirmed <- err })
	}
	for range messages {
		select {
		case err := <-confirmed:
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
