package main

import (
	"context"
	"fmt"

	"github.com/poolwatch/poolwatch/seckill"
	"github.com/poolwatch/poolwatch/seckill/saleapp"
)

type seckillAbandonCommand struct{ productFlags }

func (*seckillAbandonCommand) Help() string {
	return `Queued buyers and dead letters lose their units, and are counted as lost. The product
then goes on with whichever Redis the instances have, or with none. Example:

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
			format = "The queue of product %q is given up. Buyers who were in it must ask again."
		}
		return out.print(abandonedQueue{Product: c.Product, Abandoned: abandoned}, fmt.Sprintf(format+"\n", c.Product))
	})
}
