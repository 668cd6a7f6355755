// Package ui is the dashboard: pages rendered on the server, kept live by
// server-sent events, and the JSON API.
package ui

import (
	"net/http"
	"strings"
)

// New returns the dashboard. It starts no goroutine. A page's live stream lasts
// until its request's context ends, so a server that is to shut down promptly
// cancels its BaseContext first.
func New(options Options) http.Handler {
	options.Prefix = strings.TrimSuffix("/"+strings.Trim(options.Prefix, "/"), "/")
	d := &dashboard{Options: options}
	mux := http.NewServeMux()
	d.routeAPI(mux)
	return http.StripPrefix(d.Prefix, mux)
}

type dashboard struct {
	Options
}
