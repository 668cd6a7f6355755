package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/prometheus/exporter-toolkit/web"
)

// access is who may reach the dashboard, and at which address. It is fixed at start.
type access struct {
	// webConfig is the exporter-toolkit's file, or empty.
	webConfig  string
	tls, login bool
	// host and prefix are the external URL's.
	host, prefix string
}

func newAccess(settings Settings) (access, error) {
	external, err := url.Parse(settings.ExternalURL)
	if err != nil {
		return access{}, fmt.Errorf("the external URL: %w", err)
	}
	a := access{webConfig: settings.WebConfig, host: external.Hostname(), prefix: strings.TrimSuffix(external.Path, "/")}
	if a.webConfig == "" {
		return a, nil
	}
	if a.tls, a.login, err = readWebConfig(a.webConfig); err == nil {
		err = web.Validate(a.webConfig)
	}
	if err != nil {
		return a, fmt.Errorf("the web configuration %s: %w", a.webConfig, err)
	}
	return a, nil
}

// readWebConfig says what the file turns on; the toolkit itself does not tell.
func readWebConfig(path string) (tls, login bool, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return false, false, err
	}
	var file struct {
		TLS struct {
			Cert     string `yaml:"cert"`
			CertFile string `yaml:"cert_file"`
		} `yaml:"tls_server_config"`
		Users map[string]string `yaml:"basic_auth_users"`
	}
	if yaml.Unmarshal(text, &file) != nil {
		// The decoder's error would quote the file.
		return false, false, errors.New("it must be YAML, with a bcrypt hash for each name under basic_auth_users")
	}
	return file.TLS.Cert+file.TLS.CertFile != "", len(file.Users) > 0, nil
}

func (a access) url(listener net.Listener) string {
	if a.tls {
		return "https://" + listener.Addr().String()
	}
	return "http://" + listener.Addr().String()
}

// serve answers with the server's handler behind the password, and with open before it.
func (a access) serve(server *http.Server, listener net.Listener, open *http.ServeMux, log *slog.Logger) error {
	switch loopback := isLoopback(listener.Addr().String()); {
	case a.login:
		server.Handler = a.whileLoginLasts(server.Handler)
	case loopback:
		server.Handler = a.forLocalNames(server.Handler)
	default:
		log.Warn("the dashboard has no password, and anyone who can reach it sees call sites and statements; set one with --web-config",
			"address", listener.Addr().String())
	}
	// The toolkit puts its password before every route as it starts. BaseContext is
	// called after that and before the first connection, so it can go in front.
	baseContext := server.BaseContext
	server.BaseContext = func(l net.Listener) context.Context {
		open.Handle("/", server.Handler)
		server.Handler = a.withoutPrefix(open)
		return baseContext(l)
	}
	return web.Serve(listener, server, &web.FlagConfig{WebConfigFile: &a.webConfig}, slog.New(troubleOnly{log.Handler()}))
}

// troubleOnly drops the toolkit's announcements, which repeat the dashboard's own.
type troubleOnly struct{ slog.Handler }

func (h troubleOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

// withoutPrefix takes a path with the prefix or without, so it does not matter whether a proxy strips it.
func (a access) withoutPrefix(next http.Handler) http.Handler {
	stripped := http.StripPrefix(a.prefix, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case a.prefix != "" && r.URL.Path == a.prefix:
			http.Redirect(w, r, a.prefix+"/", http.StatusFound)
		case strings.HasPrefix(r.URL.Path, a.prefix+"/"):
			stripped.ServeHTTP(w, r)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// forLocalNames keeps out a web page that has pointed its own name at 127.0.0.1.
func (a access) forLocalNames(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name := hostName(r.Host); !isLoopback(r.Host) && (name == "" || !strings.EqualFold(name, a.host)) {
			http.Error(w, "with no password, this dashboard answers only to localhost; "+
				"give --external-url the address that you use, or set a password with --web-config", http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// whileLoginLasts shuts the dashboard if its last user is removed. The toolkit
// reads the file for each request, and would let everyone through to the controls.
func (a access) whileLoginLasts(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, login, _ := readWebConfig(a.webConfig); !login {
			http.Error(w, "the web configuration has no user any more; add one, or restart the dashboard to run without a password", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func hostName(hostPort string) string { return (&url.URL{Host: hostPort}).Hostname() }

func isLoopback(hostPort string) bool {
	name := strings.ToLower(hostName(hostPort))
	address, err := netip.ParseAddr(name)
	return name == "localhost" || strings.HasSuffix(name, ".localhost") || err == nil && address.IsLoopback()
}

// offersControls reports whether whoever reaches the pages may act on the services.
func (a *App) offersControls() bool { return a.access.login || a.options.Drills != nil }
