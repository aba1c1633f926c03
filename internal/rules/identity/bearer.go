package identity

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
)

// A bearer key is the seed of an Ed25519 key, and the directory holds only a hash of its public half.
// So a station can sign an agent or a bid with a key that it has been shown, and with no other.

const (
	bearerPrefix = "batonkey1_"
	keyIDBytes   = 6
	// An identity's keys travel with it, in pages of the directory and with each of its agents.
	maxBearerKeys  = 64
	maxBearerBytes = 16 << 10
)

// NewBearerKey makes a key for an identity, and returns it as one word, with the hash by which the cluster will know it.
func NewBearerKey(name string) (text string, hash []byte) {
	key := NewKey()
	body := append(key.Seed(), name...)
	return bearerPrefix + encodeChecked(body), pinOf(Public(key))
}

// ParseBearerKey returns the credentials in a key. Whether they count is for [Through] to say.
func ParseBearerKey(text string, pin []byte) (*Creds, error) {
	text, ok := strings.CutPrefix(uncopied(text), bearerPrefix)
	if !ok {
		return nil, fault.Unidentified.Errorf("that is not a bearer key: one starts with %s, and comes from `baton key create`", bearerPrefix)
	}
	// The body is the key's seed, and then the identity's name.
	body, ok := decodeChecked(text)
	if ok && len(body) >= ed25519.SeedSize {
		name := string(body[ed25519.SeedSize:])
		if names.Check("identity", name) == nil {
			return &Creds{Name: name, Pin: pin, Seed: body[:ed25519.SeedSize], Bearer: true}, nil
		}
	}
	return nil, fault.Unidentified.Errorf("the bearer key is cut short or mistyped; copy all of it again")
}

// KeyID returns the name by which a key is listed and revoked.
func KeyID(k *proto.BearerKey) string {
	return hex.EncodeToString(k.Hash[:min(keyIDBytes, len(k.Hash))])
}

// Expiry returns when a key stops working, in Unix nanoseconds. For one that never does, that is math.MaxInt64.
func Expiry(k *proto.BearerKey) int64 {
	if k.GetLifetime() == 0 {
		return math.MaxInt64
	}
	return k.Created + min(k.Lifetime, math.MaxInt64-k.Created)
}

// FindBearerKey returns the identity's key that has this public half, or nil.
func FindBearerKey(id *proto.Identity, public []byte) *proto.BearerKey {
	hash := pinOf(public)
	for _, k := range id.GetBearerKeys() {
		if bytes.Equal(k.Hash, hash) {
			return k
		}
	}
	return nil
}

// Through returns id as it acts through the bearer key that has this public half, if that counts at the time now.
// Under a key that lists rights, an admin is a user.
func Through(id *proto.Identity, public []byte, now int64) (*proto.Identity, error) {
	k := FindBearerKey(id, public)
	switch {
	case id.GetSuspended():
		return nil, suspended(id.Name)
	case id.GetRevoked():
		return nil, revoked(id.Name)
	case k == nil:
		return nil, fault.Unidentified.Errorf("this bearer key has been revoked, or is another cluster's; make a new one with `baton key create`")
	case now >= Expiry(k):
		return nil, fault.Unidentified.Errorf("the bearer key %s expired at %s; make a new one with `baton key create`",
			KeyID(k), time.Unix(0, Expiry(k)).UTC().Format(time.RFC3339))
	case len(k.Rights) == 0:
		return id, nil
	}
	narrow := &proto.Identity{
		Name:       id.Name,
		Role:       proto.Role_ROLE_USER,
		Key:        id.Key,
		Revision:   id.Revision,
		BearerKeys: []*proto.BearerKey{k},
	}
	narrow.NeedsSendRight = true
	for _, pattern := range k.Rights {
		if covers(id, pattern) {
			narrow.Rights = append(narrow.Rights, pattern)
			continue
		}
		for _, right := range id.Rights { // the identity has lost some since the key was made
			if within(right, pattern) {
				narrow.Rights = append(narrow.Rights, right)
			}
		}
	}
	return narrow, nil
}

// covers reports whether id has a right to all that fits a pattern.
func covers(id *proto.Identity, pattern string) bool {
	if id.Role == proto.Role_ROLE_ADMIN {
		return true
	}
	return slices.ContainsFunc(id.Rights, func(right string) bool { return within(pattern, right) })
}

