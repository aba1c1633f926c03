// Package reboot holds the hubs' record of FleetLock, by which machines take turns to reboot.
//
// Every such hold belongs to one identity, whose key on record is the hash of the URL's secret.
// Nobody can sign for a hash, so the secret is good for nothing else.
package reboot

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/ruleset"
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

// lastHash has the hash of the latest secret that was set under rules version 2 or later.
var lastHash = kv.Table("reboot/k")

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
	case old != nil && !old.Revoked && !isOwn(tx, old):
		return fault.Exists.Errorf("FleetLock needs the name %s, and another identity has it", Identity)
	case old != nil || len(hash) != 0:
		identity.Change(tx, &proto.Identity{Name: Identity, Role: proto.Role_ROLE_USER, Key: hash, Rights: rights, Revoked: len(hash) == 0})
	}
	if len(hash) != 0 && ruleset.Has(tx, 2) {
		tx.Set(lastHash, hash)
	}
	return nil
}

// isOwn reports whether the identity that has FleetLock's name was made by Set, and is not a user who enrolled under it.
func isOwn(r kv.Reader, id *proto.Identity) bool {
	if !ruleset.Has(r, 2) {
		return slices.Equal(id.Rights, rights)
	}
	if hash := r.Get(lastHash); hash != nil {
		return bytes.Equal(id.Key, hash)
	}
	// Version 1 kept no record, so its right is the only sign. An admin may have added others.
	return slices.Contains(id.Rights, rights[0])
}

// Holder returns [Identity] if FleetLock has that name, and "" if nobody does, or a user.
func Holder(r kv.Reader) string {
	if id := identity.Find(r, Identity); slices.Equal(id.GetRights(), rights) {
		return Identity
	}
	return ""
}
