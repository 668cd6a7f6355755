package httpapi

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
)

//go:embed page
var page embed.FS

const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// addPage gives each file of the buyer's page its route.
func addPage(routes *http.ServeMux) {
	files, _ := page.ReadDir("page") // it is embedded
	for _, file := range files {
		route := file.Name()
		if route == "index.html" {
			route = "{$}"
		}
		routes.Handle("GET /seckill/"+route, pageFile("page/"+file.Name()))
	}
}

// pageFile answers a crowd's reloads with 304.
func pageFile(name string) http.HandlerFunc {
	content, _ := page.ReadFile(name) // it is embedded
	tag := fmt.Sprintf(`"%.12x"`, sha256.Sum256(content))
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", pagePolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", tag)
		http.ServeFileFS(w, r, page, name)
	}
}
