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
	"github.com/poolwatch/poolwatch/internal/frame"
)

// ControlRoute is where the Watcher behind a feed takes controls.
type ControlRoute struct {
	Target Target
	Token  string
}

// Check fails if the Watcher cannot be reached, or refuses the token.
func (c ControlRoute) Check(ctx context.Context) error {
	status, err := c.ask(ctx, http.MethodGet, "", nil)
	if err != nil || status == http.StatusMethodNotAllowed { // A route that only takes sets tells nothing.
		return err
	}
	return controlProblem(status)
}

// Replace gives the Watcher all the controls that it should hold, if it still holds those that it reported.
func (c ControlRoute) Replace(ctx context.Context, reported []frame.ControlAck, with frame.ControlSet) error {
	body, err := json.Marshal(with)
	if err != nil {
		return err
	}
	status, err := c.ask(ctx, http.MethodPut, frame.ControlsTag(reported), body)
	if err != nil {
		return err
	}
	return controlProblem(status)
}

func (c ControlRoute) ask(ctx context.Context, method, ifMatch string, body []byte) (status int, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	feed, err := address.Target(c.Target.URL)
	if err != nil {
		return 0, err
	}
	// The token must not follow a redirect to somewhere else.
	c.Target.HTTP.FollowRedirects = false
	client, err := config.NewClientFromConfig(c.Target.HTTP, "poolwatch", config.WithKeepAlivesDisabled())
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, method, controlsAddress(feed).String(), bytes.NewReader(body))
	if err != nil {
		return 0, explain(err)
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	if ifMatch != "" {
		request.Header.Set("If-Match", ifMatch)
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, explain(err)
	}
	return response.StatusCode, response.Body.Close()
}

func controlProblem(status int) error {
	switch status {
	case http.StatusOK:
		return nil
	case http.StatusUnauthorized:
		return errors.New("it refuses the target's control_token")
	case http.StatusPreconditionFailed:
		return frame.ErrControlsChanged
	}
	return statusProblem(status)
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
