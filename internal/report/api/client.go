package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/poolwatch/poolwatch/internal/address"
)

const (
	getTimeout = 15 * time.Second
	// maxAnswer is ten times the advice on the largest fleet.
	maxAnswer = 256 << 20
)

// Get reads one route of a running dashboard, such as "advice". Its errors leave out the URL's password.
func Get[Body any](ctx context.Context, dashboard, route string) (body Body, err error) {
	u, err := address.HTTP(address.WithScheme(dashboard), "http://127.0.0.1:9470")
	if err != nil {
		return body, err
	}
	name := address.Name(u)
	ctx, cancel := context.WithTimeout(ctx, getTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.JoinPath("api/v1", route).String(), nil)
	if err != nil {
		return body, fmt.Errorf("%s cannot be asked", name)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return body, fmt.Errorf("%s: %w", name, errors.Unwrap(err))
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return body, fmt.Errorf("%s wants a password; write the address like https://user:password@host:9470", name)
	case response.StatusCode != http.StatusOK:
		return body, fmt.Errorf("%s answers %s; is it a poolwatch dashboard's address?", name, response.Status)
	}
	if err := json.NewDecoder(http.MaxBytesReader(nil, response.Body, maxAnswer)).Decode(&body); err != nil {
		return body, fmt.Errorf("%s does not answer as a poolwatch dashboard does", name)
	}
	return body, nil
}
