package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/history"
	"github.com/poolwatch/poolwatch/internal/judge/advise"
	"github.com/poolwatch/poolwatch/internal/report/api"
	"github.com/poolwatch/poolwatch/internal/server"
)

type adviseCommand struct {
	Source string           `arg:"" help:"A running dashboard's URL, or an incident file."`
	Format string           `help:"text, or the changes alone in a driver's own terms: ${formats}." enum:"text,${formats}" default:"text"`
	Expect expectationFlags `embed:""`
}

func (*adviseCommand) Help() string {
	return `Examples:

  poolwatch advise http://127.0.0.1:9470
  poolwatch advise incident.json --instances 6 --surge-percent 25 --format hikari`
}

// formats has the drivers that --format can name.
func formats() map[string]*driver.Driver {
	byFormat := map[string]*driver.Driver{}
	for _, d := range driver.All() {
		if d.Format != "" {
			byFormat[d.Format] = d
		}
	}
	return byFormat
}

func formatNames() string { return strings.Join(slices.Sorted(maps.Keys(formats())), ", ") }

func (c *adviseCommand) Run(ctx context.Context, line *kong.Context, out *output) error {
	if address.IsHTTP(c.Source) && typedAFlagBut(line, "format") {
		return errors.New("a dashboard works from its own settings; give these flags to poolwatch serve, or use an incident file")
	}
	advice, err := c.advice(ctx)
	if err != nil {
		return err
	}
	var pools []string
	for _, pool := range advice.Advice {
		if d, pasted := formats()[c.Format]; pasted {
			pools = append(pools, advise.Snippet(pool, d))
		} else {
			pools = append(pools, advise.Text(pool))
		}
	}
	return out.print(advice, cmp.Or(strings.Join(pools, "\n"), "There is no pool to advise on.\n"))
}

func (c *adviseCommand) advice(ctx context.Context) (api.Advice, error) {
	if address.IsURL(c.Source) {
		return api.Get[api.Advice](ctx, c.Source, "advice")
	}
	recording, err := history.ReadFile(c.Source)
	if err != nil {
		return api.Advice{}, address.WithoutPath(err)
	}
	advice, err := server.AdviseOn(recording, c.Expect.expectations())
	return api.AdviceOf(advice), err
}
