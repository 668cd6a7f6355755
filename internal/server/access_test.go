package server

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/server/access"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

// exposed is a running dashboard, as a client sees it.
type exposed struct {
	*Server
	client *http.Client
	stop   func()
}

func expose(t *testing.T, settings config.Settings) exposed {
	t.Helper()
	return exposeWith(t, Options{}, settings)
}

func exposeWith(t *testing.T, options Options, settings config.Settings) exposed {
	t.Helper()
	settings.Listen = cmp.Or(settings.Listen, "127.0.0.1:0")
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
	return exposed{Server: a, client: &http.Client{}, stop: stop}
}

func (e exposed) ask(t *testing.T, method, path string, change func(*http.Request)) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, strings.Replace(e.URL(), "[::]", "127.0.0.1", 1)+path, nil)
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
	e := expose(t, config.Settings{WebConfig: writeIn(t, dir, "web.yml", []byte(onlyTLS+"basic_auth_users: {oncall: "+string(hash)+"}\n"))})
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
	e := expose(t, config.Settings{ExternalURL: "https://ops.example/tools/poolwatch/"})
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

const everywhere = "0.0.0.0:0"

func TestOffLoopbackAllButHealthAndMetricsNeedTheDashboardsOwnPassword(t *testing.T) {
	settings := config.Settings{Listen: everywhere, Data: t.TempDir()}
	expose(t, settings).stop()
	password, err := access.ReadPassword(settings.Data)
	if info, _ := os.Stat(filepath.Join(settings.Data, "password")); err != nil || len(password) < 20 || info.Mode().Perm() != 0o600 {
		t.Fatalf("the password is %q, in %v; %v", password, info, err)
	}

	e := expose(t, settings)
	for path, want := range map[string]int{"/-/healthy": 200, "/-/ready": 200, "/metrics": 200, "/": 401, "/api/v1/findings": 401, "/live/": 401, "/metrics/../database": 401} {
		if status, _ := e.ask(t, http.MethodGet, path, nil); status != want {
			t.Errorf("%s gave %d, want %d", path, status, want)
		}
	}
	if status, _ := e.ask(t, http.MethodPost, "/recordings", nil); status != http.StatusUnauthorized {
		t.Errorf("a stranger's form got %d", status)
	}
	if _, page := e.ask(t, http.MethodPost, "/controls", func(r *http.Request) { r.SetBasicAuth("ann", password) }); !strings.Contains(page, "no target reports the pool") {
		t.Errorf("after a restart, the same password does not reach the controls: %.200s", page)
	}
}

func TestOffLoopbackWithNowhereToKeepAPasswordTheDashboardDoesNotStart(t *testing.T) {
	if _, err := New(config.Settings{Listen: everywhere, Data: config.NoData}, Options{}); err == nil || !strings.Contains(err.Error(), "--no-login") {
		t.Errorf("got %v", err)
	}
}

func TestNoLoginIsReadOnlyAndAnswersToNoStrangersName(t *testing.T) {
	e := expose(t, config.Settings{Listen: everywhere, NoLogin: true, ExternalURL: "https://ops.example.com"})
	for host, want := range map[string]int{
		"10.1.2.3:9470": 200, "[fd00::1]:9470": 200, "dashboard:9470": 200, "poolwatch.ops.svc.cluster.local": 200, "ops.example.com": 200,
		"elsewhere.example.com": 421, "elsewhere.example.com.:9470": 421,
	} {
		named := func(r *http.Request) { r.Host = host }
		if status, _ := e.ask(t, http.MethodGet, "/database", named); status != want {
			t.Errorf("the name %s got %d, want %d", host, status, want)
		}
		if status, _ := e.ask(t, http.MethodGet, "/metrics", named); status != http.StatusOK {
			t.Errorf("the name %s got %d for the metrics", host, status)
		}
	}
	for path, want := range map[string]int{"/recordings": 403, "/incidents/x/delete": 403, "/incidents/x/evidence": 403, "/controls": 405} {
		if status, _ := e.ask(t, http.MethodPost, path, nil); status != want {
			t.Errorf("%s gave %d, want %d", path, status, want)
		}
	}
}

func TestARemovedUsersLivePageEnds(t *testing.T) {
	dir := t.TempDir()
	hash, _ := bcrypt.GenerateFromPassword([]byte("open sesame"), bcrypt.MinCost)
	e := expose(t, config.Settings{WebConfig: writeIn(t, dir, "web.yml", fmt.Appendf(nil, "basic_auth_users: {ann: %s, bob: %[1]s}", hash))})
	ctx, cancel := context.WithTimeout(t.Context(), localtest.Patience)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, e.URL()+"/live/", nil)
	request.Header.Set("Accept-Encoding", "identity")
	request.SetBasicAuth("bob", "open sesame")
	stream, err := e.client.Do(request)
	if err != nil || stream.StatusCode != http.StatusOK {
		t.Fatal(stream, err)
	}
	defer stream.Body.Close()
	writeIn(t, dir, "web.yml", fmt.Appendf(nil, "basic_auth_users: {ann: %s}", hash))
	if _, err := io.Copy(io.Discard, stream.Body); err != nil {
		t.Errorf("the page went on until %v", err)
	}
}

func TestAWrongWebConfigurationIsRefusedWithoutQuotingThePassword(t *testing.T) {
	const password = "hunter2"
	for _, text := range []string{"basic_auth_users: {oncall: " + password + "}", "basic_auth_users: " + password, "passwords: {}"} {
		_, err := New(config.Settings{Listen: "127.0.0.1:0", Data: config.NoData, WebConfig: writeIn(t, t.TempDir(), "web.yml", []byte(text))}, Options{})
		if err == nil || !strings.Contains(err.Error(), "web.yml") || strings.Contains(err.Error(), password) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
