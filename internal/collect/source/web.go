package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// readTimeout bounds one reading of a target.
	readTimeout = 5 * time.Second
	// MaxBody bounds a target's answer: ten times a large Spring service's metrics page.
	MaxBody = 32 << 20
	// FeedPath is where a probe usually has its feed.
	FeedPath = "/poolwatch/feed"
)

// usualPaths are tried in turn on an address that stops at the host.
var usualPaths = []string{FeedPath, "/actuator/prometheus", "/metrics"}

// web is a feed or a metrics page.
type web struct {
	name string
	// addresses are where it may answer; one, once it has.
	addresses []*url.URL
	client    *http.Client
	cursor    string
	process   process
	renamed   bool
	coarse    func() bool
}

func openWeb(u *url.URL, target Target) (*web, error) {
	name := address.Name(u)
	client, err := target.client()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &web{name: name, addresses: completions(u), client: client, process: target.process(u.Hostname(), u.Host), renamed: target.Renamed, coarse: target.Coarse}, nil
}

// completions returns what an address may stand for, if it stops at the host or at the Watcher's handler.
func completions(u *url.URL) (addresses []*url.URL) {
	switch path := strings.TrimSuffix(u.Path, "/"); {
	case path == "":
		for _, usual := range usualPaths {
			addresses = append(addresses, u.JoinPath(usual))
		}
		return addresses
	case strings.HasSuffix(path, "/poolwatch"):
		return []*url.URL{u.JoinPath("feed")}
	default:
		return []*url.URL{u}
	}
}

func (w *web) Name() string { return w.name }

func (w *web) Close() { w.client.CloseIdleConnections() }

func (w *web) Read(ctx context.Context) (report.Reading, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var problems []string
	for _, u := range w.addresses {
		reading, err := w.readAt(ctx, *u)
		if err == nil {
			feed := &reading.Feeds[0]
			feed.Origin.Address = hostPort(u)
			w.addresses, w.cursor = []*url.URL{u}, feed.Cursor
			if w.renamed {
				feed.Service = frame.FitName(w.process.service)
			}
			if len(feed.Labels) == 0 {
				feed.Labels = fitLabels(w.process.labels)
			}
			feed.Labels = feed.WithBuild()
			return reading, nil
		}
		if _, unreachable := errors.AsType[*url.Error](err); unreachable || len(w.addresses) == 1 {
			return report.Reading{}, explain(err)
		}
		if !errors.Is(err, errNotFound) {
			problems = append(problems, fmt.Sprintf("at /%s, %s", strings.TrimPrefix(u.Path, "/"), explain(err)))
		}
	}
	if len(problems) == 0 {
		return report.Reading{}, fmt.Errorf("it has none of %s; give the whole address", strings.Join(usualPaths, ", "))
	}
	return report.Reading{}, errors.New(problems[len(problems)-1])
}

func (w *web) readAt(ctx context.Context, u url.URL) (report.Reading, error) {
	body := bodies.Get().(*bytes.Buffer)
	defer bodies.Put(body)
	body.Reset()
	if err := w.get(ctx, u, body); err != nil {
		return report.Reading{}, err
	}
	return decode(body.Bytes(), &w.process)
}

// bodies spares the collector a thousand answers a second from a large fleet.
var bodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (w *web) get(ctx context.Context, u url.URL, body *bytes.Buffer) error {
	if w.cursor != "" {
		query := u.Query()
		query.Set("cursor", w.cursor)
		if w.coarse != nil && w.coarse() {
			query.Set("coarse", "1")
		}
		u.RawQuery = query.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "text/plain;version=0.0.4, application/json;q=0.9, */*;q=0.1")
	response, err := w.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return statusProblem(response.StatusCode)
	}
	_, err = body.ReadFrom(http.MaxBytesReader(nil, response.Body, MaxBody))
	return err
}

var errNotFound = errors.New("it answers 404 Not Found; check the address's path")

func statusProblem(code int) error {
	answer := fmt.Sprintf("it answers %d %s", code, http.StatusText(code))
	switch code {
	case http.StatusUnauthorized, http.StatusForbidden:
		return errors.New(answer + "; give its token or password in the target's http_config")
	case http.StatusNotFound:
		return errNotFound
	default:
		return errors.New(answer)
	}
}

// explain words a failed request for an operator. It drops the URL that the
// client puts in its errors, which may hold a token.
func explain(err error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Errorf("its answer is larger than the limit of %d MiB", tooLarge.Limit>>20)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("it did not answer within %s", words.Duration(readTimeout))
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("its answer was cut short")
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
