package source

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

const secret = "hunter2"

func requireProblem(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v, want a problem with %q and without the password", err, want)
	}
}

// serveWithSecrets returns the handler's address, with a password and a token in it.
func serveWithSecrets(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return "http://me:" + secret + "@" + server.Listener.Addr().String() + "/page?token=" + secret
}

func readOnce(ctx context.Context, t *testing.T, address string) error {
	src, err := Open(Target{URL: address})
	if err != nil {
		return err
	}
	defer src.Close()
	if strings.Contains(src.Name(), secret) {
		t.Errorf("the target is called %s", src.Name())
	}
	_, err = src.Read(ctx)
	return err
}

func TestAWrongPageIsNamedWhetherSavedOrServed(t *testing.T) {
	good := idleHikari()
	for want, text := range map[string]string{
		"HTML page":            "<!DOCTYPE html><html><form>Sign in</form></html>",
		"is empty":             "",
		"a service's feed":     "# TYPE poolwatch_pool_waiters gauge\npoolwatch_pool_waiters 0\n",
		"no pool metrics":      "jvm_threads_live 12\n",
		"cut short":            good[:len(good)-8],
		"line 2 is not":        "# a comment\nhikaricp_connections{url=\"" + secret + "} 1\n" + good,
		"limit of 32 MiB":      good + strings.Repeat("#", MaxBody),
		"limit of 50000":       strings.Repeat(good, maxSamples/4),
		"not a poolwatch feed": `{"status": "UP"}`,
		"upgrade poolwatch":    `{"version": 999}`,
	} {
		t.Run(want, func(t *testing.T) {
			_, err := ReadSaved("page", strings.NewReader(text))
			requireProblem(t, err, want)
			address := serveWithSecrets(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) })
			requireProblem(t, readOnce(t.Context(), t, address), want)
		})
	}
}

func TestASavedPageMayHaveAnyLineEnds(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		reading, err := ReadSaved("page", strings.NewReader(strings.ReplaceAll(idleHikari(), "\n", end)))
		if err != nil || len(reading.Feeds[0].Pools) != 1 {
			t.Errorf("%q: %+v, %v", end, reading, err)
		}
	}
}

func TestAWrongAnswerIsNamedWithoutThePassword(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"http_config": func(w http.ResponseWriter, _ *http.Request) { http.Error(w, secret, http.StatusUnauthorized) },
		"503":         func(w http.ResponseWriter, _ *http.Request) { http.Error(w, secret, http.StatusServiceUnavailable) },
		"cut short":   func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "100") },
	} {
		address := serveWithSecrets(t, handler)
		requireProblem(t, readOnce(t.Context(), t, address), want)
		prometheus, err := OpenPrometheus(Target{URL: address}, nil)
		if err == nil {
			defer prometheus.Close()
			_, err = prometheus.Read(t.Context())
		}
		requireProblem(t, err, want)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	hung := serveWithSecrets(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	requireProblem(t, readOnce(ctx, t, hung), "did not answer")
}

func TestAWrongAddressIsNamedWithoutThePassword(t *testing.T) {
	for address, want := range map[string]string{
		"http://me:" + secret + "%zz@127.0.0.1":                  "not a URL",
		"http://me:" + secret + "/x@127.0.0.1":                   "not a URL",
		"http://me:12/" + secret + "@127.0.0.1:9/metrics":        "not a URL",
		"pgbouncer://me:12/" + secret + "@127.0.0.1":             "not a URL",
		"ftp://me:" + secret + "@127.0.0.1":                      "starts with http://",
		"pgbouncer://me:" + secret + "@127.0.0.1?sslmode=always": "parameters",
	} {
		_, err := Open(Target{URL: address})
		requireProblem(t, err, want)
	}
}

func TestAConsoleThatRefusesSaysWhoMayReadIt(t *testing.T) {
	server := localtest.Postgres(t, local.PostgresOptions{})
	pooler := localtest.PgBouncer(t, local.PgBouncerOptions{Upstream: server.Addr(), Users: []string{"shop"}})
	for _, address := range []string{pooler.Addr(), server.Addr()} {
		requireProblem(t, readOnce(t.Context(), t, "pgbouncer://shop:"+secret+"@"+address), "stats_users")
	}
}
