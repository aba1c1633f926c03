package identity

// This file is the hubs' side of tokens. A voucher is their record of one: what it is good for, and until when.

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"math"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

// CheckVoucher returns an error unless v, which is the hubs' record of a token, describes one that could be made.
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
	return cmp.Or(checkVoucherSite(v), CheckRights(v.Rights))
}

// CreateToken records a token's voucher. A token for a name that exists gives it a new key,
// and new rights only if the token lists some.
func CreateToken(tx kv.Txn, stamp int64, admin string, v *proto.Voucher) error {
	if err := CheckVoucher(v); err != nil {
		return err
	}
	rights, err := grant(tx, v.Name, v.Rights...)
	if err != nil {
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
		Name:     v.Name,
		Role:     v.Role,
		Rights:   rights,
		Expires:  expiryOf(v, stamp),
		Replaces: old.GetRevision(),
		Site:     siteFor(tx, v, old),
	}
	if err := checkSite(tx, stored); err != nil {
		return err
	}
	if ruleset.Has(tx, 2) {
		stored.Maker = admin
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

// expiryOf returns when a token that is made at a time expires.
func expiryOf(v *proto.Voucher, stamp int64) int64 {
	return stamp + min(v.Lifetime, math.MaxInt64-stamp)
}

// isSpent reports whether a token has enrolled all that it may.
func isSpent(v *proto.Voucher) bool {
	return v.GetUsedBy() != nil || (isFleet(v) && v.Used >= v.Uses)
}

// voidTokensOf withdraws the unused tokens that a revoked identity made.
// Whoever stole an admin's key could otherwise keep a token, and come back with it.
func voidTokensOf(tx kv.Txn, revoked *proto.Identity) {
	if revoked.Role != proto.Role_ROLE_ADMIN {
		return
	}
	for key := range tx.Scan(vouchers, vouchers.End()) {
		v := kv.Load[proto.Voucher](tx, key)
		if v.GetMaker() == revoked.Name && !isSpent(v) {
			tx.Delete(key)
		}
	}
}

// CheckEnrol returns the voucher that e would spend, or has spent. It changes nothing.
func CheckEnrol(r kv.Reader, stamp int64, pin []byte, e *proto.Enrol) (*proto.Voucher, error) {
	v := kv.Load[proto.Voucher](r, vouchers.Bytes(e.TokenKey))
	chosen := e.Name
	if v != nil && !isFleet(v) { // such a token names its identity itself
		chosen = ""
	}
	if len(e.Key) != ed25519.PublicKeySize || !Verify(e.TokenKey, e.Signature, ForEnrol, pin, enrolParts(e.Key, chosen)...) {
		return nil, fault.Unidentified.Errorf("the token's signature is wrong")
	}
	if v == nil {
		return nil, fault.Unidentified.Errorf("this cluster does not know that token; ask an admin for a new one")
	}
	if isFleet(v) {
		return v, checkFleetEnrol(r, stamp, v, e)
	}
	id := Find(r, v.Name)
	switch {
	case bytes.Equal(v.UsedBy, e.Key): // a repeat, after a lost answer
		return v, Current(id, v.Name, e.Key)
	case v.UsedBy != nil:
		return nil, fault.Unidentified.Errorf("the token for %s has already been used, and a token works once; ask an admin for a new one", v.Name)
	case stamp > v.Expires:
		return nil, tokenExpired(v)
	case id.GetRevision() != v.Replaces:
		return nil, fault.Unidentified.Errorf("%s was enrolled or changed after this token was made; ask an admin for a new one", v.Name)
	}
	return v, checkSite(r, v) // others may have enrolled since the token was made
}

func tokenExpired(v *proto.Voucher) error {
	return fault.Unidentified.Errorf("the token for %s expired at %s; ask an admin for a new one", v.Name, time.Unix(0, v.Expires).UTC().Format(time.RFC3339))
}

// Enrol spends a token, and returns the identity that it made.
func Enrol(tx kv.Txn, stamp int64, pin []byte, e *proto.Enrol) (*proto.Identity, error) {
	v, err := CheckEnrol(tx, stamp, pin, e)
	if err != nil {
		return nil, err
	}
	if isFleet(v) {
		return enrolInFleet(tx, stamp, v, e)
	}
	if v.UsedBy == nil {
		v.UsedBy = e.Key
		kv.Save(tx, vouchers.Bytes(e.TokenKey), v)
		retireUsed(tx, stamp, v.Expires, e.TokenKey)
		Change(tx, &proto.Identity{Name: v.Name, Role: v.Role, Key: e.Key, Rights: v.Rights, Site: v.Site})
	}
	return Find(tx, v.Name), nil
}

// WithdrawToken makes a token useless, unless it has been used. Those whom a fleet token has enrolled stay.
func WithdrawToken(tx kv.Txn, tokenKey []byte) error {
	if v := kv.Load[proto.Voucher](tx, vouchers.Bytes(tokenKey)); v.GetUsedBy() != nil {
		return fault.Conflict.Errorf("the token for %s has been used; revoke that identity instead", v.Name)
	}
	tx.Delete(vouchers.Bytes(tokenKey))
	return nil
}

// maxTokenScan bounds the work of listing tokens, most of which may be spent.
const maxTokenScan = 20_000

// OpenTokens returns up to limit tokens that could be used at a time, for names that start with prefix.
func OpenTokens(r kv.Reader, now int64, prefix string, limit int) (open []*proto.Voucher, more bool) {
	seen := 0
	for key := range r.Scan(vouchers, vouchers.End()) {
		seen++
		if seen > maxTokenScan {
			return open, true
		}
		v := kv.Load[proto.Voucher](r, key)
		if v == nil || !strings.HasPrefix(v.Name, prefix) {
			continue
		}
		if !isUsable(r, now, v) {
			continue
		}
		if len(open) == limit {
			return open, true
		}
		v.TokenKey = append([]byte{}, key[len(vouchers):]...)
		open = append(open, v)
	}
	return open, false
}

// TokenPage returns up to limit tokens that could be used at a time, whose keys come after one, by key.
func TokenPage(r kv.Reader, now int64, after []byte, limit int) (page []*proto.Voucher) {
	for key := range r.Scan(vouchers.Bytes(after).Bytes([]byte{0}), vouchers.End()) {
		v := kv.Load[proto.Voucher](r, key)
		if v == nil || !isUsable(r, now, v) {
			continue
		}
		v.TokenKey = bytes.Clone(key[len(vouchers):])
		page = append(page, v)
		if len(page) == limit {
			break
		}
	}
	return page
}

// isUsable reports whether a token could enrol somebody at a time.
func isUsable(r kv.Reader, now int64, v *proto.Voucher) bool {
	if isSpent(v) || now > v.Expires {
		return false
	}
	return isFleet(v) || Find(r, v.Name).GetRevision() == v.Replaces
}
