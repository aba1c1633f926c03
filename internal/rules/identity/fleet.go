package identity

// A fleet token enrols a number of users, each under a new name of its own choice that fits the token's pattern.
// Its voucher keeps the rights with Self still in them.

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

// MaxUses is the most identities that one token enrols.
const MaxUses = 100_000

func isFleet(v *proto.Voucher) bool { return v.GetUses() != 0 }

// CheckFleetVoucher is [CheckVoucher] for a fleet token.
func CheckFleetVoucher(v *proto.Voucher) error {
	switch {
	case v.Uses < 1 || v.Uses > MaxUses:
		return fault.Invalid.Errorf("a fleet token enrols from 1 to %d identities", MaxUses)
	case v.Role != proto.Role_ROLE_USER:
		return fault.Invalid.Errorf("a fleet token enrols only users; make a token for each %s", RoleName(v.Role))
	case v.Uses > 1 && !strings.Contains(v.Name, "*"):
		return fault.Invalid.Errorf("only one name fits %q, and the token is for %d; write a pattern, as in 'robot-*'", v.Name, v.Uses)
	}
	return CheckVoucher(v)
}

// CreateFleetToken records a fleet token's voucher.
func CreateFleetToken(tx kv.Txn, stamp int64, admin string, v *proto.Voucher) error {
	if err := cmp.Or(ruleset.Require(tx, 2, "a fleet token"), CheckFleetVoucher(v)); err != nil {
		return err
	}
	// If the rights cannot be given to the plainest name that fits, nobody could use the token.
	if _, err := grant(tx, strings.ReplaceAll(v.Name, "*", "1"), v.Rights...); err != nil {
		return err
	}
	if tx.Get(vouchers.Bytes(v.TokenKey)) != nil {
		return fault.Exists.Errorf("that token exists already")
	}
	stored := &proto.Voucher{Name: v.Name, Role: v.Role, Rights: v.Rights, Expires: expiryOf(v, stamp), Maker: admin, Uses: v.Uses}
	if len(v.Rights) == 0 {
		stored.Rights = DefaultRights(tx)
	}
	kv.Save(tx, vouchers.Bytes(v.TokenKey), stored)
	retire(tx, stamp, stored.Expires, v.TokenKey)
	return nil
}

// Named returns a token as it enrols one name. Only a fleet token needs that name; any other has its own.
func Named(t *proto.Token, name string) (*proto.Token, error) {
	if !t.Fleet {
		if name != "" && name != t.Name {
			return nil, fault.Invalid.Errorf("that token is for %s alone; leave out --name, or ask an admin for a fleet token", t.Name)
		}
		return t, nil
	}
	if err := checkFleetName(t.Name, name); err != nil {
		return nil, err
	}
	named := proto.Clone(t)
	named.Name = name
	return named, nil
}

// checkFleetName returns an error unless a name fits a fleet's pattern.
func checkFleetName(pattern, name string) error {
	if name == "" {
		return fault.Usage.Errorf("that is a fleet token; give `baton login` a --name that fits %s", pattern)
	}
	if err := names.Check("identity", name); err != nil {
		return err
	}
	if !match(pattern, name) {
		return fault.Denied.Errorf("the name %q does not fit this token; choose one that fits %s", name, pattern)
	}
	// Names appear in rights, where a * is a wildcard. What follows NAME/ belongs to NAME, as an admin's consoles do.
	if strings.Contains(name, "*") || strings.Count(name, "/") > strings.Count(pattern, "/") {
		return fault.Denied.Errorf("the name %q does not fit this token: the * in %s cannot stand for text with a / or a *; choose another", name, pattern)
	}
	return nil
}

// checkFleetEnrol returns an error unless e may use a fleet token, or is a repeat.
func checkFleetEnrol(r kv.Reader, stamp int64, v *proto.Voucher, e *proto.Enrol) error {
	if err := checkFleetName(v.Name, e.Name); err != nil {
		return err
	}
	id := Find(r, e.Name)
	switch {
	case id != nil && bytes.Equal(id.Key, e.Key): // a repeat, after a lost answer
		return Current(id, e.Name, e.Key)
	case isSpent(v):
		return fault.Unidentified.Errorf("the token for %s is used up: it has enrolled all of its %d; ask an admin for a new one", v.Name, v.Uses)
	case stamp > v.Expires:
		return tokenExpired(v)
	case id != nil || IsSite(r, e.Name):
		return fault.Exists.Errorf("an identity named %s exists already, and a fleet token never replaces one; "+
			"choose another name, or ask an admin for a token for this one", e.Name)
	}
	_, err := grant(r, e.Name, v.Rights...)
	return err
}

// enrolInFleet carries out an enrolment that has passed checkFleetEnrol.
func enrolInFleet(tx kv.Txn, stamp int64, v *proto.Voucher, e *proto.Enrol) (*proto.Identity, error) {
	if id := Find(tx, e.Name); id != nil { // the repeat
		return id, nil
	}
	rights, err := grant(tx, e.Name, v.Rights...)
	if err != nil {
		return nil, err
	}
	v.Used++
	kv.Save(tx, vouchers.Bytes(e.TokenKey), v)
	if isSpent(v) {
		retireUsed(tx, stamp, v.Expires, e.TokenKey)
	}
	id := &proto.Identity{Name: e.Name, Role: v.Role, Key: e.Key, Rights: rights}
	Change(tx, id)
	return id, nil
}
