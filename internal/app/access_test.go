package app

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/poolwatch/poolwatch/internal/local/localtest"
)

// exposed is a running dashboard, as a client sees it.
type exposed struct {
	*App
	client *http.Client
	stop   func()
}

func expose(t *testing.T, settings Settings) exposed {
	t.Helper()
	return exposeWith(t, Options{}, settings)
}

func exposeWith(t *testing.T, options Options, settings Settings) exposed {
	t.Helper()
	settings.Listen = "127.0.0.1:0"
	a, err := New(settings, options)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- a.Run(ctx) }()
	stop := sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	localtest.Eventually(t, "the first report", a.ready)
	return exposed{App: a, client: &http.Client{}, stop: stop}
}

func (e exposed) ask(t *testing.T, method, path string, change func(*http.Request)) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, e.URL()+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	if change != nil {
		change(request)
	}
	answer, err := e.client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	body, _ := io.ReadAll(answer.Body)
	return answer.StatusCode, string(body)
}

func writeIn(t *testing.T, dir, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAPasswordOverTLSGuardsAllButTheHealthRoutes(t *testing.T) {
	// The test server lends its certificate, and a client that trusts it.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	dir, pair := t.TempDir(), lender.TLS.Certificates[0]
	key, _ := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	hash, _ := bcrypt.GenerateFromPassword([]byte("open sesame"), bcrypt.MinCost)
	writeIn(t, dir, "cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}))
	writeIn(t, dir, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	const onlyTLS = "tls_server_config: {cert_file: cert.pem, key_file: key.pem}\n"
	e := expose(t, Settings{WebConfig: writeIn(t, dir, "web.yml", []byte(onlyTLS+"basic_auth_users: {oncall: "+string(hash)+"}\n"))})
	e.client = lender.Client()

	as := func(password string) func(*http.Request) {
		return func(r *http.Request) { r.SetBasicAuth("oncall", password) }
	}
	for _, c := range []struct {
		path string
		who  func(*http.Request)
		want int
	}{
		{"/-/healthy", nil, 200}, {"/-/ready", nil, 200},
		{"/", nil, 401}, {"/metrics", nil, 401}, {"/api/v1/pools", nil, 401}, {"/live/", nil, 401}, {"/", as("wrong"), 401},
		{"/", as("open sesame"), 200},
	} {
		if status, _ := e.ask(t, http.MethodGet, c.path, c.who); status != c.want {
			t.Errorf("%s gave %d, want %d", c.path, status, c.want)
		}
	}
	if _, page := e.ask(t, http.MethodPost, "/controls", as("open sesame")); !strings.Contains(page, "no target reports the pool") {
		t.Errorf("behind the login, controls are not offered: %.200s", page)
	}
	writeIn(t, dir, "web.yml", []byte(onlyTLS))
	if status, _ := e.ask(t, http.MethodPost, "/controls", nil); status != http.StatusForbidden {
		t.Errorf("once the last user was removed, a control got %d", status)
	}
}

func TestWithNoPasswordOnlyLocalNamesAreAnsweredAndNoControlIsOffered(t *testing.T) {
	e := expose(t, Settings{ExternalURL: "https://ops.example/tools/poolwatch/"})
	for host, want := range map[string]int{
		"localhost:9470": 200, "LOCALHOST": 200, "[::1]:9470": 200, "127.0.0.1": 200, "ops.example": 200,
		"elsewhere.example": 421, "localhost.example": 421, "127.0.0.1.example:9470": 421,
	} {
		if status, _ := e.ask(t, http.MethodGet, "/api/v1/pools", func(r *http.Request) { r.Host = host }); status != want {
			t.Errorf("the name %s got %d, want %d", host, status, want)
		}
	}
	for _, path := range []string{"/tools/poolwatch/pools", "/pools", "/tools/poolwatch"} {
		if _, page := e.ask(t, http.MethodGet, path, nil); !strings.Contains(page, `href="/tools/poolwatch/alerts"`) {
			t.Errorf("%s does not link under the prefix", path)
		}
	}
	if status, _ := e.ask(t, http.MethodPost, "/controls", nil); status != http.StatusMethodNotAllowed {
		t.Errorf("a control got %d", status)
	}
}

// everywhere is a loopback listener that claims to listen on every address.
type everywhere struct{ net.Listener }

func (everywhere) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero, Port: 9470} }

func TestListeningWidelyWithNoPasswordIsWarnedOf(t *testing.T) {
	listener, err := listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err = serve(ctx, everywhere{listener}, access{}, http.NotFoundHandler(), nil, slog.New(slog.NewTextHandler(&log, nil)))
	if err != nil || !strings.Contains(log.String(), `level=WARN msg="the dashboard has no password`) {
		t.Errorf("got %v, and the log %s", err, &log)
	}
}

func TestAWrongWebConfigurationIsRefusedWithoutQuotingThePassword(t *testing.T) {
	const password = "hunter2"
	for _, text := range []string{"basic_auth_users: {oncall: " + password + "}", "basic_auth_users: " + password, "passwords: {}"} {
		_, err := newAccess(Settings{WebConfig: writeIn(t, t.TempDir(), "web.yml", []byte(text))})
		if err == nil || !strings.Contains(err.Error(), "web.yml") || strings.Contains(err.Error(), password) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
