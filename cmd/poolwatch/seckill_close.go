package main

import (
	"context"
	"fmt"

	"github.com/poolwatch/poolwatch/seckill/saleapp"
)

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
	if err := saleapp.Close(ctx, c.servers(), c.Product, out.log); err != nil {
		return err
	}
	return out.print(closedProduct{Product: c.Product, Ended: true}, fmt.Sprintf("The sale of product %q has ended.\n", c.Product))
}
