package identity

import (
	"bytes"
	"iter"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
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
	if id.Site != "" {
		tx.Set(bySite.Text(id.Site).Text(id.Name), []byte(id.Name))
	}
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

// WithPrefix returns up to limit identities whose names start with prefix, by name.
func WithPrefix(r kv.Reader, prefix string, limit int) (list []*proto.Identity, more bool) {
	from := identities.Prefix(prefix)
	for id := range kv.Records[proto.Identity](r, from, from.End()) {
		if len(list) == limit {
			return list, true
		}
		list = append(list, id)
	}
	return list, false
}

// Page returns up to limit identities whose names come after one, by name.
func Page(r kv.Reader, after string, limit int) (page []*proto.Identity) {
	for id := range kv.Records[proto.Identity](r, identities.Text(after).End(), identities.End()) {
		page = append(page, id)
		if len(page) == limit {
			break
		}
	}
	return page
}
