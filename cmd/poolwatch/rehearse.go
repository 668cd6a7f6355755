package main

import (
	"context"
	"strings"

	"github.com/poolwatch/poolwatch/internal/lab/rehearse"
)

type rehearseCommand struct {
	Drill  string `arg:"" help:"sale, or a cause: ${drills}."`
	Seed   uint64 `help:"Picks the pool's size and pace: 1 has 20 connections, 2 has 4, 3 has 100, and others vary." default:"1"`
	NoView bool   `help:"Go without the database's view, as a dashboard with no --database does."`
	Buyers uint16 `help:"How many come to the sale at once." default:"5000"`
}

func (*rehearseCommand) Help() string {
	return `It starts servers of its own, and touches no other.
It exits 1 if the first finding is not the drill's cause, or the sale's books do not balance.

Examples:

  poolwatch rehearse cold_pool
  poolwatch rehearse sale`
}

func (c *rehearseCommand) Run(ctx context.Context, out *output) error {
	if strings.EqualFold(c.Drill, "sale") {
		return c.sale(ctx, out)
	}
	drill, err := rehearse.Find(c.Drill)
	if err != nil {
		return err
	}
	bar := out.newProgress()
	result, err := rehearse.Rehearse(ctx, rehearse.Run{Drill: drill, Variation: rehearse.Vary(c.Seed), NoView: c.NoView, Progress: bar.show})
	bar.end()
	if err != nil {
		return err
	}
	return problemUnless(result.Named(), out.print(result, result.Text()))
}

func (c *rehearseCommand) sale(ctx context.Context, out *output) error {
	bar := out.newProgress()
	result, err := rehearse.RehearseSale(ctx, int(c.Buyers), bar.show)
	bar.end()
	if err != nil {
		return err
	}
	return problemUnless(result.Balanced(), out.print(result, result.Text()))
}
