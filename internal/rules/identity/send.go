package identity

// Under rules version 1 there was no right to send: everyone but a guest could write to every inbox.

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

const sendToAnyone = Send + ":*"

// AllowSend returns an error unless id may write to an identity's inbox.
func AllowSend(id *proto.Identity, to string) error {
	if err := RefuseGuest(id, "send direct messages"); err != nil {
		return err
	}
	if !id.NeedsSendRight {
		return nil
	}
	return Allow(id, Send, to)
}

// RefuseGuest returns an error for a user whose rights reach no further than auctions that they name in full.
func RefuseGuest(id *proto.Identity, action string) error {
	if id.Role == proto.Role_ROLE_ADMIN || !guestRights(id.Rights) {
		return nil
	}
	return fault.Denied.Errorf("%s has only a guest's rights, and may not %s; ask an admin for more", id.Name, action)
}

func guestRights(rights []string) bool {
	wider := func(right string) bool {
		return !strings.HasPrefix(right, Auction+":") || strings.Contains(right, "*")
	}
	return !slices.ContainsFunc(rights, wider)
}

// WithSend returns rights that were written under rules version 1, as they are written since.
func WithSend(rights []string) []string {
	if guestRights(rights) {
		return rights
	}
	return append(slices.Clone(rights), sendToAnyone)
}

// GrantSend is run as the rules rise to version 2. It gives the right send:* to each user who could send until then,
// and to each unused token for one. The identity named except is left as it is.
func GrantSend(tx kv.Txn, except string) {
	renumbered := map[uint64]uint64{} // from each changed identity's old revision to its new one
	for _, id := range slices.Collect(kv.Records[proto.Identity](tx, identities, identities.End())) {
		if guestRights(id.Rights) || id.Name == except {
			continue
		}
		before := id.Revision
		id.Rights = WithSend(id.Rights)
		Change(tx, id)
		renumbered[before] = id.Revision
	}
	for key := range tx.Scan(vouchers, vouchers.End()) {
		v := kv.Load[proto.Voucher](tx, key)
		if v == nil || v.UsedBy != nil {
			continue
		}
		v.Rights = WithSend(v.Rights)
		// A token is void once its identity has changed, and this change must not count.
		if revision, changed := renumbered[v.Replaces]; changed {
			v.Replaces = revision
		}
		kv.Save(tx, key, v)
	}
}
