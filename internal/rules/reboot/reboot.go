// Package reboot holds the hubs' record of FleetLock, by which machines take turns to reboot.
//
// Every such hold belongs to one identity, whose key on record is the hash of the URL's secret.
// Nobody can sign for a hash, so the secret is good for nothing else.
package reboot

import (
	"crypto/sha256"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

const (
	// Path starts every route. The secret follows.
	Path = "/fleetlock/"
	// Identity is the name that the holds are under.
	Identity = "fleetlock"
	// LockPrefix and a machine's group make its lock's name.
	LockPrefix = "reboot/"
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
