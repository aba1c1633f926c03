// Package web serves the JavaScript client, the console and the auction pages, which are embedded in the program.
//
// It needs no credential, and touches nothing of its station. A page logs in by itself, over a link like any client's.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"time"

	"github.com/baton/baton/clients/js"
)

//go:generate go test -run TestSchemaIsCurrent -update

//go:embed auction console
var content embed.FS

// policy lets a page run only this server's scripts, and parse no string as markup.
// Pictures come over the link, hence blob:.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// The system's table of types is not asked: on Windows it may call a module plain text, which browsers refuse.
var types = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
}

// Routes adds /js/, /console/ and /auction/ to mux.
func Routes(mux *http.ServeMux) {
	mux.HandleFunc("GET /js/{file}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		serveFrom(js.Modules, w, r, r.PathValue("file"))
	})
	mux.HandleFunc("GET /js/http/{file}", func(w http.ResponseWriter, r *http.Request) {
		serveFrom(js.Modules, w, r, "http/"+r.PathValue("file"))
	})
	mux.Handle("GET /{$}", http.RedirectHandler("console/", http.StatusFound))
	mux.HandleFunc("GET /console/{file}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "console/"+r.PathValue("file")) })
	mux.HandleFunc("GET /console/{$}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "console/index.html") })
	mux.HandleFunc("GET /auction/{file}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "auction/"+r.PathValue("file")) })
	mux.HandleFunc("GET /auction/{$}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "auction/bidder.html") })
	mux.HandleFunc("GET /auction/desk", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "auction/desk.html") })
	mux.HandleFunc("GET /auction/screen", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "auction/screen.html") })
	mux.HandleFunc("POST /auction/qr", serveQR)
}

func serve(w http.ResponseWriter, r *http.Request, name string) { serveFrom(content, w, r, name) }

func serveFrom(files fs.FS, w http.ResponseWriter, r *http.Request, name string) {
	data, err := fs.ReadFile(files, name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	h := w.Header()
	h.Set("Content-Type", types[path.Ext(name)])
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	// Browsers ask each time, so that they never mix the modules of two versions.
	h.Set("Cache-Control", "no-cache")
	h.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(data)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
}
