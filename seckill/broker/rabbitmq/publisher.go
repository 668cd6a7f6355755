package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/poolwatch/poolwatch/seckill/broker"
)

// maxReturns has room for all that is sent before the first return is noticed.
const maxReturns = 4096

type publisher struct {
	*connection
	// returned has the messages that no queue took. Each is there before its confirmation.
	returned chan amqp.Return
}

func (c *cluster) Connect(ctx context.Context) (broker.Conn, error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	p := publisher{connection: conn, returned: conn.channel.NotifyReturn(make(chan amqp.Return, maxReturns))}
	if err := conn.within(ctx, func() error { return conn.channel.Confirm(false) }); err != nil {
		conn.Close()
		return nil, err
	}
	return p, nil
}

// onSpareChannel is for calls whose refusal closes their channel.
func (p publisher) onSpareChannel(ctx context.Context, call func(*amqp.Channel) error) error {
	return p.within(ctx, func() error {
		channel, err := p.amqp.Channel()
		if err != nil {
			return err
		}
		defer channel.Close()
		return call(channel)
	})
}

func (p publisher) Has(ctx context.Context, topic string) (bool, error) {
	err := p.onSpareChannel(ctx, func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclarePassive(topic, true, false, false, false, nil)
		return err
	})
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Code == amqp.NotFound {
		return false, nil
	}
	return err == nil, err
}

func (p publisher) Create(ctx context.Context, topic string, ordered bool) error {
	exists, err := p.Has(ctx, topic)
	if err != nil {
		return err
	}
	// With no limit, some releases put a message that comes back at the end of the
	// queue, and others drop it after twenty deliveries.
	arguments := amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeQuorum, "x-delivery-limit": int32(math.MaxInt32)}
	if ordered {
		arguments[amqp.SingleActiveConsumerArg] = true
	}
	return p.onSpareChannel(ctx, func(channel *amqp.Channel) error {
		if err := channel.ExchangeDeclare(topic, amqp.ExchangeFanout, true, false, false, false, nil); err != nil {
			return err
		}
		if !exists {
			if _, err := channel.QueueDeclare(topic, true, false, false, false, arguments); err != nil {
				return err
			}
		}
		return channel.QueueBind(topic, "", topic, false, nil)
	})
}

func (p publisher) Publish(ctx context.Context, topic string, messages []broker.Message) error {
	return p.within(ctx, func() error {
		confirmations := make([]*amqp.DeferredConfirmation, len(messages))
		for i, m := range messages {
			var err error
			message := amqp.Publishing{ContentType: "application/json", DeliveryMode: amqp.Persistent, Body: m.Body}
			confirmations[i], err = p.channel.PublishWithDeferredConfirm(topic, m.Key, true, false, message)
			if err != nil {
				return err
			}
		}
		refused := func(c *amqp.DeferredConfirmation) bool { taken, _ := c.WaitContext(ctx); return !taken }
		switch {
		case slices.ContainsFunc(confirmations, refused):
			return fmt.Errorf("a message to %s was not confirmed", topic)
		case len(p.returned) > 0:
			return fmt.Errorf("no queue is bound to the exchange %s", topic)
		}
		return nil
	})
}
