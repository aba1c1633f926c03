package web

import (
	"image/color"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/boombuler/barcode/qr"
)

func request(method, target, body string, header ...string) *httptest.ResponseRecorder {
	mux := http.NewServeMux()
	Routes(mux)
	r, w := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	if len(header) > 0 {
		r.Header.Set(header[0], header[1])
	}
	mux.ServeHTTP(w, r)
	return w
}

func TestFilesAreServedWithTheirTypeAndPolicy(t *testing.T) {
	for target, kind := range map[string]string{
		"/auction/": "text/html", "/auction/desk": "text/html", "/auction/screen": "text/html", "/auction/page.css": "text/css", "/js/baton.js": "text/javascript",
	} {
		w := request("GET", target, "")
		h := w.Header()
		if csp := h.Get("Content-Security-Policy"); w.Code != http.StatusOK || !strings.HasPrefix(h.Get("Content-Type"), kind) ||
			!strings.HasPrefix(csp, "default-src 'none'") || strings.Contains(csp, "unsafe") {
			t.Errorf("%s: %d %v", target, w.Code, h)
		}
		if again := request("GET", target, "", "If-None-Match", h.Get("ETag")); again.Code != http.StatusNotModified {
			t.Errorf("%s, a second time: %d", target, again.Code)
		}
	}
	if w := request("GET", "/js/absent.js", ""); w.Code != http.StatusNotFound {
		t.Errorf("a file that is not there: %d", w.Code)
	}
}

func TestQRCodeHasEveryModuleAndAMargin(t *testing.T) {
	const link = "https://sale.example.org/auction/#CgRnYWxh"
	picture, err := png.Decode(request("POST", "/auction/qr", link).Body)
	if err != nil {
		t.Fatal(err)
	}
	code, err := qr.Encode(link, qr.M, qr.Unicode)
	if err != nil {
		t.Fatal(err)
	}
	size := code.Bounds().Dx()
	for y := -4; y < size+4; y++ {
		for x := -4; x < size+4; x++ {
			var want color.Color = color.White
			if min(x, y) >= 0 && max(x, y) < size {
				want = code.At(x, y)
			}
			if picture.At((x+4)*qrScale, (y+4)*qrScale) != color.GrayModel.Convert(want) {
				t.Fatalf("module %d,%d is wrong", x, y)
			}
		}
	}
	for _, text := range []string{"", strings.Repeat("x", maxQRText+1)} {
		if w := request("POST", "/auction/qr", text); w.Code != http.StatusBadRequest {
			t.Errorf("%d bytes of text: %d", len(text), w.Code)
		}
	}
}
