package main

import (
	"context"
	"fmt"
	"io"

	"github.com/poolwatch/poolwatch/internal/lab/demo"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

type demoCommand struct {
	Listen string `help:"Address for the dashboard (default 127.0.0.1:9470)." placeholder:"ADDR"`
	Data   string `help:"Directory in which to keep history and incidents (default: a temporary one)." placeholder:"DIR"`

	HistoryMaxSize config.Size `help:"How much disk history may take (default 1GiB with --data, and 16MB without)." placeholder:"SIZE"`
}

func (*demoCommand) Help() string {
	return `It needs the programs postgres and redis-server, and starts its own of each.

Example:

  poolwatch demo --listen 127.0.0.1:8000`
}

type demoAddresses struct {
	Dashboard string `json:"dashboard"`
	Buyer     string `json:"buyer"`
}

func (c *demoCommand) Run(ctx context.Context, out *output) error {
	ready := func(dashboard, buyer string) {
		// The demo is worth running even if nobody reads its output.
		_ = printResult(out, demoAddresses{dashboard, buyer}, func(w io.Writer, a demoAddresses) error {
			_, err := fmt.Fprintf(w, "\n  Dashboard     %s\n  Buyer's page  %s\n\nThe first sale starts in a few seconds. Ctrl-C stops everything.\n\n", a.Dashboard, a.Buyer)
			return err
		})
	}
	return demo.Run(ctx, demo.Options{Listen: c.Listen, Data: c.Data, HistoryMaxSize: c.HistoryMaxSize, Log: out.log, Ready: ready})
}
