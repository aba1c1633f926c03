package identity

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"iter"
	"math"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

// The directory's tables. The hubs hold all of them; a station mirrors the first three.
var (
	identities   = kv.Table("identity/n") // name → Identity
	byRevision   = kv.Table("identity/r") // revision → name
	lastRevision = kv.Table("identity/l")
	vouchers     = kv.Table("identity/t") // token key → Voucher
	authority    = kv.Table("identity/a")
)

// Found stores a new cluster's authority and first identities.
func Found(tx kv.Txn, a *proto.Authority, first ...*proto.Identity) {
	kv.Save(tx, authority, a)
	for _, id := range first {
		Change(tx, id)
	}
}

// LoadAuthority returns the cluster's authority, or nil on a hub that has no state yet.
func LoadAuthority(r kv.Reader) *proto.Authority { return kv.Load[proto.Authority](r, authority) }

// Find returns an identity, or nil.
func Find(r kv.Reader, name string) *proto.Identity {
	return kv.Load[proto.Identity](r, identities.Text(name))
}

// All returns every identity, by name.
func All(r kv.Reader) iter.Seq[*proto.Identity] {
	return kv.Records[proto.Identity](r, identities, identities.End())
}

// Current returns an error unless id, the result of looking for name, may connect with key.
func Current(id *proto.Identity, name string, key []byte) error {
	switch {
	case id == nil:
		return fault.Unidentified.Errorf("this cluster has no identity named %q; enrol with a token", name)
	case id.Suspended:
		return suspended(name)
	case id.Revoked:
		return revoked(name)
	case !bytes.Equal(id.Key, key):
		return fault.Unidentified.Errorf("that is not the current key of %s; use its newest credentials, or ask an admin for a new token", name)
	}
	return nil
}

// Revision returns the revision of the latest change.
func Revision(r kv.Reader) uint64 { return kv.Number(r, lastRevision) }

// PageSize identities fit in a frame even if each has as many rights as it may.
const PageSize = 16

// Since returns up to limit identities that changed after a revision, oldest change first.
func Since(r kv.Reader, revision uint64, limit int) []*proto.Identity {
	var changed []*proto.Identity
	for _, name := range r.Scan(byRevision.Number(revision+1), byRevision.End()) {
		if id := Find(r, string(name)); id != nil {
			changed = append(changed, id)
		}
		if len(changed) == limit {
			break
		}
	}
	return changed
}

// Mirror stores an identity as it is, unless a later revision is there already, and reports whether it did.
func Mirror(tx kv.Txn, id *proto.Identity) bool {
	if old := Find(tx, id.Name); old != nil {
		if old.Revision >= id.Revision {
			return false
		}
		tx.Delete(byRevision.Number(old.Revision))
	}
	kv.Save(tx, identities.Text(id.Name), id)
	tx.Set(byRevision.Number(id.Revision), []byte(id.Name))
	return true
}

// SetRevision records that every change up to revision is here.
func SetRevision(tx kv.Txn, revision uint64) { kv.SetNumber(tx, lastRevision, revision) }

// Change stores an identity as the next revision.
func Change(tx kv.Txn, id *proto.Identity) {
	id.Revision = Revision(tx) + 1
	id.NeedsSendRight = ruleset.Has(tx, 2)
	Mirror(tx, id)
	SetRevision(tx, id.Revision)
}

// CheckVoucher returns an error unless v describes a token that could be made.
func CheckVoucher(v *proto.Voucher) error {
	if err := names.Check("identity", v.Name); err != nil {
		return err
	}
	if _, err := ParseRole(RoleName(v.Role)); err != nil {
		return err
	}
	switch {
	case len(v.TokenKey) != ed25519.PublicKeySize:
		return fault.Invalid.Errorf("the token's key is malformed")
	case v.Lifetime <= 0:
		return fault.Invalid.Errorf("a token must last for some time; try --expires 24h")
	case len(v.Rights) > 0 && v.Role != proto.Role_ROLE_USER:
		return fault.Invalid.Errorf("only a user has a list of rights; leave out --allow for the role %s", RoleName(v.Role))
	}
	return CheckRights(v.Rights)
}

