package web

import (
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"io"
	"net/http"
	"time"

	"github.com/boombuler/barcode"
	"github.com/boombuler/barcode/qr"
)

const (
	maxQRText = 1024
	qrMargin  = 4 // modules; scanners need this much white
	// qrScale is a module's side in pixels. Firefox blurs a picture that it enlarges for a printer, whatever the style sheet says.
	qrScale = 8
)

// serveQR draws the request's body as a QR code.
// The text holds a link's secret, so it comes in the body: servers and proxies log URLs.
func serveQR(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(10 * time.Second)) // only a test's writer cannot
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxQRText))
	if err != nil || len(text) == 0 {
		http.Error(w, fmt.Sprintf("send the text of the code as the body, in 1 to %d bytes", maxQRText), http.StatusBadRequest)
		return
	}
	code, err := qr.Encode(string(text), qr.M, qr.Unicode)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	side := code.Bounds().Dx() * qrScale
	if code, err = barcode.Scale(code, side, side); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	picture := image.NewGray(code.Bounds().Inset(-qrMargin * qrScale))
	draw.Draw(picture, picture.Bounds(), image.White, image.Point{}, draw.Src)
	draw.Draw(picture, code.Bounds(), code, image.Point{}, draw.Src)
	w.Header().Set("Content-Type", "image/png")
	w.Header().Set("Cache-Control", "no-store")
	_ = png.Encode(w, picture) // it fails only if the caller has gone
}
