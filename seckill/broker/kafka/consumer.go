package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/poolwatch/poolwatch/seckill/broker"
)

const (
	// sessionTimeout is how long a killed consumer keeps its partitions. Brokers allow no less by default.
	sessionTimeout = 6 * time.Second
	heartbeatEvery = 500 * time.Millisecond
	leaveTimeout   = time.Second
	// pollRecords bounds what one Receive returns.
	pollRecords = 256
)

// consumer is a member of the group that is named after its topic. It may go on with
// deliveries of a partition that it has lost, while the next member gets them again.
type consumer struct{ client }

func (c *cluster) Subscribe(ctx context.Context, topic string) (broker.Subscription, error) {
	cl, err := c.dial(ctx,
		kgo.ConsumeTopics(topic), kgo.ConsumerGroup(topic), kgo.DisableAutoCommit(), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.SessionTimeout(sessionTimeout), kgo.RebalanceTimeout(sessionTimeout), kgo.HeartbeatInterval(heartbeatEvery),
	)
	if err != nil {
		return nil, err
	}
	return consumer{cl}, nil
}

func (c consumer) Receive(ctx context.Context) (deliveries []broker.Delivery, err error) {
	for len(deliveries) == 0 {
		fetches := c.PollRecords(ctx, pollRecords)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		for record := range fetches.RecordsAll() {
			deliveries = append(deliveries, broker.Delivery{Body: record.Value, Receipt: record})
		}
	}
	return deliveries, nil
}

func (c consumer) Acknowledge(ctx context.Context, done []broker.Delivery) error {
	records := make([]*kgo.Record, len(done))
	for i, delivery := range done {
		records[i] = delivery.Receipt.(*kgo.Record)
	}
	err := c.CommitRecords(ctx, records...)
	if errors.Is(err, kerr.RebalanceInProgress) || errors.Is(err, kerr.IllegalGeneration) {
		return nil // a later commit covers them, or they come again
	}
	return err
}

func (c consumer) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	_ = c.LeaveGroupContext(ctx) // or the session times out
	c.client.Close()
}
