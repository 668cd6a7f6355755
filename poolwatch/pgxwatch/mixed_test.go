package pgxwatch_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
)

const (
	mixedWorkers  = 12
	mixedLifetime = 900 * time.Millisecond
)

// mixedRun ends a pool's connections in every way, and notes which way by backend pid.
type mixedRun struct {
	t           *testing.T
	pool, admin *pgxpool.Pool
	fates       sync.Map
	// unwanted has the pids that AfterRelease is to turn down.
	unwanted sync.Map
}

// plan tells the hooks what to do to the first connection that an acquire is offered.
type plan struct{ fate frame.CloseReason }

type planKey struct{}

func (m *mixedRun) carriesOut(ctx context.Context, fate frame.CloseReason, c *pgx.Conn) bool {
	p, _ := ctx.Value(planKey{}).(*plan)
	if p == nil || p.fate != fate {
		return false
	}
	p.fate = frame.CloseUnknown
	m.fates.Store(c.PgConn().PID(), fate)
	return true
}

func (m *mixedRun) hook(cfg *pgxpool.Config) {
	cfg.ShouldPing = func(ctx context.Context, params pgxpool.ShouldPingParams) bool {
		if !m.carriesOut(ctx, frame.CloseFailedPing, params.Conn) {
			return false
		}
		if _, err := m.admin.Exec(ctx, "SELECT pg_terminate_backend($1, 60000)", params.Conn.PgConn().PID()); err != nil {
			m.t.Error(err)
		}
		return true
	}
	cfg.PrepareConn = func(ctx context.Context, c *pgx.Conn) (bool, error) {
		return !m.carriesOut(ctx, frame.CloseRejected, c), nil
	}
	cfg.AfterRelease = func(c *pgx.Conn) bool {
		_, unwanted := m.unwanted.Load(c.PgConn().PID())
		if unwanted {
			m.fates.Store(c.PgConn().PID(), frame.CloseRejected)
		}
		return !unwanted
	}
}

// use takes a connection, and brings fate on it or on one that it was offered.
func (m *mixedRun) use(fate frame.CloseReason, variant int) error {
	ctx := context.WithValue(m.t.Context(), planKey{}, &plan{fate})
	c, err := m.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer c.Release()
	pid := c.Conn().PgConn().PID()
	switch fate {
	case frame.CloseDirty:
		m.fates.Store(pid, fate)
		_, err = c.Begin(ctx)
	case frame.CloseBroken:
		m.fates.Store(pid, fate)
		if _, fatal := c.Exec(ctx, "SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(1)"); fatal == nil {
			err = errors.New("the backend survived")
		}
	case frame.CloseCancelled:
		brief, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
		defer cancel()
		if variant == 0 {
			_, _ = c.Exec(brief, "SELECT pg_sleep(1)")
		} else {
			_ = c.SendBatch(brief, &pgx.Batch{QueuedQueries: []*pgx.QueuedQuery{{SQL: "SELECT pg_sleep(1)"}}}).Close()
		}
		if c.Conn().IsClosed() { // a deadline that passed before the query was sent ends nothing
			m.fates.Store(pid, fate)
		}
	case frame.CloseRejected:
		m.unwanted.Store(pid, true)
	case frame.CloseLifetime:
		_, err = c.Exec(ctx, "SELECT pg_sleep($1)", mixedLifetime.Seconds())
		m.fates.Store(pid, fate)
	default:
		// An error that the connection survives must not become its reason.
		_, _ = c.Exec(ctx, "SELECT 1/0")
	}
	return err
}

func (m *mixedRun) round(seed uint64) {
	fates := []frame.CloseReason{frame.CloseUnknown, frame.CloseDirty, frame.CloseBroken, frame.CloseCancelled, frame.CloseRejected, frame.CloseFailedPing}
	var workers sync.WaitGroup
	for worker := range uint64(mixedWorkers) {
		workers.Go(func() {
			random := rand.New(rand.NewPCG(seed, worker))
			for step := range 12 {
				fate := fates[random.IntN(len(fates))]
				if step == 0 && worker%3 == 0 {
					fate = frame.CloseLifetime
				}
				if err := m.use(fate, random.IntN(2)); err != nil {
					m.t.Errorf("%s: %v", fate, err)
				}
			}
		})
	}
	workers.Wait()

	release := hold(m.t, m.pool, mixedWorkers/2)
	m.pool.Reset()
	release()
	hold(m.t, m.pool, mixedWorkers/2)()
	localtest.Eventually(m.t, "the idle connections to be retired", func() bool { return m.pool.Stat().TotalConns() == 0 })
}

func TestEveryCloseIsCountedAndExplained(t *testing.T) {
	t.Parallel()
	cfg := configure(t, fmt.Sprintf("pool_max_conns=%d&pool_max_conn_idle_time=150ms&pool_health_check_period=50ms", mixedWorkers))
	cfg.MaxConnLifetime = mixedLifetime
	admin, err := pgxpool.New(t.Context(), localtest.Database(t)+fmt.Sprintf("&pool_max_conns=%d", mixedWorkers))
	if err != nil {
		t.Fatal(err)
	}
	defer admin.Close()
	m := &mixedRun{t: t, admin: admin}
	m.hook(cfg)
	w, pool := watch(t, cfg)
	m.pool = pool
	for seed := range uint64(3) {
		m.round(seed)
	}
	pool.Close()

	seen, stat := watchtest.Settled(t, w), pool.Stat()
	opened, closed := seen.Totals.Opened.Sum(), seen.Totals.Closed
	localtest.Await(t, "the server to count the same", func() (struct{}, error) {
		var sessions, left int64
		err := admin.QueryRow(t.Context(), "SELECT sessions, numbackends FROM pg_stat_database WHERE datname = $1", cfg.ConnConfig.Database).Scan(&sessions, &left)
		if err == nil && (left != 0 || sessions != opened || sessions != closed.Sum()) {
			err = fmt.Errorf("it had %d sessions, and has %d; the probe saw %d opened and %d closed", sessions, left, opened, closed.Sum())
		}
		return struct{}{}, err
	})

	// The test knows what it did to a connection; pgxpool alone knows how many its timers retired.
	wrong := distance(closed[frame.CloseLifetime], stat.MaxLifetimeDestroyCount()) + distance(closed[frame.CloseIdle], stat.MaxIdleDestroyCount())
	for _, e := range seen.Events {
		fate, planned := m.fates.Load(e.PID)
		leftAlone := e.Close == frame.CloseLifetime || e.Close == frame.CloseIdle || e.Close == frame.ClosePoolClosed
		if e.Kind == frame.EventClosed && (planned && fate != e.Close || !planned && !leftAlone) {
			t.Logf("pid %d was closed as %s; its fate was %v", e.PID, e.Close, fate)
			wrong++
		}
	}
	t.Logf("%d closes, by reason %v; %d wrong", closed.Sum(), closed, wrong)
	if closed.Sum() < 300 || wrong*100 > closed.Sum() {
		t.Errorf("%d wrong reasons in %d closes; want at most 1%% of at least 300", wrong, closed.Sum())
	}
	for reason := frame.CloseLifetime; reason <= frame.ClosePoolClosed; reason++ {
		if closed[reason] == 0 {
			t.Errorf("no connection was closed as %s", reason)
		}
	}
	if f := seen.Sum; f.Total.Last != 0 || f.Waiters.Last != 0 || f.Total.Max > mixedWorkers || f.Acquired != f.Released || f.Attempts != f.Acquired {
		t.Errorf("the frames do not add up: %+v", f)
	}
}

func distance(a, b int64) int64 { return max(a-b, b-a) }
