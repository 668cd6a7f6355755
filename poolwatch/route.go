package poolwatch

import (
	"context"
	"net/http"

	"github.com/poolwatch/poolwatch/poolwatch/internal/route"
)

// WithRoute names what the connections taken with the returned context are for,
// such as "nightly settlement". The profile and findings go by that name, so keep ids
// and other data out of it. The innermost name counts.
func WithRoute(ctx context.Context, name string) context.Context { return route.With(ctx, name) }

// Routes returns a handler that serves mux, and names each request's route by
// the pattern that it matches, such as "GET /orders/{id}". A mux that is mounted
// inside another needs Routes of its own.
func Routes(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, pattern := mux.Handler(r)
		ctx, done := route.Serve(WithRoute(r.Context(), pattern))
		defer done()
		named := r.WithContext(ctx)
		// Middleware around this one reads what the mux leaves on the request.
		defer func() { r.Pattern, r.MultipartForm = named.Pattern, named.MultipartForm }()
		mux.ServeHTTP(w, named)
	})
}
