package main

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/poolwatch/poolwatch/seckill"
)

type seckillAuditCommand struct {
	productFlags
	Repair bool `help:"If the books do not balance, rebuild them from the orders. Queued buyers keep their places."`
}

func (*seckillAuditCommand) Help() string {
	return `Safe during a live sale. Exits 1 if the books do not balance. Example:

  poolwatch seckill audit --database postgres://shop@db/shop --redis redis://cache --product 7`
}

func (c *seckillAuditCommand) Run(ctx context.Context, out *output) error {
	return c.administer(ctx, func(admin *seckill.Admin) error {
		books, err := admin.Audit(ctx, c.Product)
		if err == nil && c.Repair && !books.Balanced {
			out.log.Info("repairing", "problems", books.Problems)
			if err := admin.Repair(ctx, c.Product); err != nil {
				return err
			}
			books, err = admin.Audit(ctx, c.Product)
		}
		if err != nil {
			return err
		}
		return problemUnless(books.Balanced, printResult(out, books, printBooks))
	})
}

func printBooks(w io.Writer, b seckill.Books) error {
	state := b.Mode + " mode"
	if b.Ended {
		state = "ended"
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "product\t%q, %s\nstock\t%d\non sale\t%d\nqueued\t%d\ndead letters\t%d\nordered\t%d\n",
		b.Product, state, b.Stock, b.OnSale, b.Queued, b.DeadLetters, b.Ordered)
	if broker := b.Broker; broker != nil {
		fmt.Fprintf(table, "broker\t%s, topic %s\nits backlog\t%d", broker.Address, broker.Topic, broker.Backlog)
		if broker.Backlog > 0 {
			fmt.Fprintf(table, " of the queued, the oldest for %.1f s", broker.OldestSeconds)
		}
		fmt.Fprintf(table, "\nresults waiting\t%d\n", broker.ResultsWaiting)
	}
	fmt.Fprintln(table)
	if b.Balanced {
		fmt.Fprintln(table, "The books balance.")
	}
	for _, problem := range b.Problems {
		fmt.Fprintf(table, "The books do not balance: %s.\n", problem)
	}
	return table.Flush()
}
