// Package assets serves the pages' embedded styles and scripts.
package assets

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strings"
	"sync"

	"github.com/poolwatch/poolwatch/internal/report/palette"
)

//go:embed files
var embedded embed.FS

type asset struct {
	plain   []byte
	gzipped func() []byte
}

// all holds the assets by name, and a digest of them all.
var all = sync.OnceValues(func() (map[string]asset, string) {
	assets, digest := map[string]asset{}, sha256.New()
	add := func(name string, plain []byte) {
		digest.Write(plain)
		assets[name] = asset{plain: plain, gzipped: sync.OnceValue(func() []byte { return gzipped(plain) })}
	}
	add("palette.css", paletteCSS())
	// Embedded files cannot fail to be read.
	_ = fs.WalkDir(embedded, "files", func(name string, _ fs.DirEntry, _ error) error {
		if plain, err := embedded.ReadFile(name); err == nil {
			add(strings.TrimPrefix(name, "files/"), plain)
		}
		return nil
	})
	return assets, fmt.Sprintf("%x", digest.Sum(nil)[:6])
})

// Pattern is the route that Serve answers.
const Pattern = "GET /assets/{version}/{name...}"

// Path returns where an asset is served. It changes with the assets, so browsers may keep them for good.
func Path(name string) string {
	_, version := all()
	return "/assets/" + version + "/" + name
}

// Serve answers a request that matched Pattern.
func Serve(w http.ResponseWriter, r *http.Request) {
	assets, _ := all()
	file, ok := assets[r.PathValue("name")]
	if !ok {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", cmp.Or(mime.TypeByExtension(path.Ext(r.URL.Path)), "text/plain; charset=utf-8"))
	w.Header().Set("Cache-Control", "private, max-age=31536000, immutable")
	w.Header().Set("Vary", "Accept-Encoding")
	body := file.plain
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		body = file.gzipped()
	}
	_, _ = w.Write(body) // A client that has gone needs no answer.
}

func gzipped(plain []byte) []byte {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write(plain) // A buffer takes everything.
	_ = zip.Close()
	return packed.Bytes()
}

// paletteCSS gives each colour a variable, and a class that makes it the element's tone.
func paletteCSS() []byte {
	var css []byte
	for _, c := range palette.All() {
		css = fmt.Appendf(css, ":root { --%[1]s: %[2]s; }\n@media (prefers-color-scheme: dark) { :root { --%[1]s: %[3]s; } }\n"+
			".tone-%[1]s { --tone: var(--%[1]s); }\n", c.Name, c.Light, c.Dark)
	}
	return css
}
