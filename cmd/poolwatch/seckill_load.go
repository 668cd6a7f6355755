package main

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"github.com/poolwatch/poolwatch/internal/words"
	"github.com/poolwatch/poolwatch/seckill/load"
)

type seckillLoadCommand struct {
	URL     []string `help:"An instance of the sale. Repeatable." placeholder:"URL" required:""`
	Product string   `help:"The product's id." placeholder:"ID" required:""`
	Buyers  int      `help:"How many buyers, each with an id of their own." placeholder:"N" required:""`
	Rate    float64  `help:"Buyers a second (default all at once)." placeholder:"R"`

	Prefix      string        `help:"What buyers' ids begin with. The same prefix sends the same buyers again." default:"buyer-"`
	UserHeader  string        `help:"Send the buyer's id in this header too." placeholder:"NAME"`
	Follow      bool          `help:"Poll until each queued buyer has a result." default:"true" negatable:""`
	Persist     bool          `help:"Ask again after BUSY, UNAVAILABLE, a lost place or no answer."`
	Patience    time.Duration `help:"How long each buyer waits in all." default:"1m"`
	Connections int           `help:"Buyers under way at once. By default 10,000, or fewer if the limit on open files is low."`
}

func (*seckillLoadCommand) Help() string {
	return `The buyers place real orders. Exits 1 if any of them gets an error or no answer. Example:

  poolwatch seckill load --url http://127.0.0.1:9480 --product 7 --buyers 5000`
}

func (c *seckillLoadCommand) Run(ctx context.Context, out *output) error {
	plan := load.Plan{
		URLs: c.URL, Product: c.Product, Buyers: c.Buyers, Rate: c.Rate, Prefix: c.Prefix, UserHeader: c.UserHeader,
		Follow: c.Follow, Persist: c.Persist, Patience: c.Patience, Connections: c.Connections,
	}
	bar := out.newProgress()
	var done atomic.Int64
	plan.Done = func() { bar.show("buying", float64(done.Add(1))/float64(c.Buyers)) }
	// A run that is interrupted still reports the buyers who had finished.
	result, err := load.Run(ctx, plan)
	bar.end()
	switch {
	case result.Buyers == 0:
		return err
	case result.Outcome(load.NoAnswer).Buyers == result.Buyers:
		return fmt.Errorf("no buyer got an answer: %s", result.Error)
	}
	return problemUnless(result.Troubled() == 0, printResult(out, result, printLoad))
}

func printLoad(w io.Writer, r load.Result) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(name string, buyers int64, l load.Latency) {
		say := words.Duration
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", name, words.Number(buyers), say(l.P50), say(l.P90), say(l.P99), say(l.Max))
	}
	fmt.Fprintln(table, "RESULT\tBUYERS\tP50\tP90\tP99\tMAX")
	for _, outcome := range r.Outcomes {
		row(outcome.Status, outcome.Buyers, outcome.Latency)
	}
	row("first answer", r.Buyers, r.FirstAnswer)
	fmt.Fprintf(table, "\n%s in %s s.\n", words.Count(r.Requests, "request"), words.Number(r.Seconds))
	if r.Error != "" {
		fmt.Fprintf(table, "The first %s: %s\n", load.NoAnswer, r.Error)
	}
	return table.Flush()
}
