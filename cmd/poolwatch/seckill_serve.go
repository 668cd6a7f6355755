package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/seckill"
	"github.com/poolwatch/poolwatch/seckill/saleapp"
)

type seckillServeCommand struct {
	serverFlags
	Mode        *string `help:"sync or queue (default queue with --redis, else sync). sync with --redis drains the queues first." enum:"sync,queue" placeholder:"MODE"`
	Listen      string  `help:"Address for buyers." default:"127.0.0.1:9480"`
	AdminListen string  `help:"Address for the feed and /metrics (default none)." placeholder:"ADDR"`

	Permits       *int          `help:"Orders or batches written at once (default 80% of the pool)." placeholder:"N"`
	Adaptive      bool          `help:"Let the gate find its own limit, with --permits as the ceiling."`
	NoGate        bool          `help:"Let every request go straight to the pool, for a rehearsal."`
	CommitWait    time.Duration `help:"How long a queued request waits for its order; 0 for not at all." default:"100ms"`
	QueueCapacity int           `help:"Buyers that each product's queue holds." default:"100000"`
	OnRedisDown   string        `help:"unavailable answers 503; database keeps selling, and queued buyers may lose their unit." enum:"unavailable,database" default:"unavailable"`

	UserHeader  string  `help:"Take the buyer from this header alone, as set by a proxy that authenticates." placeholder:"NAME"`
	TrustUserID bool    `help:"Off loopback, believe the userId in each request: whoever can connect can be any buyer." name:"trust-user-id"`
	BuyerRate   float64 `help:"Submissions a second from one buyer; 0 for no limit." default:"10"`
	MaxRate     float64 `help:"Submissions a second in all (default no limit)." placeholder:"R"`
	MaxStreams  int     `help:"Open event streams." default:"5000"`

	Service      string        `help:"The service's name on the dashboard." default:"seckill"`
	Instance     string        `help:"This instance's name (default host:port)." placeholder:"NAME"`
	FeedToken    config.Secret `help:"Bearer token that readers of the feed must send." placeholder:"TOKEN"`
	ControlToken config.Secret `help:"Bearer token that lets a dashboard resize the gate and warm the pool." placeholder:"TOKEN"`
}

func (*seckillServeCommand) Help() string {
	return `Example:

  poolwatch seckill serve --database 'postgres://shop@db/shop?pool_max_conns=20' --redis redis://cache --admin-listen 127.0.0.1:9481`
}

func (c *seckillServeCommand) Validate() error {
	switch {
	case c.Mode != nil && *c.Mode == "queue" && c.Redis == "":
		return errors.New("--mode queue needs --redis")
	case c.Broker != "" && c.OnRedisDown == "database":
		return errors.New("--broker keeps every queued buyer's unit, and --on-redis-down database would sell them again; choose one")
	case c.Permits != nil && *c.Permits < 1:
		return errors.New("--permits must be at least 1; --no-gate turns the gate off")
	case c.CommitWait < 0 || c.BuyerRate < 0:
		return errors.New("--commit-wait and --buyer-rate cannot be negative; 0 turns them off")
	case c.QueueCapacity < 1 || c.MaxStreams < 1:
		return errors.New("--queue-capacity and --max-streams must be at least 1")
	case c.TrustUserID && c.UserHeader != "":
		return errors.New("--user-header and --trust-user-id name two sources of the buyer; choose one")
	case c.AdminListen == "" && c.FeedToken+c.ControlToken != "":
		return errors.New("--feed-token and --control-token need --admin-listen")
	}
	return nil
}

func (c *seckillServeCommand) Run(ctx context.Context, out *output) error {
	servers, err := c.servers()
	if err != nil {
		return err
	}
	const off = -1 // to a Config, zero is the default
	settings := saleapp.Settings{
		Servers: servers, Listen: c.Listen, AdminListen: c.AdminListen, TrustUserID: c.TrustUserID,
		Watcher: poolwatch.Options{Service: c.Service, Instance: c.Instance, FeedToken: string(c.FeedToken), ControlToken: string(c.ControlToken)},
		Sale: seckill.Config{
			Log: out.log, UserHeader: c.UserHeader, Adaptive: c.Adaptive, NoGate: c.NoGate, Sync: c.Mode != nil && *c.Mode == "sync",
			CommitWait: cmp.Or(c.CommitWait, off), QueueCapacity: c.QueueCapacity, FallBackToDatabase: c.OnRedisDown == "database",
			BuyerRate: cmp.Or(c.BuyerRate, off), MaxRate: c.MaxRate, MaxStreams: c.MaxStreams,
		},
	}
	if c.Permits != nil {
		settings.Sale.Permits = *c.Permits
	}
	return saleapp.Run(ctx, settings)
}
