package pgxwatch_test

import (
	"context"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
	"github.com/poolwatch/poolwatch/poolwatch/pgxwatch"
)

// diary is a user's tracer, and notes the calls of the user's hooks too.
type diary struct {
	mu    sync.Mutex
	calls map[string]int
}

type spanKey struct{}

func (d *diary) note(call string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.calls[call]++
}

func (d *diary) count(call string) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.calls[call]
}

func (d *diary) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return context.WithValue(ctx, spanKey{}, "query")
}

func (d *diary) TraceAcquireStart(ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireStartData) context.Context {
	return context.WithValue(ctx, spanKey{}, "acquire")
}

func (d *diary) endSpan(ctx context.Context) {
	span, _ := ctx.Value(spanKey{}).(string)
	d.note(span)
}

func (d *diary) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryEndData) {
	d.endSpan(ctx)
}

func (d *diary) TraceAcquireEnd(ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireEndData) {
	d.endSpan(ctx)
}

func (d *diary) TraceRelease(*pgxpool.Pool, pgxpool.TraceReleaseData) { d.note("release") }

func TestTheUsersHooksAndTracerAreEachCalledOnce(t *testing.T) {
	t.Parallel()
	d, cfg := &diary{calls: map[string]int{}}, configure(t, "")
	dial := cfg.ConnConfig.DialFunc
	cfg.ConnConfig.Tracer = d
	cfg.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		d.note("DialFunc")
		return dial(ctx, network, address)
	}
	cfg.ConnConfig.OnPgError = func(*pgconn.PgConn, *pgconn.PgError) bool { d.note("OnPgError"); return true }
	cfg.BeforeConnect = func(context.Context, *pgx.ConnConfig) error { d.note("BeforeConnect"); return nil }
	cfg.AfterConnect = func(context.Context, *pgx.Conn) error { d.note("AfterConnect"); return nil }
	cfg.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { d.note("ShouldPing"); return false }
	cfg.PrepareConn = func(context.Context, *pgx.Conn) (bool, error) { d.note("PrepareConn"); return true, nil }
	cfg.AfterRelease = func(*pgx.Conn) bool { d.note("AfterRelease"); return true }
	cfg.BeforeClose = func(*pgx.Conn) { d.note("BeforeClose") }

	w, pool := watch(t, cfg)
	if _, err := pool.Exec(t.Context(), "SELECT 1/0"); err == nil {
		t.Fatal("no error")
	}
	localtest.Eventually(t, "the release", func() bool { return pool.Stat().IdleConns() == 1 })
	pool.Close()
	for call := range strings.FieldsSeq("DialFunc OnPgError BeforeConnect AfterConnect ShouldPing PrepareConn AfterRelease BeforeClose query acquire release") {
		if n := d.count(call); n != 1 {
			t.Errorf("%s was called %d times", call, n)
		}
	}
	if f := watchtest.Settled(t, w).Sum; f.Acquired != 1 || f.Released != 1 || f.Errors.Of("22012") != 1 {
		t.Errorf("the probe saw %+v", f)
	}
	if cfg.ConnConfig.Tracer != d {
		t.Error("the user's configuration was changed")
	}
}

func TestAConnectionThatAfterConnectRefusesLeavesNoTrace(t *testing.T) {
	t.Parallel()
	cfg := configure(t, "")
	cfg.AfterConnect = func(ctx context.Context, c *pgx.Conn) error {
		_, err := c.Exec(ctx, "SET no_such_setting = 1")
		return err
	}
	w, pool := watch(t, cfg)
	if err := pool.Ping(t.Context()); err == nil || !strings.Contains(err.Error(), "no_such_setting") {
		t.Fatalf("error = %v, want the hook's", err)
	}
	if f := watchtest.Settled(t, w).Sum; f.Total.Last+f.Opening.Last != 0 || f.Opened.Sum() != f.Closed.Sum() || f.DialsFailed != 1 {
		t.Errorf("frames = %+v", f)
	}
}

func TestNoPasswordOrStatementIsRecorded(t *testing.T) {
	t.Parallel()
	w, pool := watch(t, configure(t, "password=s3cret"))
	if _, err := pool.Exec(t.Context(), "SELECT 's3cret'::int, $1::text", "s3cret"); err == nil {
		t.Fatal("no error")
	}
	watchtest.Settled(t, w)
	all := watchtest.Request(w, http.MethodGet, "/poolwatch/feed", "", "").Body.String() + watchtest.Page(t, w)
	if strings.Contains(all, "s3cret") || !strings.Contains(all, "22P02") {
		t.Errorf("want the error's code and nothing more in:\n%s", all)
	}
}

func TestNewPoolNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	cfg := configure(t, "")
	w, _ := watch(t, cfg)
	for want, try := range map[string]func() (*pgxpool.Pool, error){
		"already in use": func() (*pgxpool.Pool, error) { return pgxwatch.NewPool(t.Context(), w, "orders", cfg) },
		"1 to 200 bytes": func() (*pgxpool.Pool, error) { return pgxwatch.NewPool(t.Context(), w, "", cfg) },
		"Watcher is nil": func() (*pgxpool.Pool, error) { return pgxwatch.NewPool(t.Context(), nil, "a", cfg) },
		"ParseConfig":    func() (*pgxpool.Pool, error) { return pgxwatch.NewPool(t.Context(), w, "b", &pgxpool.Config{}) },
		"keepalive is 1ms": func() (*pgxpool.Pool, error) {
			return pgxwatch.NewPool(t.Context(), w, "c", cfg, pgxwatch.WithKeepalive(time.Millisecond))
		},
	} {
		if _, err := try(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one with %q", err, want)
		}
	}
}
