package server

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

// lockedBuffer is a log that may be read while it is written.
type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func TestNoLiteralOrPasswordReachesAPageTheAPIAFileOrTheLog(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	dsn, dir := localtest.Database(t)+"&password="+secret, t.TempDir()
	localtest.Exec(t, dsn, "CREATE TABLE cards (number text, pin bigint); INSERT INTO cards VALUES ('', 0)")
	shop := startShop(t, "shop-1", secret, dsn)
	ctx, cancel := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer cancel()
	for range 15 {
		callers.Go(func() {
			_, _ = shop.pool.Exec(ctx, fmt.Sprintf(`UPDATE cards SET pin = 4111222233, number = '%s' || $x$%[1]s$x$ || E'\'%[1]s' /* %[1]s */ RETURNING pg_sleep(600)`, secret))
		})
	}

	var log lockedBuffer
	withPassword := func(url string) config.Secret {
		return config.Secret(strings.Replace(url, "://", "://operator:"+secret+"@", 1))
	}
	wrong := strings.TrimSuffix(string(shop.url), "/poolwatch/feed") + "/nothing-here"
	e := exposeWith(t, Options{Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))}, config.Settings{
		Data:          dir,
		Targets:       []config.Target{{URL: withPassword(string(shop.url)), ControlToken: secret}, {URL: withPassword(wrong + "?token=" + secret)}},
		Databases:     []config.Database{{DSN: config.Secret(dsn)}},
		Alertmanagers: []config.Alertmanager{{URL: withPassword(wrong)}},
	})
	e.awaitText(t, "/api/v1/findings", "UPDATE cards SET pin = ?")
	e.awaitText(t, "/api/v1/incidents", "lock_contention")
	e.awaitText(t, "/alerts", "404")

	seen := map[string]string{}
	incident := "/api/v1/incidents/" + e.history.Incidents()[0].ID
	for _, path := range []string{
		"/", "/pools", "/pool?service=shop&pool=orders", "/database", "/advice", "/alerts", "/incidents", "/targets", "/metrics",
		"/api/v1/pools", "/api/v1/findings", "/api/v1/advice", "/api/v1/alerts", "/api/v1/incidents", incident + "/file", incident + "/summary",
	} {
		var status int
		status, seen[path] = e.ask(t, http.MethodGet, path, nil)
		if status != http.StatusOK {
			t.Errorf("%s answers %d", path, status)
		}
	}
	e.stop()
	stored, err := os.ReadFile(filepath.Join(dir, "history.db"))
	if err != nil {
		t.Fatal(err)
	}
	seen["history.db"], seen["the log"] = string(stored), log.text.String()
	for where, text := range seen {
		for _, literal := range []string{secret, "4111222233"} {
			if i := strings.Index(text, literal); i >= 0 {
				t.Errorf("%s has %q", where, text[max(0, i-80):i+len(literal)])
			}
		}
	}
}
