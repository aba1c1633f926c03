package agent

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"sync/atomic"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

const (
	forEndorsement identity.Purpose = "baton endorsement"
	// ForWorker is the purpose of an admin's order to a worker.
	ForWorker identity.Purpose = "baton worker order"
)

// Endorse returns an endorsement: an identity, signed by the cluster's authority.
// Whoever has the cluster's pin can check it, with no hub in reach.
func Endorse(a *proto.Authority, id *proto.Identity) (*proto.Endorsement, error) {
	key := ed25519.NewKeyFromSeed(a.Seed)
	encoded, err := proto.Marshal(id)
	return &proto.Endorsement{
		Identity:  encoded,
		Authority: identity.Public(key),
		Signature: identity.Sign(key, forEndorsement, identity.Pin(a), encoded),
	}, err
}

// Endorsed returns the identity in an endorsement, without checking it. If there is none, it has no name and no rights.
func Endorsed(e *proto.Endorsement) *proto.Identity {
	id := new(proto.Identity)
	if proto.Unmarshal(e.GetIdentity(), id) != nil {
		return new(proto.Identity)
	}
	return id
}

// vouched has the latest endorsements whose signatures held, since one comes with each of its owner's agents.
var vouched [256]atomic.Pointer[proto.Endorsement]

// vouches reports whether the authority in an endorsement, whose pin this is, signed it.
func vouches(e *proto.Endorsement, pin []byte) bool {
	if len(e.GetSignature()) == 0 {
		return false
	}
	place := &vouched[e.Signature[0]]
	if known := place.Load(); known != nil && sameEndorsement(known, e) {
		return true
	}
	if !identity.Verify(e.Authority, e.Signature, forEndorsement, pin, e.Identity) {
		return false
	}
	place.Store(proto.Clone(e))
	return true
}

func sameEndorsement(a, b *proto.Endorsement) bool {
	return bytes.Equal(a.Signature, b.Signature) && bytes.Equal(a.Identity, b.Identity) && bytes.Equal(a.Authority, b.Authority)
}

// unseal decodes s into m and returns its signer, if the pinned authority endorses the signer's key.
func unseal(s *proto.Signed, e *proto.Endorsement, purpose identity.Purpose, pin []byte, m proto.Message) (*proto.Identity, error) {
	signer := Endorsed(e)
	theirs := sha256.Sum256(e.GetAuthority())
	if !bytes.Equal(theirs[:], pin) || !vouches(e, pin) {
		return nil, fault.Denied.Errorf("the cluster's authority does not vouch for the key of %q; check the station that sent it", s.GetSigner())
	}
	if signer.Name != s.GetSigner() {
		return nil, fault.Denied.Errorf("the signature is not that of %q", signer.Name)
	}
	if purpose != identity.ForAgent { // a bearer key signs no order
		return signer, identity.Unseal(s, signer.Key, purpose, pin, m)
	}
	signer, key, err := identity.Signer(signer, s, 0) // an agent may outlive the expiry of the key that it was accepted with
	if err != nil {
		return nil, err
	}
	return signer, identity.Unseal(s, key, purpose, pin, m)
}

// OpenOrder returns an order to a worker, if an admin signed it.
func OpenOrder(o *proto.AgentFrame_Order, pin []byte) (*proto.WorkerOrder, error) {
	order := new(proto.WorkerOrder)
	admin, err := unseal(o.GetOrder(), o.GetAdmin(), ForWorker, pin, order)
	if err != nil {
		return nil, err
	}
	return order, identity.AllowAdmin(admin)
}
