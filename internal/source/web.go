package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/internal/model"
)

const (
	// readTimeout bounds one reading of a target.
	readTimeout = 5 * time.Second
	// MaxBody bounds a target's answer: ten times a large Spring service's metrics page.
	MaxBody = 32 << 20
)

// web is a target that is read over HTTP.
type web struct {
	name    string
	address *url.URL
	client  *http.Client
	cursor  string
}

func openWeb(address *url.URL, target Target) (*web, error) {
	name := publicName(address)
	if err := target.HTTP.Validate(); err != nil {
		return nil, fmt.Errorf("%s: http_config: %w", name, err)
	}
	client, err := config.NewClientFromConfig(target.HTTP, "poolwatch")
	if err != nil {
		return nil, fmt.Errorf("%s: http_config: %w", name, err)
	}
	return &web{name: name, address: feedAddress(address), client: client}, nil
}

// feedAddress completes an address that stops at the host, or at the Watcher's handler.
func feedAddress(address *url.URL) *url.URL {
	switch path := strings.TrimSuffix(address.Path, "/"); {
	case path == "":
		return address.JoinPath("/poolwatch/feed")
	case strings.HasSuffix(path, "/poolwatch"):
		return address.JoinPath("feed")
	default:
		return address
	}
}

func (w *web) Name() string { return w.name }

func (w *web) Close() { w.client.CloseIdleConnections() }

func (w *web) Read(ctx context.Context) (model.Reading, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	body, mediaType, err := w.get(ctx)
	if err != nil {
		return model.Reading{}, explain(err)
	}
	if mediaType != "application/json" {
		return model.Reading{}, fmt.Errorf("it answers with %s, not a poolwatch feed; the address usually ends in /poolwatch/feed", mediaType)
	}
	feed, err := decodeFeed(body)
	if err != nil {
		return model.Reading{}, err
	}
	w.cursor = feed.Cursor
	return model.Reading{Kind: model.TargetFeed, Interval: model.FrameLength, Feeds: []model.Feed{feed}}, nil
}

func (w *web) get(ctx context.Context) (body []byte, mediaType string, err error) {
	address := *w.address
	if w.cursor != "" {
		query := address.Query()
		query.Set("cursor", w.cursor)
		address.RawQuery = query.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, "", err
	}
	response, err := w.client.Do(request)
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, "", statusProblem(response.StatusCode)
	}
	mediaType, _, _ = mime.ParseMediaType(response.Header.Get("Content-Type"))
	body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, MaxBody))
	return body, mediaType, err
}

func statusProblem(code int) error {
	answer := fmt.Sprintf("it answers %d %s", code, http.StatusText(code))
	switch code {
	case http.StatusUnauthorized, http.StatusForbidden:
		return errors.New(answer + "; give its token or password in the target's http_config")
	case http.StatusNotFound:
		return errors.New(answer + "; check the address's path")
	default:
		return errors.New(answer)
	}
}

// explain words a failed request for an operator. It drops the URL that the
// client puts in its errors, which may hold a token.
func explain(err error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Errorf("its answer is larger than the limit of %d MiB", MaxBody>>20)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("it did not answer within %s", model.SayDuration(readTimeout))
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("its answer was cut short")
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
