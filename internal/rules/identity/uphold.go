package identity

import (
	"bytes"
	"crypto/ed25519"
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

// A backup lacks the changes that came after it, but stations have copies of them. This file takes from those copies
// whatever they took away: a key, a right or a bearer key. It never gives anything, so their order does not matter.

const forProof Purpose = "baton identity"

var (
	lostRevisions = kv.Table("identity/lost") // epoch → LostRevisions
	// asRestored has what each identity had in a backup, less what stations have since reported as taken away.
	// Only that can still be taken, so a late report does not undo what an admin has given after the restore.
	asRestored = kv.Table("identity/restored") // epoch, name → Identity
)

// GivesProofs reports whether every hub proves the copies that it sends.
func GivesProofs(r kv.Reader) bool { return ruleset.Has(r, 2) }

// Prove signs identities that are about to go to a station. So a station cannot make up a revocation.
func Prove(r kv.Reader, copies ...*proto.Identity) {
	if len(copies) == 0 || !GivesProofs(r) {
		return
	}
	key := ed25519.NewKeyFromSeed(LoadAuthority(r).GetSeed())
	for _, id := range copies {
		id.Proof = Sign(key, forProof, nil, provenParts(id)...)
	}
}

func isProven(r kv.Reader, id *proto.Identity) bool {
	key := ed25519.NewKeyFromSeed(LoadAuthority(r).GetSeed())
	return Verify(Public(key), id.Proof, forProof, nil, provenParts(id)...)
}

// provenParts is all that Uphold reads of a copy. It is not the encoded record, which a later program may encode otherwise.
func provenParts(id *proto.Identity) [][]byte {
	parts := [][]byte{
		[]byte(id.Name), id.Key, binary.BigEndian.AppendUint64(nil, id.Revision),
		strconv.AppendBool(nil, isGone(id)), []byte(strconv.Itoa(len(id.Rights))),
	}
	for _, right := range id.Rights {
		parts = append(parts, []byte(right))
	}
	for _, k := range id.BearerKeys {
		parts = append(parts, k.Hash)
	}
	return parts
}

// LostSince returns the range of revisions, above after and up to epoch, in which a station may have copies that
// restores have lost, if it has followed the hubs up to a revision. The range is empty if there has been none since.
func LostSince(r kv.Reader, revision uint64) (after, epoch uint64) {
	for lost := range kv.Records[proto.LostRevisions](r, lostRevisions.Number(revision), lostRevisions.End()) {
		if epoch == 0 {
			after = lost.After
		}
		epoch = lost.Epoch
	}
	return after, epoch
}

// IsNews reports whether Uphold would change anything for a station's copy.
func IsNews(r kv.Reader, seen *proto.Identity) bool {
	_, _, id := upheld(r, seen)
	return id != nil
}

// Uphold takes from identities what a station's copies show that they lost after the backup.
func Uphold(tx kv.Txn, copies []*proto.Identity) {
	for _, seen := range copies {
		key, restored, id := upheld(tx, seen)
		if id == nil {
			continue
		}
		kv.Save(tx, key, restored)
		Change(tx, id)
		if isGone(id) {
			voidTokensOf(tx, id)
			revokeConsoles(tx, id.Name)
		}
	}
}

// upheld returns an identity and its record in asRestored as they are to be in the light of a copy.
// The identity is nil if the copy changes nothing.
func upheld(r kv.Reader, seen *proto.Identity) (key kv.Key, restored, id *proto.Identity) {
	lost := lostAt(r, seen.Revision)
	if lost == nil {
		return nil, nil, nil
	}
	proven := isProven(r, seen)
	if lost.Proved && !proven {
		return nil, nil, nil
	}
	key = asRestored.Number(lost.Epoch).Text(seen.Name)
	restored = kv.Load[proto.Identity](r, key)
	id = Find(r, seen.Name)
	if restored == nil || id == nil {
		return nil, nil, nil
	}
	before := proto.Clone(id)

	kept := seen.Rights
	if !proven { // the copy is from before sending needed a right, so that one has not been taken away
		kept = WithSend(kept)
	}
	id.Rights = narrowed(id.Rights, restored.Rights, kept)
	restored.Rights = narrowed(restored.Rights, restored.Rights, kept)

	takenAway := func(k *proto.BearerKey) bool { return hasKey(restored, k) && !hasKey(seen, k) }
	id.BearerKeys = slices.DeleteFunc(id.BearerKeys, takenAway)

	// A key that was replaced is as dead as one that was revoked. An identity that has a new one since the restore keeps it.
	keyIsDead := isGone(seen) || !bytes.Equal(seen.Key, restored.Key)
	isWorkingAdmin := id.Role == proto.Role_ROLE_ADMIN && !id.Revoked
	if keyIsDead && bytes.Equal(id.Key, restored.Key) {
		if proven || !isWorkingAdmin || hasOtherAdmin(r, id.Name) {
			revoke(id)
		}
	}
	if proto.Equal(id, before) {
		return nil, nil, nil
	}
	return key, restored, id
}

// hasOtherAdmin reports whether some admin but this one may connect. A station's bare word must not shut out the last.
func hasOtherAdmin(r kv.Reader, name string) bool {
	for id := range All(r) {
		if id.Role == proto.Role_ROLE_ADMIN && !id.Revoked && id.Name != name {
			return true
		}
	}
	return false
}

// lostAt returns the lost revisions that one is among, or nil.
func lostAt(r kv.Reader, revision uint64) *proto.LostRevisions {
	for lost := range kv.Records[proto.LostRevisions](r, lostRevisions.Number(revision), lostRevisions.End()) {
		if revision > lost.After {
			return lost
		}
	}
	return nil
}

// narrowed returns rights, with each that is among doubtful cut down to what lies within kept.
func narrowed(rights, doubtful, kept []string) (left []string) {
	add := func(right string) {
		if !slices.Contains(left, right) && len(left) < maxRights {
			left = append(left, right)
		}
	}
	for _, right := range rights {
		covered := slices.ContainsFunc(kept, func(wider string) bool { return within(right, wider) })
		if covered || !slices.Contains(doubtful, right) {
			add(right)
			continue
		}
		for _, narrower := range kept {
			if within(narrower, right) {
				add(narrower)
			}
		}
	}
	return left
}

func hasKey(id *proto.Identity, k *proto.BearerKey) bool {
	return slices.ContainsFunc(id.BearerKeys, func(other *proto.BearerKey) bool { return bytes.Equal(other.Hash, k.Hash) })
}
