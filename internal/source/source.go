// Package source reads what other processes say about their pools, and turns it
// into the model's feeds.
package source

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/internal/model"
)

// DefaultInterval is how often a target is read, unless it is a feed or its settings say otherwise.
const DefaultInterval = time.Second

// Target says where a source is and how to read it.
type Target struct {
	URL string
	// Interval is DefaultInterval if zero. A feed is always read as often as it cuts frames.
	Interval time.Duration
	HTTP     config.HTTPClientConfig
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
	address, err := url.Parse(target.URL)
	if err != nil || address.Host == "" {
		// The text is not repeated: it may hold a password.
		return nil, errors.New("the address is not a URL; write it like http://shop-1:8080/poolwatch/feed")
	}
	switch address.Scheme {
	case "http", "https":
		return openWeb(address, target)
	default:
		return nil, fmt.Errorf("%s: a target's address starts with http:// or https://", publicName(address))
	}
}

// publicName leaves out the parts of an address that may hold a secret.
func publicName(address *url.URL) string {
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
}