// Signer returns id with the rights that it has in signing s at the time now, and the key that must have made the signature.
func Signer(id *proto.Identity, s *proto.Signed, now int64) (signer *proto.Identity, key []byte, err error) {
	if len(s.GetBearer()) == 0 {
		return id, id.GetKey(), nil
	}
	signer, err = Through(id, s.Bearer, now)
	return signer, s.Bearer, err
}

// AllowKeys returns an error unless id may see and change the bearer keys of the named identity.
func AllowKeys(id *proto.Identity, name string) error {
	if id.Name == name && !id.Revoked {
		return nil
	}
	return AllowAdmin(id)
}

// CheckBearerKey returns an error unless k describes a key that could be made.
func CheckBearerKey(k *proto.BearerKey) error {
	if len(k.Hash) != sha256.Size || k.Lifetime < 0 {
		return fault.Invalid.Errorf("the key's hash is malformed, or its lifetime is negative")
	}
	if k.Label != "" {
		if err := names.Check("key", k.Label); err != nil {
			return err
		}
	}
	return CheckRights(k.Rights)
}

// ChangeKeys creates or revokes a bearer key, on the order of the identity named by.
func ChangeKeys(tx kv.Txn, stamp int64, by string, change *proto.KeyChange) (err error) {
	id := Find(tx, change.Name)
	switch {
	case id == nil:
		return fault.NotFound.Errorf("there is no identity named %q; enrol it with `baton token create` and `baton login` first", change.Name)
	case id.Revoked:
		return fault.Conflict.Errorf("%s has been revoked, with all of its keys; enrol it again with a new token", id.Name)
	case IsNode(id.Role):
		return fault.Invalid.Errorf("only users and admins have bearer keys, and %s is a %s", id.Name, RoleName(id.Role))
	}
	switch body := change.Body.(type) {
	case *proto.KeyChange_Create:
		k := body.Create
		var rights []string
		rights, err = grant(tx, id.Name, k.Rights...)
		if err != nil {
			return err
		}
		err = addKey(id, &proto.BearerKey{
			Hash:     k.Hash,
			Label:    k.Label,
			Rights:   rights,
			Lifetime: k.Lifetime,
			Created:  stamp,
			Creator:  by,
		})
	case *proto.KeyChange_Revoke:
		i := slices.IndexFunc(id.BearerKeys, func(k *proto.BearerKey) bool { return KeyID(k) == body.Revoke })
		if i < 0 {
			return fault.NotFound.Errorf("%s has no key with the id %.20q; see `baton key list`, and name another identity with --for", id.Name, body.Revoke)
		}
		id.BearerKeys = slices.Delete(id.BearerKeys, i, i+1)
	default:
		err = fault.Protocol.Errorf("this change to a key is not understood here; the client may be a newer baton")
	}
	if err == nil {
		Change(tx, id)
	}
	return err
}

// addKey gives an identity another bearer key, and drops those that have expired. The caller saves the identity.
func addKey(id *proto.Identity, k *proto.BearerKey) error {
	if err := CheckBearerKey(k); err != nil {
		return err
	}
	for _, pattern := range k.Rights {
		if !covers(id, pattern) {
			return fault.Denied.Errorf("a key cannot have more rights than its identity, and no right of %s covers %s; narrow it, or ask an admin for it", id.Name, pattern)
		}
	}
	id.BearerKeys = slices.DeleteFunc(id.BearerKeys, func(old *proto.BearerKey) bool { return Expiry(old) <= k.Created })
	if slices.ContainsFunc(id.BearerKeys, func(old *proto.BearerKey) bool { return KeyID(old) == KeyID(k) }) {
		return fault.Exists.Errorf("%s has a key with that id already; make another", id.Name)
	}
	id.BearerKeys = append(id.BearerKeys, k)
	size := proto.Size(&proto.Identity{BearerKeys: id.BearerKeys})
	if len(id.BearerKeys) > maxBearerKeys || size > maxBearerBytes {
		return fault.Full.Errorf("an identity can have %d keys, with %d KiB of labels and rights between them; revoke some of those of %s",
			maxBearerKeys, maxBearerBytes>>10, id.Name)
	}
	return nil
}
