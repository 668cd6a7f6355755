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
	"slices"
	"strings"

	"github.com/prometheus/exporter-toolkit/web"

	"github.com/poolwatch/poolwatch/internal/address"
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

// access is who may reach the dashboard, and at which address. It is fixed at start.
type access struct {
	login login
	// webConfig is the exporter-toolkit's file, or empty.
	webConfig string
	tls       bool
	// password, kept in passwordFile, is for loginPassword.
	password, passwordFile string
	// host and prefix are the external URL's.
	host, prefix string
	loopback     bool
}

// newAccess calls data for the data directory only if it needs a password of its own.
func newAccess(settings Settings, listener net.Listener, data func() (string, error)) (access, error) {
	a := access{webConfig: settings.WebConfig, loopback: isLoopback(listener.Addr().String())}
	if settings.ExternalURL != "" {
		external, err := address.HTTP(settings.ExternalURL, "https://poolwatch.example.com")
		if err != nil {
			return a, fmt.Errorf("the external URL: %w", err)
		}
		a.host, a.prefix = external.Hostname(), strings.TrimSuffix(external.Path, "/")
	}
	file, err := checkedWebConfig(a.webConfig)
	if err != nil {
		return a, fmt.Errorf("the web configuration %s: %w", a.webConfig, err)
	}
	a.tls = file.TLS.Cert+file.TLS.CertFile != ""

	switch {
	case len(file.Users) > 0 && settings.NoLogin:
		return a, errors.New("--no-login contradicts the users in the web configuration; leave one of them out")
	case len(file.Users) > 0:
		a.login = loginUsers
	case settings.NoLogin:
		a.login = loginNone
	case !a.loopback:
		dir, err := data()
		if err != nil {
			return a, err
		}
		a.login, a.passwordFile = loginPassword, passwordFile(dir)
		a.password, err = ownPassword(dir)
		return a, err
	}
	return a, nil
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

func (a access) url(listener net.Listener) string {
	if a.tls {
		return "https://" + listener.Addr().String()
	}
	return "http://" + listener.Addr().String()
}

// serve answers with the server's handler behind the password, and with open before it.
func (a access) serve(server *http.Server, listener net.Listener, open *http.ServeMux, log *slog.Logger) error {
	// Prometheus has no way to learn a password that the dashboard made, and scrapes by any name.
	if !a.loopback && a.login != loginUsers {
		open.Handle("GET /metrics", server.Handler)
	}
	switch a.login {
	case loginUsers:
		server.Handler = whileLoginLasts(a.webConfig, server.Handler)
	case loginPassword:
		log.Info("the dashboard needs a login: any user name, and the password in this file, which `poolwatch password` prints", "file", a.passwordFile)
		server.Handler = behindPassword(a.password, server.Handler)
	case loginNone:
		log.Warn("the dashboard has no login, so it is read-only, and anyone who can reach it sees call sites and statements")
		fallthrough
	case loginLocal:
		server.Handler = a.forKnownNames(server.Handler)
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

// forKnownNames keeps out a web page that has pointed its own name at the dashboard's address.
// With a login there is no need: a browser keeps a password to the name that it was typed for.
func (a access) forKnownNames(next http.Handler) http.Handler {
	machine, _ := os.Hostname() // Without one, fewer names are known.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.ToLower(strings.TrimSuffix(hostName(r.Host), "."))
		known := isLoopback(r.Host) || name != "" && strings.EqualFold(name, a.host)
		if !known && (a.loopback || !strings.EqualFold(name, machine) && isPublicName(name)) {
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

// offersControls reports whether whoever reaches the pages may act on the services.
func (a *App) offersControls() bool {
	if a.access.login == loginLocal {
		return a.options.Drills != nil
	}
	return a.access.login != loginNone
}
