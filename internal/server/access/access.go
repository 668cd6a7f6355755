// Package access decides who may reach the dashboard, and serves it to them.
package access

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
	"slices"
	"strings"

	"github.com/prometheus/exporter-toolkit/web"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

// login is how the dashboard knows who may use it.
type login int

const (
	// loginLocal trusts whoever is on this machine.
	loginLocal login = iota
	// loginUsers has the web configuration's users.
	loginUsers
	// loginPassword has the dashboard's own password.
	loginPassword
	// loginNone is open to all, and read-only.
	loginNone
)

// Guard is who may reach the dashboard, and at which address. It is fixed at start.
type Guard struct {
	listener net.Listener
	login    login
	// webConfig is the exporter-toolkit's file, or empty.
	webConfig string
	tls       bool
	// password, kept in passwordFile, is for loginPassword.
	password, passwordFile string
	// host and Prefix are the external URL's.
	host, Prefix string
	loopback     bool
}

// New calls data for the data directory only if it needs a password of its own.
func New(settings config.Settings, listener net.Listener, data func() (string, error)) (Guard, error) {
	g := Guard{listener: listener, webConfig: settings.WebConfig, loopback: isLoopback(listener.Addr().String())}
	if settings.ExternalURL != "" {
		external, err := address.HTTP(settings.ExternalURL, "https://poolwatch.example.com")
		if err != nil {
			return g, fmt.Errorf("the external URL: %w", err)
		}
		g.host, g.Prefix = external.Hostname(), strings.TrimSuffix(external.Path, "/")
	}
	file, err := checkedWebConfig(g.webConfig)
	if err != nil {
		return g, fmt.Errorf("the web configuration %s: %w", g.webConfig, err)
	}
	g.tls = file.TLS.Cert+file.TLS.CertFile != ""

	switch {
	case len(file.Users) > 0 && settings.NoLogin:
		return g, errors.New("--no-login contradicts the users in the web configuration; leave one of them out")
	case len(file.Users) > 0:
		g.login = loginUsers
	case settings.NoLogin:
		g.login = loginNone
	case !g.loopback:
		dir, err := data()
		if err != nil {
			return g, err
		}
		g.login, g.passwordFile = loginPassword, passwordFile(dir)
		g.password, err = ownPassword(dir)
		return g, err
	}
	return g, nil
}

func checkedWebConfig(path string) (webConfig, error) {
	if path == "" {
		return webConfig{}, nil
	}
	file, err := readWebConfig(path)
	if err != nil {
		return file, err
	}
	return file, web.Validate(path)
}

// URL is where the dashboard answers.
func (g Guard) URL() string {
	if g.tls {
		return "https://" + g.listener.Addr().String()
	}
	return "http://" + g.listener.Addr().String()
}

// guard answers with the server's handler behind the password, and with open before it.
func (g Guard) guard(server *http.Server, open *http.ServeMux, log *slog.Logger) error {
	// Prometheus has no way to learn a password that the dashboard made, and scrapes by any name.
	if !g.loopback && g.login != loginUsers {
		open.Handle("GET /metrics", server.Handler)
	}
	switch g.login {
	case loginUsers:
		server.Handler = whileLoginLasts(g.webConfig, server.Handler)
	case loginPassword:
		log.Info("the dashboard needs a login: any user name, and the password in this file, which `poolwatch password` prints", "file", g.passwordFile)
		server.Handler = behindPassword(g.password, server.Handler)
	case loginNone:
		log.Warn("the dashboard has no login, so it is read-only, and anyone who can reach it sees call sites and statements")
		fallthrough
	case loginLocal:
		server.Handler = g.forKnownNames(server.Handler)
	}
	// The toolkit puts its password before every route as it starts. BaseContext is
	// called after that and before the first connection, so it can go in front.
	baseContext := server.BaseContext
	server.BaseContext = func(l net.Listener) context.Context {
		open.Handle("/", server.Handler)
		server.Handler = g.withoutPrefix(open)
		return baseContext(l)
	}
	return web.Serve(g.listener, server, &web.FlagConfig{WebConfigFile: &g.webConfig}, slog.New(troubleOnly{log.Handler()}))
}

// troubleOnly drops the toolkit's announcements, which repeat the dashboard's own.
type troubleOnly struct{ slog.Handler }

func (h troubleOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

// withoutPrefix takes a path with the prefix or without, so it does not matter whether a proxy strips it.
func (g Guard) withoutPrefix(next http.Handler) http.Handler {
	stripped := http.StripPrefix(g.Prefix, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g.Prefix != "" && r.URL.Path == g.Prefix:
			http.Redirect(w, r, g.Prefix+"/", http.StatusFound)
		case strings.HasPrefix(r.URL.Path, g.Prefix+"/"):
			stripped.ServeHTTP(w, r)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// forKnownNames keeps out a web page that has pointed its own name at the dashboard's address.
// With a login there is no need: a browser keeps a password to the name that it was typed for.
func (g Guard) forKnownNames(next http.Handler) http.Handler {
	machine, _ := os.Hostname() // Without one, fewer names are known.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.ToLower(strings.TrimSuffix(hostName(r.Host), "."))
		known := isLoopback(r.Host) || name != "" && strings.EqualFold(name, g.host)
		if !known && (g.loopback || !strings.EqualFold(name, machine) && isPublicName(name)) {
			http.Error(w, "with no login, this dashboard does not answer to that name; "+
				"give --external-url the address that you use, or set a password with --web-config", http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// privateDomains are those under which nobody can register a name.
var privateDomains = []string{".local", ".internal", ".svc", ".home.arpa"}

// isPublicName reports whether a stranger could own the name. An IP address is no name.
func isPublicName(name string) bool {
	_, err := netip.ParseAddr(name)
	private := slices.ContainsFunc(privateDomains, func(domain string) bool { return strings.HasSuffix(name, domain) })
	return err != nil && strings.Contains(name, ".") && !private
}

func hostName(hostPort string) string { return (&url.URL{Host: hostPort}).Hostname() }

func isLoopback(hostPort string) bool {
	name := strings.ToLower(hostName(hostPort))
	ip, err := netip.ParseAddr(name)
	return name == "localhost" || strings.HasSuffix(name, ".localhost") || err == nil && ip.IsLoopback()
}

// ReadOnly reports whether anybody may reach the dashboard, so that nobody may change anything.
func (g Guard) ReadOnly() bool { return g.login == loginNone }

// HasLogin reports whether whoever reaches the pages has given a password.
func (g Guard) HasLogin() bool { return g.login == loginUsers || g.login == loginPassword }
