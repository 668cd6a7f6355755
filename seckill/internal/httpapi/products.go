package httpapi

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"github.com/poolwatch/poolwatch/seckill/internal/engine"
)

// chooseEvery spares a crowd's requests the look at every product.
const chooseEvery = 200 * time.Millisecond

type productList struct {
	Products []engine.Offer `json:"products"`
	// KnowsBuyer tells a page not to ask for a name.
	KnowsBuyer bool `json:"knowsBuyer"`
}

// serveProducts answers from memory.
func (h *Handler) serveProducts(w http.ResponseWriter, _ *http.Request) {
	writeFresh(w, productList{Products: h.engine.Offers(), KnowsBuyer: h.UserHeader != ""})
}

type productBody struct {
	// Product is null if there is no such product, or none to feature.
	Product  *engine.Offer `json:"product"`
	Featured string        `json:"featured,omitempty"`
	// Now lets a page count down by the sale's clock, and not the buyer's.
	Now        time.Time `json:"now"`
	KnowsBuyer bool      `json:"knowsBuyer"`
}

// serveProduct is what the buyer's page polls. For a product whose sale is not over, it answers from memory.
func (h *Handler) serveProduct(w http.ResponseWriter, r *http.Request) {
	body := productBody{Featured: h.featuredID(), KnowsBuyer: h.UserHeader != ""}
	if id := cmp.Or(r.URL.Query().Get("productId"), body.Featured); id != "" {
		err := CheckID("productId", id)
		if err != nil {
			write(w, http.StatusBadRequest, invalid(err))
			return
		}
		body.Product, err = h.engine.Offer(r.Context(), id)
		if err != nil {
			write(w, http.StatusServiceUnavailable, engine.Unavailable)
			return
		}
	}
	body.Now = time.Now().UTC().Truncate(time.Millisecond)
	writeFresh(w, body)
}

type featuredProduct struct {
	id     string
	chosen time.Time
}

func (h *Handler) featuredID() string {
	featured := h.featured.Load()
	if featured == nil || time.Since(featured.chosen) > chooseEvery {
		featured = &featuredProduct{h.engine.Featured(), time.Now()}
		h.featured.Store(featured)
	}
	return featured.id
}

func writeFresh(w http.ResponseWriter, body any) {
	w.Header()["Content-Type"] = jsonType
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
