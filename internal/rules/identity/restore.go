package identity

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// epochKey holds the revision at the latest restore. Every identity that the hubs know has a higher one.
var epochKey = kv.Table("identity/epoch")

// LostAfter describes the revisions that a backup lacks. Call it before anything in the backup's state is changed.
func LostAfter(backup kv.Reader) *proto.LostRevisions {
	return &proto.LostRevisions{After: Revision(backup), Proved: GivesProofs(backup)}
}

// Restore is for a directory that has come from a backup, at the time stamp. It revokes every hub, suspends every
// admin but the one named, and voids the unused tokens, which may have been spent since. Stations may have copies
// from after the backup, so each identity gets a revision above any of those. Lost comes from [LostAfter].
// It returns the identities that are left, the hubs, and the number of tokens.
func Restore(tx kv.Txn, stamp int64, admin string, lost *proto.LostRevisions) (left []*proto.Identity, hubs []string, voided int) {
	epoch := max(Revision(tx), uint64(stamp))
	lost.Epoch = epoch
	kv.Save(tx, lostRevisions.Number(epoch), lost)
	kv.SetNumber(tx, epochKey, epoch)
	SetRevision(tx, epoch)
	for id := range All(tx) {
		switch {
		case isGone(id):
		case id.Role == proto.Role_ROLE_HUB:
			id.Revoked = true
			hubs = append(hubs, id.Name)
		default:
			kv.Save(tx, asRestored.Number(epoch).Text(id.Name), id)
			if id.Role == proto.Role_ROLE_ADMIN && id.Name != admin {
				id.Revoked = true
				id.Suspended = true
			}
			left = append(left, id)
		}
		Change(tx, id)
	}
	for key := range tx.Scan(vouchers, vouchers.End()) {
		if !isSpent(kv.Load[proto.Voucher](tx, key)) {
			tx.Delete(key)
			voided++
		}
	}
	return left, hubs, voided
}

func suspended(name string) error {
	return fault.Unidentified.Errorf("the admin %s has been suspended since the cluster was restored from a backup; "+
		"ask the admin who restored it to run `baton identity confirm %s`", name, name)
}

// EpochAfter returns the revision at the latest restore if page, from Since, reaches the latest change. Otherwise it is 0.
func EpochAfter(r kv.Reader, page []*proto.Identity) uint64 {
	if len(page) == 0 || page[len(page)-1].Revision != Revision(r) {
		return 0
	}
	return kv.Number(r, epochKey)
}

// Undo revokes, in a copy that is up to date, the identities from before an epoch, and returns them.
// They were enrolled after the backup was taken, so the hubs know nothing of them.
func Undo(tx kv.Txn, epoch uint64) (undone []*proto.Identity) {
	for key, name := range tx.Scan(byRevision, byRevision.Number(epoch)) {
		if id := Find(tx, string(name)); id != nil {
			revoke(id)
			undone = append(undone, id)
			kv.Save(tx, identities.Text(id.Name), id)
		}
		tx.Delete(key)
	}
	return undone
}
