package main

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/internal/lab/knee"
)

type kneeCommand struct {
	Database     config.Secret `help:"The PostgreSQL database to measure." placeholder:"DSN" required:""`
	Script       string        `help:"One transaction in SQL, with pgbench's \\set, \\sleep and :variables." placeholder:"FILE" required:""`
	AllowWrites  bool          `help:"Let the script change data. Without it every transaction is read-only."`
	Max          int           `help:"The most clients to try. It stays within four fifths of the server's free sessions." default:"64"`
	Repeats      int           `help:"How often each level is measured; the median counts." default:"3"`
	Step         time.Duration `help:"How long each measurement lasts." default:"1s"`
	LatencyLimit time.Duration `help:"Go no higher once the p99 latency passes this." default:"1s"`
}

func (*kneeCommand) Help() string {
	return `It loads the database as hard as it can, so use a copy or a quiet hour. It exits 1 if it finds no knee.

Examples:

  poolwatch knee --database postgres://shop@staging/shop --script order.sql --allow-writes
  poolwatch knee --database postgres://shop@staging/shop --script browse.sql --json > knee.json`
}

func (c *kneeCommand) Run(ctx context.Context, out *output) error {
	script, err := knee.ReadScript(c.Script)
	if err != nil {
		return err
	}
	bar := out.newProgress()
	sweep, err := knee.Sweep{
		DSN: string(c.Database), Script: script, AllowWrites: c.AllowWrites,
		Max: c.Max, Repeats: c.Repeats, Step: c.Step, LatencyLimit: c.LatencyLimit,
		Progress: func(clients int, done float64) { bar.show(fmt.Sprint(clients, " at once"), done) },
	}.Run(ctx)
	bar.end()
	if err != nil {
		return err
	}
	return problemUnless(sweep.Knee.IsKnown(), out.print(sweep, knee.Text(sweep)))
}
