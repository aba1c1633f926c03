package station

// An identity may give up a lock that it has lost the right to. An unlock reaches only the identity's own holds.

import (
	"slices"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
)

// allowRelease returns an error unless the caller may unlock a set. A key's own limits have been checked already.
func (c *lockClient) allowRelease(set []string) error {
	if isGuest(c.client.identity()) {
		return c.allow(set)
	}
	return lock.CheckSet(set)
}

// isGuest reports whether an identity has rights only to single auctions. Anyone with a link can become such a guest,
// and must not fill the log with unlocks.
func isGuest(id *proto.Identity) bool {
	return len(id.Rights) > 0 && identity.RefuseGuest(id, "unlock") != nil
}

// forRelease returns the rights by which a key gives up locks: those that it was made with, whatever its identity has
// lost since. So a narrow key still cannot end its identity's other holds.
func (k keyRights) forRelease() keyRights {
	keys := k.id.BearerKeys
	if len(keys) == 0 { // the key no longer counts
		return k
	}
	// Through a key that lists rights, an identity has that key and no other.
	made := keys[0].Rights
	if slices.ContainsFunc(keys, func(key *proto.BearerKey) bool { return len(key.Rights) == 0 }) {
		made = []string{identity.Lock + ":*"}
	}
	return keyRights{&proto.Identity{Name: k.id.Name, Role: proto.Role_ROLE_USER, Rights: made}}
}

// AllowRelease returns an error unless the key may give up its identity's holds on these locks.
func (k *Key) AllowRelease(locks ...string) error {
	return k.rights.forRelease().allow(identity.Lock, locks...)
}
