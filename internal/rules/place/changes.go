package place

// A log that shares a prefix lists which of its records have changed, so that a round need not send the rest.
// A record is listed once, under its latest change. So only deletions can make the list longer than the state.

import (
	"iter"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// MaxDeletions is how many a list may gain while no round is confirmed, as in a long cut. Then it is dropped.
const MaxDeletions = 50_000

var (
	lastChange = kv.Table("place/v") // prefix → version
	changes    = kv.Table("place/c") // prefix, version → Item, with no value
	changeOf   = kv.Table("place/k") // prefix, a record's key → version
	deletions  = kv.Table("place/d") // prefix → how many have been listed since the list was last shortened
)

// Version returns the number of the latest change under a prefix.
func Version(r kv.Reader, prefix string) uint64 { return kv.Number(r, lastChange.Text(prefix)) }

// Touch makes a round due, and returns the new version.
func Touch(tx kv.Txn, prefix string) uint64 {
	version := Version(tx, prefix) + 1
	kv.SetNumber(tx, lastChange.Text(prefix), version)
	return version
}

// NoteDeleted is Note for a record that has been deleted.
func NoteDeleted(tx kv.Txn, s *proto.Stake, name string, key kv.Key) {
	if s.GetShare() == proto.Stake_NOTHING {
		return
	}
	Note(tx, s, name, key)
	count := deletions.Text(s.Prefix)
	kv.SetNumber(tx, count, kv.Number(tx, count)+1)
}

// Overgrown reports whether a prefix's list has gained too many deletions.
func Overgrown(r kv.Reader, prefix string) bool {
	return kv.Number(r, deletions.Text(prefix)) > MaxDeletions
}

// Note lists a record of the named group or lock as changed, if the stake is shared. The stake may be nil.
func Note(tx kv.Txn, s *proto.Stake, name string, key kv.Key) {
	if s.GetShare() == proto.Stake_NOTHING {
		return
	}
	index := changeOf.Text(s.Prefix).Bytes(key)
	if earlier := kv.Number(tx, index); earlier != 0 {
		tx.Delete(changes.Text(s.Prefix).Number(earlier))
	}
	version := Touch(tx, s.Prefix)
	kv.SetNumber(tx, index, version)
	kv.Save(tx, changes.Text(s.Prefix).Number(version), &proto.Item{Name: name, Key: key})
}

// Changes yields the records that have changed after a version, without their values.
func Changes(r kv.Reader, prefix string, after uint64) iter.Seq[*proto.Item] {
	table := changes.Text(prefix)
	return kv.Records[proto.Item](r, table.Number(after+1), table.End())
}

// Forget takes the changes up to a version off the list. The caller saves s.
func Forget(tx kv.Txn, s *proto.Stake, version uint64) {
	const few = 1024
	if version <= s.Forgotten {
		return
	}
	table := changes.Text(s.Prefix)
	index := changeOf.Text(s.Prefix)
	from := table.Number(s.Forgotten + 1)
	to := table.Number(version + 1)
	s.Forgotten = version
	tx.Delete(deletions.Text(s.Prefix))
	count := 0
	for key := range tx.Scan(from, to) {
		count++
		if count > few {
			// So many would hold up the log. Without the index, a record that changes again is merely listed twice.
			tx.DeleteRange(from, to)
			tx.DeleteRange(index, index.End())
			return
		}
		tx.Delete(index.Bytes(kv.Load[proto.Item](tx, key).GetKey()))
		tx.Delete(key)
	}
}
