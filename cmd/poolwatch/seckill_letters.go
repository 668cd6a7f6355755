package main

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/poolwatch/poolwatch/seckill"
)

type seckillLettersCommand struct {
	List   listLettersCommand   `cmd:"" help:"List a product's dead letters."`
	Retry  retryLettersCommand  `cmd:"" help:"Send dead letters to the end of the queue."`
	Refund refundLettersCommand `cmd:"" help:"Put the units of dead letters back on sale."`
}

type (
	listLettersCommand   struct{ productFlags }
	retryLettersCommand  struct{ letterFlags }
	refundLettersCommand struct{ letterFlags }
)

type letterFlags struct {
	productFlags
	User []string `help:"Only this buyer's (default all). Repeatable." placeholder:"ID" sep:"none"`
}

func (*listLettersCommand) Help() string   { return lettersExample("list") }
func (*retryLettersCommand) Help() string  { return lettersExample("retry") }
func (*refundLettersCommand) Help() string { return lettersExample("refund") + " --user ann" }

func lettersExample(verb string) string {
	return "Example:\n\n  poolwatch seckill dead-letters " + verb + " --database postgres://shop@db/shop --redis redis://cache --product 7"
}

func (c *listLettersCommand) Run(ctx context.Context, out *output) error {
	return c.withLetters(ctx, out, "waiting", func(a *seckill.Admin) ([]seckill.DeadLetter, error) { return a.DeadLetters(ctx, c.Product) })
}

func (c *retryLettersCommand) Run(ctx context.Context, out *output) error {
	return c.withLetters(ctx, out, "queued again", func(a *seckill.Admin) ([]seckill.DeadLetter, error) { return a.Retry(ctx, c.Product, c.User...) })
}

func (c *refundLettersCommand) Run(ctx context.Context, out *output) error {
	return c.withLetters(ctx, out, "refunded", func(a *seckill.Admin) ([]seckill.DeadLetter, error) { return a.Refund(ctx, c.Product, c.User...) })
}

type letterList struct {
	Letters []seckill.DeadLetter `json:"deadLetters"`
	fate    string
}

// withLetters prints the letters that do returns, which have met the given fate.
func (f productFlags) withLetters(ctx context.Context, out *output, fate string, do func(*seckill.Admin) ([]seckill.DeadLetter, error)) error {
	return f.administer(ctx, func(admin *seckill.Admin) error {
		letters, err := do(admin)
		if err != nil {
			return err
		}
		return printResult(out, letterList{Letters: letters, fate: fate}, printLetters)
	})
}

func printLetters(w io.Writer, list letterList) error {
	if len(list.Letters) == 0 {
		_, err := fmt.Fprintln(w, "No dead letters.")
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "BUYER\tSINCE\tNOW\tREASON")
	for _, letter := range list.Letters {
		buyer, fate, reason := letter.UserID, list.fate, letter.Reason
		if letter.OrderID != 0 {
			fate = fmt.Sprintf("order %d", letter.OrderID)
		}
		if buyer == "" {
			buyer, reason = "-", fmt.Sprintf("%s: %q", reason, letter.Entry)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", buyer, letter.At.Format(time.RFC3339), fate, reason)
	}
	return table.Flush()
}
