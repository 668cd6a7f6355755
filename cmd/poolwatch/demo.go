package main

import (
	"context"
	"fmt"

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

func (c *demoCommand) Run(ctx context.Context, out *output) error {
	ready := func(dashboard, buyer string) {
		text := fmt.Sprintf("\n  Dashboard     %s\n  Buyer's page  %s\n\nThe first sale starts in a few seconds. Ctrl-C stops everything.\n\n", dashboard, buyer)
		_ = out.print(map[string]string{"dashboard": dashboard, "buyer": buyer}, text) // The demo is worth running even if nobody reads its output.
	}
	return demo.Run(ctx, demo.Options{Listen: c.Listen, Data: c.Data, HistoryMaxSize: c.HistoryMaxSize, Log: out.log, Ready: ready})
}
