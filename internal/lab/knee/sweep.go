// Package knee measures throughput and latency against concurrency, for the
// user's own transaction.
package knee

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/collect/dbview"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/advise"
	"github.com/poolwatch/poolwatch/internal/judge/budget"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

// freeShare of the server's free sessions is all that a sweep takes.
const freeShare = 0.8

// Sweep runs a script at rising concurrency.
type Sweep struct {
	DSN         string
	Script      *Script
	AllowWrites bool
	// Levels is 1, 2, 3, 4, 6, 8, 12 and so on up to Max, unless it is set.
	Levels []int
	Max    int
	// Each level runs Repeats times for Step. The rounds are interleaved, so that a noisy moment spoils no level.
	Repeats int
	Step    time.Duration
	// LatencyLimit ends the climb at the level whose p99 passes it.
	LatencyLimit time.Duration
	// Progress, if set, hears how far it has got, from 0 to 1.
	Progress func(concurrency int, done float64)
}

// Run measures the curve and finds its knee.
func (s Sweep) Run(ctx context.Context) (report.Sweep, error) {
	result := report.Sweep{Version: report.SweepVersion}
	if s.Max < 2 || s.Repeats < 1 || s.Step <= 0 || s.LatencyLimit <= 0 {
		return result, errors.New("a sweep needs a maximum of at least 2, one repeat or more, and a step and a latency limit above zero")
	}
	if line := s.Script.asksToWrite(); line > 0 && !s.AllowWrites {
		return result, fmt.Errorf("line %d of the script turns read-only off; %w", line, errWrites)
	}
	levels, ended, err := s.levels(ctx)
	if err != nil {
		return result, err
	}
	clients := clients{sweep: s}
	defer clients.close()
	runs := make([][]report.KneePoint, len(levels))
	for round := range s.Repeats {
		for i := 0; i < len(levels); i++ {
			if s.Progress != nil {
				s.Progress(levels[i], float64(round*len(levels)+i)/float64(s.Repeats*len(levels)))
			}
			point, p99, err := clients.measure(ctx, levels[i])
			if err != nil {
				return result, err
			}
			runs[i] = append(runs[i], point)
			if p99 > s.LatencyLimit {
				ended = fmt.Sprintf("at %d, latency passed the limit of %s", levels[i], words.Duration(s.LatencyLimit))
				levels, runs = levels[:i+1], runs[:i+1]
			}
		}
	}
	for _, repeats := range runs {
		slices.SortFunc(repeats, func(a, b report.KneePoint) int { return cmp.Compare(a.Throughput, b.Throughput) })
		result.Curve = append(result.Curve, repeats[len(repeats)/2])
	}
	knee, found := advise.KneeOf(result.Curve)
	result.Knee = frame.KnownIf(found, knee)
	result.Ended = ended
	return result, nil
}

var errWrites = errors.New("give --allow-writes if this database may be changed")

// levels stays inside what the server has free.
func (s Sweep) levels(ctx context.Context) (levels []int, ended string, err error) {
	db, err := dbview.Once(ctx, s.DSN)
	if err != nil {
		return nil, "", err
	}
	if db.Endpoint.Kind != frame.ServerPostgres {
		return nil, "", errors.New("a sweep needs PostgreSQL")
	}
	free := budget.Free(db)
	top, ended := s.Max, fmt.Sprintf("%d was the most asked for", s.Max)
	if room := int(freeShare * float64(free)); room < top {
		top, ended = room, fmt.Sprintf("%d is four fifths of the server's %d free sessions", room, free)
	}
	if top < 2 {
		return nil, "", fmt.Errorf("the server has only %d free sessions", max(0, free))
	}
	levels = slices.Clone(s.Levels)
	if levels == nil {
		for n := 1; n < top; n *= 2 {
			levels = append(levels, n, n*3/2)
		}
	}
	levels = append(slices.DeleteFunc(levels, func(n int) bool { return n >= top }), top)
	slices.Sort(levels)
	return slices.Compact(levels), ended, nil
}

// clients are the sweep's connections, which stay open from one level to the next.
type clients struct {
	sweep Sweep
	conns []*pgx.Conn
	// runs seeds each measurement differently, so that a script's random keys do not repeat.
	runs uint64
}

func (c *clients) connect(ctx context.Context, n int) error {
	pool, err := address.Postgres(c.sweep.DSN)
	if err != nil {
		return err
	}
	config := pool.ConnConfig
	config.RuntimeParams["application_name"] = "poolwatch knee"
	if !c.sweep.AllowWrites {
		config.RuntimeParams["default_transaction_read_only"] = "on"
	}
	c.conns = slices.DeleteFunc(c.conns, (*pgx.Conn).IsClosed)
	for len(c.conns) < n {
		conn, err := pgx.ConnectConfig(ctx, config)
		if err != nil {
			return err
		}
		c.conns = append(c.conns, conn)
	}
	return nil
}

func (c *clients) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, conn := range c.conns {
		_ = conn.Close(ctx) // The socket is closed even if the goodbye fails.
	}
}

func (c *clients) measure(ctx context.Context, concurrency int) (point report.KneePoint, p99 time.Duration, err error) {
	if err := c.connect(ctx, concurrency); err != nil {
		return point, 0, err
	}
	c.runs++
	began := time.Now()
	// A transaction that is still going well past the latency limit is cancelled.
	limited, cancel := context.WithTimeout(ctx, c.sweep.Step+2*c.sweep.LatencyLimit)
	defer cancel()
	group, limited := errgroup.WithContext(limited)
	latencies := make([]frame.Histogram, concurrency)
	for i := range concurrency {
		group.Go(func() error { return c.work(limited, i, began.Add(c.sweep.Step), &latencies[i]) })
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return point, 0, err
	}
	var all frame.Histogram
	for i := range latencies {
		all.Merge(latencies[i].Sketch())
	}
	sketch := all.Sketch()
	mean := sketch.Mean().Seconds()
	return report.KneePoint{Concurrency: concurrency, Throughput: float64(concurrency) / mean, Latency: mean}, sketch.Quantile(0.99), nil
}

func (c *clients) work(ctx context.Context, client int, until time.Time, latencies *frame.Histogram) error {
	conn := c.conns[client].PgConn()
	values := variables{"client_id": int64(client), "scale": 1}
	random := rand.New(rand.NewPCG(c.runs, uint64(client)))
	exec := func(statement string) error { return conn.Exec(ctx, statement).Close() }
	sleep := func(d time.Duration) { pause.For(ctx, d) }
	for first := true; first || time.Now().Before(until); first = false {
		began := time.Now()
		err := c.sweep.Script.run(values, random, exec, sleep)
		latencies.Add(time.Since(began))
		if said, ok := errors.AsType[*pgconn.PgError](err); ok && frame.ErrorCode(said.Code) == frame.CodeReadOnly {
			return fmt.Errorf("%w; %w", err, errWrites)
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			return err
		case conn.TxStatus() != 'I':
			return errors.New("the script leaves its transaction open; end it with COMMIT")
		}
	}
	return nil
}