// CreateToken records the hubs' half of a token. A token for a name that exists gives it a new key,
// and new rights only if the token lists some.
func CreateToken(tx kv.Txn, stamp int64, v *proto.Voucher) error {
	if err := cmp.Or(CheckVoucher(v), checkGrant(tx, v.Rights...)); err != nil {
		return err
	}
	old := Find(tx, v.Name)
	switch {
	case old != nil && old.Role == proto.Role_ROLE_HUB:
		return fault.Exists.Errorf("a hub is named %s already; a new or rebuilt hub needs a new name", v.Name)
	case old != nil && old.Role != v.Role:
		return fault.Exists.Errorf("the name %s is taken, with the role %s; choose another", v.Name, RoleName(old.Role))
	case tx.Get(vouchers.Bytes(v.TokenKey)) != nil:
		return fault.Exists.Errorf("that token exists already")
	}
	stored := &proto.Voucher{
		Name: v.Name, Role: v.Role, Rights: v.Rights,
		Expires: stamp + min(v.Lifetime, math.MaxInt64-stamp), Replaces: old.GetRevision(),
	}
	if v.Role == proto.Role_ROLE_USER && len(v.Rights) == 0 {
		stored.Rights = DefaultRights(tx)
		if old != nil && ruleset.Has(tx, 2) {
			stored.Rights = old.Rights // they cannot go stale, since any change to the identity voids the token
		}
	}
	kv.Save(tx, vouchers.Bytes(v.TokenKey), stored)
	retire(tx, stamp, stored.Expires, v.TokenKey)
	return nil
}

// CheckEnrol returns the voucher that e would spend, or has spent. It changes nothing.
func CheckEnrol(r kv.Reader, stamp int64, pin []byte, e *proto.Enrol) (*proto.Voucher, error) {
	if len(e.Key) != ed25519.PublicKeySize || !Verify(e.TokenKey, e.Signature, ForEnrol, pin, e.Key) {
		return nil, fault.Unidentified.Errorf("the token's signature is wrong")
	}
	v := kv.Load[proto.Voucher](r, vouchers.Bytes(e.TokenKey))
	if v == nil {
		return nil, fault.Unidentified.Errorf("this cluster does not know that token; ask an admin for a new one")
	}
	id := Find(r, v.Name)
	switch {
	case bytes.Equal(v.UsedBy, e.Key): // a repeat, after a lost answer
		return v, Current(id, v.Name, e.Key)
	case v.UsedBy != nil:
		return nil, fault.Unidentified.Errorf("the token for %s has already been used, and a token works once; ask an admin for a new one", v.Name)
	case stamp > v.Expires:
		return nil, fault.Unidentified.Errorf("the token for %s expired at %s; ask an admin for a new one", v.Name, time.Unix(0, v.Expires).UTC().Format(time.RFC3339))
	case id.GetRevision() != v.Replaces:
		return nil, fault.Unidentified.Errorf("%s was enrolled or changed after this token was made; ask an admin for a new one", v.Name)
	}
	return v, nil
}

// Enrol spends a token, and returns the identity that it made.
func Enrol(tx kv.Txn, stamp int64, pin []byte, e *proto.Enrol) (*proto.Identity, error) {
	v, err := CheckEnrol(tx, stamp, pin, e)
	if err != nil {
		return nil, err
	}
	if v.UsedBy == nil {
		v.UsedBy = e.Key
		kv.Save(tx, vouchers.Bytes(e.TokenKey), v)
		retireUsed(tx, stamp, v.Expires, e.TokenKey)
		Change(tx, &proto.Identity{Name: v.Name, Role: v.Role, Key: e.Key, Rights: v.Rights})
	}
	return Find(tx, v.Name), nil
}
