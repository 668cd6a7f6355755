// Package source reads what other processes say about their pools, and turns it
// into feeds.
package source

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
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
	Labels            []frame.Label
	// Renamed has Service name even a feed.
	Renamed bool
	// Coarse, if set, says before each reading whether a feed may give whole seconds in place of its frames.
	Coarse func() bool
}

func (t Target) process(service, instance string) process {
	return process{
		service: cmp.Or(t.Service, service), instance: cmp.Or(t.Instance, instance), labels: t.Labels,
		origin: frame.Origin{Unnamed: t.Service == ""},
	}
}

func (t Target) client() (client *http.Client, err error) {
	err = t.HTTP.Validate()
	if err == nil {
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
	Read(ctx context.Context) (report.Reading, error)
	Close()
}

// Open checks the target's address and settings. It does not connect.
func Open(target Target) (Source, error) {
	u, err := address.Target(target.URL)
	switch {
	case err != nil:
		return nil, err
	case u.Scheme == "pgbouncer":
		return openConsole(u, target)
	default:
		return openWeb(u, target)
	}
}

// NameOf returns the name that a target at this address has, or "" if it is no target's address.
func NameOf(text string) string {
	u, err := address.Target(text)
	if err != nil {
		return ""
	}
	return address.Name(u)
}

// hostPort is the one way in which a process's address is written, so that two sources of it compare equal.
func hostPort(u *url.URL) string {
	host, port := strings.ToLower(u.Hostname()), u.Port()
	if host == "localhost" {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, cmp.Or(port, map[string]string{"http": "80", "https": "443"}[u.Scheme]))
}
