// Package fleetlock maps FleetLock, the protocol by which Zincati and Flatcar machines take turns to reboot, onto kept holds.
//
// Every such hold belongs to one identity, whose key on record is the hash of the URL's secret.
// Nobody can sign for a hash, so the secret is good for nothing else.
package fleetlock

import (
	"crypto/sha256"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
)

const (
	// Path starts every route. The secret follows.
	Path = "/fleetlock/"
	// Identity is the name that the holds are under.
	Identity = "fleetlock"
	// LockPrefix and a machine's group make its lock's name.
	LockPrefix = "reboot/"

	maxBody = 4 << 10
)

var rights = []string{identity.Lock + ":" + LockPrefix + "*"}

// Hash returns what the hubs keep of a secret.
func Hash(secret string) []byte {
	sum := sha256.Sum256([]byte("baton fleetlock\x00" + secret))
	return sum[:]
}

// Set makes the secret with this hash the only one, or with no hash turns FleetLock off. Holds stay as they are.
func Set(tx kv.Txn, hash []byte) error {
	old := identity.Find(tx, Identity)
	switch {
	case len(hash) != 0 && len(hash) != sha256.Size:
		return fault.Invalid.Errorf("the hash of the secret is malformed")
	case old != nil && !old.Revoked && !slices.Equal(old.Rights, rights):
		return fault.Exists.Errorf("FleetLock needs the name %s, and another identity has it", Identity)
	case old != nil || len(hash) != 0:
		identity.Change(tx, &proto.Identity{Name: Identity, Role: proto.Role_ROLE_USER, Key: hash, Rights: rights, Revoked: len(hash) == 0})
	}
	return nil
}

// Holder returns [Identity] if FleetLock has that name, and "" if nobody does, or a user.
func Holder(r kv.Reader) string {
	if id := identity.Find(r, Identity); slices.Equal(id.GetRights(), rights) {
		return Identity
	}
	return ""
}

// Request is what a machine asks for.
type Request struct {
	Secret string
	// Take is true for pre-reboot, and false for steady-state.
	Take        bool
	Lock, Owner string
}

// Parse reads a request whose path starts with Path.
func Parse(r *http.Request) (Request, error) {
	secret, route, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, Path), "/")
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
	q.Lock, q.Owner = LockPrefix+body.Params.Group, body.Params.ID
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
