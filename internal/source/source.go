// Package source reads what other processes say about their pools, and turns it
// into the model's feeds.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/internal/model"
)

// DefaultInterval is how often a target is read, unless it is a feed or its settings say otherwise.
const DefaultInterval = time.Second

// Target says where a source is and how to read it.
type Target struct {
	URL string
	// Interval is DefaultInterval if zero. It does not apply to a feed, which tells its own.
	Interval time.Duration
	HTTP     config.HTTPClientConfig
	// Service and Instance name a target that does not name itself; by default its host does.
	Service, Instance string
	Labels            []model.Label
}

func (t Target) process(service, instance string) process {
	return process{
		service: cmp.Or(t.Service, service), instance: cmp.Or(t.Instance, instance), labels: t.Labels,
		origin: model.Origin{Unnamed: t.Service == ""},
	}
}

func (t Target) client() (client *http.Client, err error) {
	if err = t.HTTP.Validate(); err == nil {
		client, err = config.NewClientFromConfig(t.HTTP, "poolwatch")
	}
	if err != nil {
		return nil, fmt.Errorf("http_config: %w", err)
	}
	return client, nil
}

// Source is an open target. One goroutine reads it.
type Source interface {
	// Name is the target's address without credentials.
	Name() string
	// Read returns the news since the last reading.
	Read(ctx context.Context) (model.Reading, error)
	Close()
}

// Open checks the target's address and settings. It does not connect.
func Open(target Target) (Source, error) {
	address, err := parseAddress(target.URL)
	if err != nil {
		return nil, err
	}
	switch address.Scheme {
	case "http", "https":
		return openWeb(address, target)
	case "pgbouncer":
		return openConsole(address, target)
	default:
		return nil, fmt.Errorf("%s: a target's address starts with http://, https:// or pgbouncer://", publicName(address))
	}
}

// NameOf returns the name that a target at this address has, or "" if it is no target's address.
func NameOf(address string) string {
	src, err := Open(Target{URL: address})
	if err != nil {
		return ""
	}
	defer src.Close()
	return src.Name()
}

// parseAddress reads a URL, in which http:// may be left out before a host and port.
func parseAddress(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if hostAndPort.MatchString(text) {
		text = "http://" + text
	}
	address, err := url.Parse(text)
	// An @ after the host is the rest of a password with a /, ? or # in it.
	_, rest, _ := strings.Cut(text, "://")
	if end := strings.IndexAny(rest, "/?#"); err != nil || address.Host == "" || end >= 0 && strings.Contains(rest[end:], "@") {
		// The text is not repeated: it may hold a password.
		return nil, errors.New("the address is not a URL; write it like http://shop-1:8080/metrics, with a password's special characters and any other @ percent-encoded")
	}
	return address, nil
}

var hostAndPort = regexp.MustCompile(`^([\w.-]+|\[[\w:.]+\]):\d+(/|$)`)

// publicName leaves out the parts of an address that may hold a secret.
func publicName(address *url.URL) string {
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
}

// hostPort is the one way in which a process's address is written, so that two sources of it compare equal.
func hostPort(address *url.URL) string {
	host, port := strings.ToLower(address.Hostname()), address.Port()
	if host == "localhost" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, cmp.Or(port, map[string]string{"http": "80", "https": "443"}[address.Scheme]))
}

// IsAddress reports whether text is meant as a target's address, and not as a file's name.
func IsAddress(text string) bool {
	return strings.Contains(text, "://") || hostAndPort.MatchString(text)
}
