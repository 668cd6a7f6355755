package main

import (
	"context"

	"github.com/poolwatch/poolwatch/internal/history"
	"github.com/poolwatch/poolwatch/internal/server"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

type replayCommand struct {
	File    string `arg:"" help:"An incident or a recording, downloaded from the Incidents page."`
	Listen  string `help:"Address to listen on (default 127.0.0.1:9470)." placeholder:"ADDR"`
	NoLogin bool   `help:"Off loopback, let anyone read it without a password."`
}

func (*replayCommand) Help() string {
	return `Example:

  poolwatch replay incident-20261127-200004-k3x7qa.json --listen 127.0.0.1:9471`
}

func (c *replayCommand) Run(ctx context.Context, out *output) error {
	recording, err := history.ReadFile(c.File)
	if err != nil {
		return err
	}
	return server.Replay(ctx, recording, config.Settings{Listen: c.Listen, NoLogin: c.NoLogin}, out.log)
}
