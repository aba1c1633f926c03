// Package fleetlock maps FleetLock, the protocol by which Zincati and Flatcar machines take turns to reboot, onto kept holds.
//
// Each request gets a link of its own to the station, within the process. The station judges the URL's secret and
// what it may reach, and the hubs keep the holds. This package keeps nothing.
package fleetlock

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/reboot"
)

const maxBody = 4 << 10

// Request is what a machine asks for.
type Request struct {
	Secret string
	// Take is true for pre-reboot, and false for steady-state.
	Take        bool
	Lock, Owner string
}

// Parse reads a request whose path starts with [reboot.Path].
func Parse(r *http.Request) (Request, error) {
	secret, route, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, reboot.Path), "/")
	q := Request{Secret: secret, Take: route == "v1/pre-reboot"}
	switch {
	case !q.Take && route != "v1/steady-state":
		return q, fault.NotFound.Errorf("there is no such route; give the machine the whole URL from `baton fleetlock enable`, with its last slash")
	case r.Method != http.MethodPost:
		return q, fault.Invalid.Errorf("the method must be POST")
	case !strings.EqualFold(r.Header.Get("Fleet-Lock-Protocol"), "true"):
		return q, fault.Invalid.Errorf("the header fleet-lock-protocol: true is missing")
	}
	var body struct {
		Params struct {
			ID    string `json:"id"`
			Group string `json:"group"`
		} `json:"client_params"`
	}
	data, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	if len(data) > maxBody {
		return q, fault.TooLarge.Errorf("the body is longer than %d bytes", maxBody)
	}
	if err == nil {
		err = json.Unmarshal(data, &body)
	}
	if err != nil || body.Params.ID == "" || body.Params.Group == "" {
		return q, fault.Invalid.Errorf(`the body must be {"client_params":{"id":ID,"group":GROUP}}, with two strings that are not empty`)
	}
	q.Lock = reboot.LockPrefix + body.Params.Group
	q.Owner = body.Params.ID
	if err := names.Check("machine's", q.Owner); err != nil {
		return q, err
	}
	return q, lock.CheckName(q.Lock)
}

var statuses = map[fault.Code]int{
	fault.Invalid:      http.StatusBadRequest,
	fault.TooLarge:     http.StatusBadRequest,
	fault.Unidentified: http.StatusUnauthorized,
	fault.Denied:       http.StatusForbidden,
	fault.NotFound:     http.StatusNotFound,
	fault.Conflict:     http.StatusConflict,
	fault.Busy:         http.StatusLocked,
	fault.Full:         http.StatusServiceUnavailable,
	fault.Unavailable:  http.StatusServiceUnavailable,
}

// Answer writes an outcome. A machine takes any 2xx as leave to reboot, so only nil gets one.
func Answer(w http.ResponseWriter, err error) {
	if err == nil {
		w.WriteHeader(http.StatusOK)
		return
	}
	status, known := statuses[fault.CodeOf(err)]
	if !known {
		status = http.StatusInternalServerError
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"kind": string(fault.CodeOf(err)), "value": err.Error()}) // the machine asks again
}
