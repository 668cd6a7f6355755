package main

import (
	"context"
	"fmt"

	"github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/seckill"
	"github.com/poolwatch/poolwatch/seckill/broker"
	"github.com/poolwatch/poolwatch/seckill/broker/kafka"
	"github.com/poolwatch/poolwatch/seckill/broker/rabbitmq"
	"github.com/poolwatch/poolwatch/seckill/saleapp"
)

// newBroker returns nil for the empty address.
func newBroker(url config.Secret) (broker.Broker, error) {
	if url == "" {
		return nil, nil
	}
	kind, err := address.BrokerKind(string(url))
	if err != nil {
		return nil, fmt.Errorf("--broker: %w", err)
	}
	read := rabbitmq.New
	if kind == frame.BrokerKafka {
		read = kafka.New
	}
	b, err := read(string(url))
	if err != nil {
		return nil, fmt.Errorf("--broker: %w", err)
	}
	return b, nil
}

type seckillAbandonBrokerCommand struct{ productFlags }

func (*seckillAbandonBrokerCommand) Help() string {
	return `Stop the instances that use the broker first. Queued buyers are in Redis too, and keep their
places. The product then goes on with whichever broker the instances have, or with none. Example:

  poolwatch seckill abandon-broker --database postgres://shop@db/shop --product 7`
}

func (c *seckillAbandonBrokerCommand) Run(ctx context.Context, out *output) error {
	return saleapp.Administer(ctx, saleapp.Servers{Database: string(c.Database)}, func(admin *seckill.Admin) error {
		abandoned, err := admin.AbandonBroker(ctx, c.Product)
		if err != nil {
			return err
		}
		format := "Product %q has no broker; nothing changed."
		if abandoned {
			format = "The broker of product %q is given up. Its queue goes on from Redis."
		}
		return out.print(abandonedQueue{Product: c.Product, Abandoned: abandoned}, fmt.Sprintf(format+"\n", c.Product))
	})
}
