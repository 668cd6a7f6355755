package address

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

var (
	errUnclearLogin = errors.New("it is unclear where its password ends; percent-encode its special characters " +
		"(/ as %2F, ? as %3F, # as %23, @ as %40), and any @ after the host")
	errPercent = errors.New("it has a % that starts no escape; write it as %25, and percent-encode a password's other special characters")
	errHost    = errors.New("its host or port cannot be read; write host:port, after any user:password@")

	hostName = regexp.MustCompile(`^[\pL\pN_.-]*$`)
)

// parts is a URL cut at the end of its login.
type parts struct {
	scheme string
	// login is as it was written, and user what that means; nil if there is none.
	login string
	user  *url.Userinfo
	// rest is the host and all that follows it.
	rest string
}

// schemeOf returns a URL's scheme in lower case, or "" for any other text.
func schemeOf(text string) string {
	return strings.ToLower(strings.TrimSuffix(schemeStart.FindString(strings.TrimSpace(text)), "://"))
}

// cutLogin ends the login at the last @. One of stops before that means either
// a password with that character or an @ after the host, and nothing tells which.
func cutLogin(text, stops string) (parts, error) {
	p := parts{scheme: schemeOf(text)}
	_, p.rest, _ = strings.Cut(text, "://")
	at := strings.LastIndex(p.rest, "@")
	if at < 0 {
		return p, nil
	}
	p.login, p.rest = p.rest[:at], p.rest[at+1:]
	name, secret, hasPassword := strings.Cut(p.login, ":")
	if strings.ContainsAny(p.login, stops) || strings.ContainsAny(name, "?#") {
		return parts{}, errUnclearLogin
	}
	name, nameErr := url.PathUnescape(name)
	secret, secretErr := url.PathUnescape(secret)
	switch {
	case nameErr != nil || secretErr != nil:
		return parts{}, errPercent
	case hasPassword:
		p.user = url.UserPassword(name, secret)
	default:
		p.user = url.User(name)
	}
	return p, nil
}

// parseURL reads a URL with one host, which may be empty.
func parseURL(text string) (*url.URL, error) {
	p, err := cutLogin(text, "/?#")
	if err != nil {
		return nil, err
	}
	u, err := url.Parse(p.scheme + "://" + p.rest)
	if _, badEscape := errors.AsType[url.EscapeError](err); badEscape {
		return nil, errPercent
	}
	if err != nil || !isHost(u.Hostname()) || !isPort(u.Port()) {
		return nil, errHost
	}
	if HasPassword(u.Path) {
		return nil, errStrayPassword
	}
	u.User = p.user
	return u, nil
}

func isHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || hostName.MatchString(host)
}

// isPort takes the empty one too, which stands for the default.
func isPort(port string) bool {
	_, err := strconv.ParseUint(port, 10, 16)
	return err == nil || port == ""
}

// URL reads one that has a host, whatever its scheme. Its error may show the example.
func URL(text, example string) (*url.URL, error) {
	text, err := trimmed(text)
	if err != nil {
		return nil, err
	}
	if schemeOf(text) == "" {
		return nil, errNotHTTP(example)
	}
	u, err := parseURL(text)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the address is not a URL: %w", err)
	case u.Host == "":
		return nil, fmt.Errorf("the address is not a URL with a host; write it like %s", example)
	}
	return u, nil
}

func errNotHTTP(example string) error {
	return fmt.Errorf("not an http:// or https:// URL; write it like %s", example)
}

// HTTP reads an http:// or https:// URL. Its error may show the example.
func HTTP(text, example string) (*url.URL, error) {
	u, err := URL(text, example)
	if err == nil && !IsHTTP(text) {
		return nil, errNotHTTP(example)
	}
	return u, err
}

// IsHTTP reports whether text is meant as an HTTP server's address.
func IsHTTP(text string) bool {
	scheme := schemeOf(WithScheme(text))
	return scheme == "http" || scheme == "https"
}

// WithScheme puts http:// before a bare host and port.
func WithScheme(text string) string {
	if bare := strings.TrimSpace(text); IsHostAndPort(bare) {
		return "http://" + bare
	}
	return text
}

// Target reads the address of a feed, a metrics page or a PgBouncer console.
func Target(text string) (*url.URL, error) {
	u, err := URL(WithScheme(text), "http://shop-1:8080/metrics")
	switch {
	case err != nil:
		return nil, err
	case u.Scheme == "pgbouncer":
		u.Host, u.Path, u.RawPath = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "6432")), "", ""
	case !IsHTTP(text):
		return nil, fmt.Errorf("%s: a target's address starts with http://, https:// or pgbouncer://", Name(u))
	}
	return u, nil
}

// Name leaves out the parts of a URL that may hold a secret.
func Name(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
