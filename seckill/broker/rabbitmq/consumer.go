package rabbitmq

import (
	"context"
	"errors"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/poolwatch/poolwatch/seckill/broker"
)

var errConsumerEnded = errors.New("the connection or the queue has gone")

// consumer ends only by closing its connection. Cancelling would start the next
// consumer on later messages while this one still held earlier ones.
type consumer struct {
	*connection
	deliveries <-chan amqp.Delivery
}

func (c *cluster) Subscribe(ctx context.Context, topic string) (broker.Subscription, error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	sub := consumer{connection: conn}
	err = conn.within(ctx, func() error {
		err := conn.channel.Qos(broker.MaxUnacknowledged, 0, false)
		if err == nil {
			sub.deliveries, err = conn.channel.Consume(topic, "", false, false, false, false, nil)
		}
		return err
	})
	if err != nil {
		conn.Close()
		return nil, err
	}
	return sub, nil
}

func (c consumer) Receive(ctx context.Context) ([]broker.Delivery, error) {
	select {
	case d, open := <-c.deliveries:
		if !open {
			return nil, errConsumerEnded
		}
		return []broker.Delivery{{Body: d.Body, Receipt: d.DeliveryTag}}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c consumer) Acknowledge(ctx context.Context, done []broker.Delivery) error {
	return c.within(ctx, func() error { return c.channel.Ack(done[len(done)-1].Receipt.(uint64), true) })
}
