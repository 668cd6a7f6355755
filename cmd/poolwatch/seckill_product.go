package main

import (
	"context"
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/words"
	"github.com/poolwatch/poolwatch/seckill"
	"github.com/poolwatch/poolwatch/seckill/saleapp"
)

type seckillOpenCommand struct {
	productFlags
	Stock    int64    `help:"Units to sell." placeholder:"N" required:""`
	StartsAt timeFlag `help:"When the sale starts, such as 2030-11-11T00:00:00+08:00 (default now)." placeholder:"T"`
	EndsAt   timeFlag `help:"When it ends (default when it is closed)." placeholder:"T"`
}

// timeFlag is a time whose error shows how to write one.
type timeFlag struct{ time.Time }

func (m *timeFlag) UnmarshalText(text []byte) error {
	if m.Time.UnmarshalText(text) != nil {
		return fmt.Errorf("%q is not a time with its zone; write it like 2030-11-11T00:00:00+08:00", text)
	}
	return nil
}

func (*seckillOpenCommand) Help() string {
	return `Creates the tables if they are missing, and never resets a sale. Example:

  poolwatch seckill open --database postgres://shop@db/shop --redis redis://cache --product 7 --stock 100`
}

type openedProduct struct {
	Product string `json:"productId"`
	Stock   int64  `json:"stock"`
	// Opened is false if it was open already, on the same terms.
	Opened bool `json:"opened"`
}

func (c *seckillOpenCommand) Run(ctx context.Context, out *output) error {
	servers, err := c.servers()
	if err != nil {
		return err
	}
	opened, err := saleapp.Open(ctx, servers, seckill.Product{ID: c.Product, Stock: c.Stock, StartsAt: c.StartsAt.Time, EndsAt: c.EndsAt.Time})
	if err != nil {
		return err
	}
	format := "Product %q is open, with %s."
	if !opened {
		format = "Product %q was open already, with %s; nothing changed."
	}
	return out.print(openedProduct{Product: c.Product, Stock: c.Stock, Opened: opened}, fmt.Sprintf(format+"\n", c.Product, words.Count(c.Stock, "unit")))
}

type seckillCloseCommand struct{ productFlags }

func (*seckillCloseCommand) Help() string {
	return `Buyers who are queued still get their orders. Example:

  poolwatch seckill close --database postgres://shop@db/shop --redis redis://cache --product 7`
}

type closedProduct struct {
	Product string `json:"productId"`
	Ended   bool   `json:"ended"`
}

func (c *seckillCloseCommand) Run(ctx context.Context, out *output) error {
	servers, err := c.servers()
	if err != nil {
		return err
	}
	if err := saleapp.Close(ctx, servers, c.Product, out.log); err != nil {
		return err
	}
	return out.print(closedProduct{Product: c.Product, Ended: true}, fmt.Sprintf("The sale of product %q has ended.\n", c.Product))
}

type seckillAbandonCommand struct{ productFlags }

func (*seckillAbandonCommand) Help() string {
	return `Queued buyers and dead letters lose their units, and are counted as lost. The product
then goes on with whichever Redis the instances have, or with none. With a broker nobody
is lost, and the instances need a Redis. Example:

  poolwatch seckill abandon-queue --database postgres://shop@db/shop --product 7`
}

type abandonedQueue struct {
	Product   string `json:"productId"`
	Abandoned bool   `json:"abandoned"`
}

func (c *seckillAbandonCommand) Run(ctx context.Context, out *output) error {
	return saleapp.Administer(ctx, saleapp.Servers{Database: string(c.Database)}, func(admin *seckill.Admin) error {
		abandoned, err := admin.AbandonQueue(ctx, c.Product)
		if err != nil {
			return err
		}
		format := "Product %q has no queue; nothing changed."
		if abandoned {
			format = "The queue of product %q is given up. Unless it has a broker, buyers who were in it must ask again."
		}
		return out.print(abandonedQueue{Product: c.Product, Abandoned: abandoned}, fmt.Sprintf(format+"\n", c.Product))
	})
}
