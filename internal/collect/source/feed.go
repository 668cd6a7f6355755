package source

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/poolwatch/poolwatch/internal/frame"
)

// asWritten reads what encoding/json wrote in half the time that it takes itself,
// which for a large fleet is a quarter of all the work.
var asWritten = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

func decodeFeed(body []byte) (frame.Feed, error) {
	var feed frame.Feed
	err := json.Unmarshal(body, &feed, asWritten)
	switch {
	case feed.Version > frame.FeedVersion:
		return frame.Feed{}, fmt.Errorf("its feed has version %d, and this dashboard reads up to %d; upgrade poolwatch", feed.Version, frame.FeedVersion)
	case err != nil:
		return frame.Feed{}, fmt.Errorf("its answer is not a poolwatch feed: %w", err)
	case feed.Version == 0 || feed.Service == "":
		return frame.Feed{}, errors.New("it answers with JSON that is not a poolwatch feed; the address usually ends in /poolwatch/feed, /actuator/prometheus or /metrics")
	case len(feed.Labels) > maxLabels:
		return frame.Feed{}, fmt.Errorf("its feed has more than the limit of %d labels", maxLabels)
	default:
		fitNames(&feed)
		return feed, nil
	}
}
