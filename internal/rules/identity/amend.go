package identity

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

// Amended returns an identity as it would be after an admin's amendment. It changes nothing.
func Amended(r kv.Reader, admin string, a *proto.Amendment) (*proto.Identity, error) {
	id := Find(r, a.Name)
	switch {
	case id == nil:
		return nil, fault.NotFound.Errorf("there is no identity named %q; see `baton identity list`", a.Name)
	case a.GetRevoke() && a.Name == admin:
		return nil, fault.Conflict.Errorf("an admin cannot revoke itself, so that one always remains; have another do it")
	case a.GetRevoke() && r.Get(consoles.Text(a.Name).Text(admin)) != nil:
		return nil, fault.Conflict.Errorf("a console cannot revoke the admin whose link it came from, so that one always remains; have another do it")
	case a.GetRevoke():
		revoke(id)
		return id, nil
	case a.GetConfirm() && !isGone(id) && ruleset.Has(r, 2):
		id.Revoked = false
		id.Suspended = false
		return id, nil
	case id.Revoked:
		return nil, fault.Conflict.Errorf("%s has been revoked; enrol it again with a new token", id.Name)
	case id.Role != proto.Role_ROLE_USER:
		return nil, fault.Invalid.Errorf("only a user has a list of rights, and %s has the role %s", id.Name, RoleName(id.Role))
	}
	switch body := a.Body.(type) {
	case *proto.Amendment_Allow:
		given, err := grant(r, id.Name, body.Allow)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(id.Rights, given[0]) {
			id.Rights = append(id.Rights, given[0])
		}
		return id, CheckRights(id.Rights)
	case *proto.Amendment_Deny:
		if err := checkKnown(r, body.Deny); err != nil {
			return nil, err
		}
		pattern, err := withSelf(r, id.Name, body.Deny)
		if err != nil {
			return nil, err
		}
		return id, deny(id, pattern)
	default:
		return nil, fault.Protocol.Errorf("this change to an identity is not understood here; the client may be a newer baton")
	}
}

// revoke shuts an identity out until it is enrolled again.
func revoke(id *proto.Identity) {
	id.Revoked = true
	id.Suspended = false
	id.BearerKeys = nil
}

// isGone reports whether an identity has been revoked, as against suspended.
func isGone(id *proto.Identity) bool { return id.Revoked && !id.Suspended }

// deny takes away every right that lies within a pattern. Rights only allow, so it cannot cut a hole in a wider one.
func deny(id *proto.Identity, pattern string) error {
	if err := CheckRights([]string{pattern}); err != nil {
		return err
	}
	id.Rights = slices.DeleteFunc(id.Rights, func(right string) bool { return within(right, pattern) })
	for _, right := range id.Rights {
		if rightsOverlap(right, pattern) {
			return fault.Conflict.Errorf("%s would still have some of %s through its right %s; deny that, and allow what should remain", id.Name, pattern, right)
		}
	}
	return nil
}

// overlap reports whether some name fits both patterns.
func overlap(a, b string) bool {
	aParts := strings.Split(a, "*")
	bParts := strings.Split(b, "*")
	// A pattern with no star is a name, which the other must fit.
	if len(aParts) == 1 {
		return match(b, a)
	}
	if len(bParts) == 1 {
		return match(a, b)
	}
	// Each has a star to take up the other's middle, so only their ends can clash.
	aHead, aTail := aParts[0], aParts[len(aParts)-1]
	bHead, bTail := bParts[0], bParts[len(bParts)-1]
	headsAgree := strings.HasPrefix(aHead, bHead) || strings.HasPrefix(bHead, aHead)
	tailsAgree := strings.HasSuffix(aTail, bTail) || strings.HasSuffix(bTail, aTail)
	return headsAgree && tailsAgree
}

// Amend carries out an admin's amendment.
func Amend(tx kv.Txn, admin string, a *proto.Amendment) error {
	id, err := Amended(tx, admin, a)
	if err != nil {
		return err
	}
	Change(tx, id)
	if id.Revoked {
		voidTokensOf(tx, id)
		revokeConsoles(tx, id.Name)
	}
	return nil
}
