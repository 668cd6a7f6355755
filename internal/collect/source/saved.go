package source

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/textfile"
)

var (
	errNoPools    = errors.New("it has no pool metrics that poolwatch knows; a pool shows only once it has started, and docs/existing-pools.md lists the names")
	errOwnMetrics = errors.New("it has only poolwatch's own metrics, which are for Prometheus; give a service's feed, usually /poolwatch/feed")
)

// ReadSaved reads a metrics page or a feed that was saved under name.
func ReadSaved(name string, file io.Reader) (report.Reading, error) {
	page, err := textfile.Read("it", file, MaxBody>>20)
	if err != nil {
		return report.Reading{}, err
	}
	return decode([]byte(page), &process{service: name, instance: name})
}

// decode reads a feed, or the next metrics page of p.
func decode(body []byte, p *process) (report.Reading, error) {
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		feed, err := decodeFeed(body)
		return report.Reading{Kind: report.TargetFeed, Interval: frame.FrameLength, Feeds: []frame.Feed{feed}}, err
	}
	samples, err := parsePage(body)
	if err != nil {
		return report.Reading{}, err
	}
	feed := p.advance(time.Now(), samples)
	switch {
	case len(feed.Pools) > 0:
		return report.Reading{Kind: report.TargetMetrics, Feeds: []frame.Feed{feed}}, nil
	case bytes.Contains(body, []byte("\npoolwatch_")):
		return report.Reading{}, errOwnMetrics
	default:
		return report.Reading{}, errNoPools
	}
}
