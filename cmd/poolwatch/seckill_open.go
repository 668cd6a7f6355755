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
	Stock    int64  `help:"Units to sell." placeholder:"N" required:""`
	StartsAt moment `help:"When the sale starts, such as 2030-11-11T00:00:00+08:00 (default now)." placeholder:"T"`
	EndsAt   moment `help:"When it ends (default when it is closed)." placeholder:"T"`
}

// moment is a time whose error shows how to write one.
type moment struct{ time.Time }

func (m *moment) UnmarshalText(text []byte) error {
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
	opened, err := saleapp.Open(ctx, c.servers(), seckill.Product{ID: c.Product, Stock: c.Stock, StartsAt: c.StartsAt.Time, EndsAt: c.EndsAt.Time})
	if err != nil {
		return err
	}
	format := "Product %q is open, with %s."
	if !opened {
		format = "Product %q was open already, with %s; nothing changed."
	}
	return out.print(openedProduct{Product: c.Product, Stock: c.Stock, Opened: opened}, fmt.Sprintf(format+"\n", c.Product, words.Count(c.Stock, "unit")))
}
