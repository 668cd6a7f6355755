package source

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/poolwatch/poolwatch/internal/model"
)

func decodeFeed(body []byte) (model.Feed, error) {
	var feed model.Feed
	err := json.Unmarshal(body, &feed)
	switch {
	case feed.Version > model.FeedVersion:
		return model.Feed{}, fmt.Errorf("its feed has version %d, and this dashboard reads up to %d; upgrade poolwatch", feed.Version, model.FeedVersion)
	case err != nil:
		return model.Feed{}, fmt.Errorf("its answer is not a poolwatch feed: %w", err)
	case feed.Version == 0 || feed.Service == "":
		return model.Feed{}, errors.New("it answers with JSON that is not a poolwatch feed; the address usually ends in /poolwatch/feed, /actuator/prometheus or /metrics")
	default:
		return feed, nil
	}
}
