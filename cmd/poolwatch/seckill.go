package main

import (
	"context"

	"github.com/prometheus/common/config"
	"github.com/redis/go-redis/v9/logging"

	"github.com/poolwatch/poolwatch/seckill"
	"github.com/poolwatch/poolwatch/seckill/saleapp"
)

type seckillCommand struct {
	Serve         seckillServeCommand         `cmd:"" help:"Run an instance of the sale."`
	Open          seckillOpenCommand          `cmd:"" help:"Put a product on sale."`
	Audit         seckillAuditCommand         `cmd:"" help:"Account for every unit of a product."`
	DeadLetters   seckillLettersCommand       `cmd:"" help:"List, retry or refund the orders that could not be written."`
	Close         seckillCloseCommand         `cmd:"" help:"End a product's sale."`
	AbandonQueue  seckillAbandonCommand       `cmd:"" help:"Give up a queue whose Redis is gone for good."`
	AbandonBroker seckillAbandonBrokerCommand `cmd:"" help:"Take a product's broker away, to go on with another or none."`
	Load          seckillLoadCommand          `cmd:"" help:"Send buyers to a sale of your own, as a rehearsal."`
}

// AfterApply silences go-redis, which logs each failed dial. The sale reports them.
func (*seckillCommand) AfterApply() error {
	logging.Disable()
	return nil
}

type serverFlags struct {
	Database config.Secret `help:"PostgreSQL connection string. Its pool_* parameters set the pool." placeholder:"DSN" required:""`
	Redis    config.Secret `help:"redis:// for a single server, or redis+cluster://." placeholder:"URL"`
	Broker   config.Secret `help:"The queue of record, which also gets the results: kafka://, kafka+tls://, amqp:// or amqps://." placeholder:"URL"`
}

func (f serverFlags) servers() (saleapp.Servers, error) {
	b, err := newBroker(f.Broker)
	return saleapp.Servers{Database: string(f.Database), Redis: string(f.Redis), Broker: b}, err
}

// productFlags name one product's sale.
type productFlags struct {
	serverFlags
	Product string `help:"The product's id." placeholder:"ID" required:""`
}

func (f productFlags) administer(ctx context.Context, do func(*seckill.Admin) error) error {
	servers, err := f.servers()
	if err != nil {
		return err
	}
	return saleapp.Administer(ctx, servers, do)
}
