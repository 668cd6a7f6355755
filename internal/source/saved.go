package source

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
	"github.com/poolwatch/poolwatch/internal/textfile"
)

var (
	errNoPools    = errors.New("it has no pool metrics that poolwatch knows; a pool shows only once it has started, and docs/existing-pools.md lists the names")
	errOwnMetrics = errors.New("it has only poolwatch's own metrics, which are for Prometheus; give a service's feed, usually /poolwatch/feed")
)

// ReadSaved reads a metrics page or a feed that was saved under name.
func ReadSaved(name string, file io.Reader) (model.Reading, error) {
	page, err := textfile.Read("it", file, MaxBody>>20)
	if err != nil {
		return model.Reading{}, err
	}
	return decode([]byte(page), &process{service: name, instance: name})
}

// decode reads a feed, or the next metrics page of p.
func decode(body []byte, p *process) (model.Reading, error) {
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		feed, err := decodeFeed(body)
		return model.Reading{Kind: model.TargetFeed, Interval: model.FrameLength, Feeds: []model.Feed{feed}}, err
	}
	samples, err := parsePage(body)
	if err != nil {
		return model.Reading{}, err
	}
	feed := p.advance(time.Now(), samples)
	switch {
	case len(feed.Pools) > 0:
		return model.Reading{Kind: model.TargetMetrics, Feeds: []model.Feed{feed}}, nil
	case bytes.Contains(body, []byte("\npoolwatch_")):
		return model.Reading{}, errOwnMetrics
	default:
		return model.Reading{}, errNoPools
	}
}
