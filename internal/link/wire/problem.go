package wire

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/base/fault"
)

// Problem is an error as the HTTP API writes it.
type Problem struct {
	Error Cause `json:"error"`
}

// Cause is a stable code, and words that name the cause and the next step.
type Cause struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// ProblemOf returns err's form in the HTTP API.
func ProblemOf(err error) Problem { return Problem{Cause{string(fault.CodeOf(err)), err.Error()}} }

// RefuseJSON answers a request of the HTTP API with an error.
func RefuseJSON(w http.ResponseWriter, status int, err error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(ProblemOf(err)) // two strings can always be encoded
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(text.Len())) // so that it is whole while the request is still coming
	w.WriteHeader(status)
	_, _ = text.WriteTo(w) // it fails only if the caller has gone
}

// RefuseAny answers any request with an error, in the form that its route's callers read.
func RefuseAny(w http.ResponseWriter, r *http.Request, status int, err error) {
	if strings.HasPrefix(r.URL.Path, "/v1/") && !strings.HasPrefix(r.URL.Path, "/v1/link/") {
		RefuseJSON(w, status, err)
	} else {
		Refuse(w, status, err)
	}
}
