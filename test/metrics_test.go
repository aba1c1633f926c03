package test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/baton/baton/test/rig"
)

// fetchPlain gets a path from a server in plain HTTP, with a bearer key if there is one.
func fetchPlain(t *testing.T, p *rig.Process, path, key string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+p.Address+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	if request.Close = true; key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

// awaitReadiness waits until /readyz says "ok", or gives a reason why not.
func awaitReadiness(t *testing.T, p *rig.Process, want string) {
	t.Helper()
	wantStatus := http.StatusServiceUnavailable
	if want == "ok" {
		wantStatus = http.StatusOK
	}
	rig.Until(t, p.Name+" answers /readyz with "+want, func() bool {
		status, body := fetchPlain(t, p, "/readyz", "")
		return status == wantStatus && strings.HasPrefix(body, want)
	})
}
