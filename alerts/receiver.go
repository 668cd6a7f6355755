package alerts

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/report"
)

const (
	alertsPath = "/api/v2/alerts"
	// requestTimeout is Prometheus's own, for the same request.
	requestTimeout = 10 * time.Second
	// drainLimit is how much of an answer is read so that its connection can be used again.
	drainLimit = 64 << 10
)

// Alertmanager says how to reach one Alertmanager.
type Alertmanager struct {
	// URL is its base URL, with any path prefix. It may hold a user and password.
	URL string
	// HTTPConfig is Prometheus's http_config, for authentication, TLS and proxies. It may be nil.
	HTTPConfig *config.HTTPClientConfig
}

// Validate reports why alerts could never be sent to it. It makes no request.
func (am Alertmanager) Validate() error {
	_, err := newReceiver(am)
	return err
}

// receiver speaks Alertmanager's API v2.
type receiver struct {
	name             string // its URL without credentials
	endpoint         string
	client           *http.Client
	accepted, failed atomic.Int64
	// failing is set while the last request failed.
	failing atomic.Bool
}

func newReceiver(am Alertmanager) (*receiver, error) {
	u, err := address.HTTP(am.URL, "http://alertmanager:9093")
	if err != nil {
		return nil, err
	}
	httpConfig := config.DefaultHTTPClientConfig
	if am.HTTPConfig != nil {
		httpConfig = *am.HTTPConfig
	}
	// A redirected POST becomes a GET, whose 200 would pass for a delivery.
	httpConfig.FollowRedirects = false
	if err := httpConfig.Validate(); err != nil {
		return nil, fmt.Errorf("http_config: %w", err)
	}
	client, err := config.NewClientFromConfig(httpConfig, "alertmanager")
	if err != nil {
		return nil, fmt.Errorf("http_config: %w", err)
	}
	client.Timeout = requestTimeout

	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), alertsPath)
	name := address.Name(u)
	u.Path += alertsPath
	return &receiver{name: name, endpoint: u.String(), client: client}, nil
}

type postableAlert struct {
	Labels       postableLabels          `json:"labels"`
	Annotations  report.AlertAnnotations `json:"annotations"`
	StartsAt     time.Time               `json:"startsAt"`
	EndsAt       time.Time               `json:"endsAt"`
	GeneratorURL string                  `json:"generatorURL,omitempty"`
}

type postableLabels struct {
	Name string `json:"alertname"`
	report.AlertLabels
}

func (r *receiver) post(ctx context.Context, batch []message) error {
	alerts := make([]postableAlert, len(batch))
	for i, m := range batch {
		alerts[i] = postableAlert{
			Labels: postableLabels{m.alert.Name, m.alert.Labels}, Annotations: m.alert.Annotations, StartsAt: m.starts, EndsAt: m.ends,
		}
		// One that is not an absolute URL would lose the whole batch.
		if _, err := address.HTTP(m.alert.Annotations.DashboardURL, exampleExternalURL); err == nil {
			alerts[i].GeneratorURL = m.alert.Annotations.DashboardURL
		}
	}
	err := r.send(ctx, alerts)
	r.failing.Store(err != nil)
	if err != nil {
		r.failed.Add(1)
		return err
	}
	r.accepted.Add(1)
	return nil
}

func (r *receiver) send(ctx context.Context, alerts []postableAlert) error {
	body, err := json.Marshal(alerts)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.endpoint, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := r.client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	// The body is not quoted: a proxy's error page can echo credentials.
	_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, drainLimit))

	switch code := response.StatusCode; {
	case code/100 == 2:
		return nil
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fmt.Errorf("it answered %s; check the credentials in http_config", response.Status)
	case code/100 == 3 || code == http.StatusNotFound:
		return fmt.Errorf("it answered %s; check the URL's scheme and path prefix", response.Status)
	default:
		return fmt.Errorf("it answered %s", response.Status)
	}
}

// withoutURL strips the URL, which may hold a token, from a client's error.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}
