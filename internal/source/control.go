package source

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path"

	"github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/internal/address"
	"github.com/poolwatch/poolwatch/internal/model"
)

// SendControls gives the Watcher behind a feed all the controls that it should hold.
func SendControls(ctx context.Context, target Target, token string, set model.ControlSet) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	feed, err := address.Target(target.URL)
	if err != nil {
		return err
	}
	// The token must not follow a redirect to somewhere else.
	target.HTTP.FollowRedirects = false
	client, err := config.NewClientFromConfig(target.HTTP, "poolwatch", config.WithKeepAlivesDisabled())
	if err != nil {
		return err
	}
	body, err := json.Marshal(set)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, controlsAddress(feed).String(), bytes.NewReader(body))
	if err != nil {
		return explain(err)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := client.Do(request)
	if err != nil {
		return explain(err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusUnauthorized:
		return errors.New("it refuses the target's control_token")
	}
	return statusProblem(response.StatusCode)
}

// controlsAddress is beside the feed, however much of that a target's address spells out.
func controlsAddress(target *url.URL) *url.URL {
	switch path.Base(path.Clean("/" + target.Path)) {
	case "/":
		return target.JoinPath("poolwatch", "controls")
	case "feed":
		return target.JoinPath("..", "controls")
	}
	return target.JoinPath("controls")
}
