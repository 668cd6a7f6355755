package httpapi

import (
	"embed"
	"encoding/json"
	"net/http"

	"github.com/poolwatch/poolwatch/seckill/internal/engine"
)

//go:embed page
var page embed.FS

const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

func pageFile(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", pagePolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		http.ServeFileFS(w, r, page, "page/"+name)
	}
}

type productList struct {
	Products []engine.Offer `json:"products"`
	// KnowsBuyer tells the page not to ask for a name.
	KnowsBuyer bool `json:"knowsBuyer"`
}

// serveProducts answers from memory.
func (h *Handler) serveProducts(w http.ResponseWriter, _ *http.Request) {
	list := productList{Products: h.engine.Offers(), KnowsBuyer: h.UserHeader != ""}
	w.Header()["Content-Type"] = jsonType
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(list) // fails only if the client has gone
}
