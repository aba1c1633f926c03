package auction

// This file checks who signed an act, and whether they may: before it is proposed, and again when it is applied.

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// Vet checks, before they are proposed, that the caller signed some acts and may use their auction. It returns the caller's own key.
func Vet(r kv.Reader, pin []byte, caller string, acts []*proto.Signed) ([]byte, error) {
	if len(acts) == 0 || len(acts) > MaxBatch {
		return nil, fault.Protocol.Errorf("a batch has 1 to %d acts", MaxBatch)
	}
	key := identity.Find(r, caller).GetKey()
	for _, signed := range acts {
		if signed.GetSigner() != caller || !signatureHolds(signed, key, pin) {
			return nil, fault.Denied.Errorf("the signature is not that of %s, or what was signed has been changed", caller)
		}
		act, err := Decode(signed)
		if err != nil {
			return nil, err
		}
		if err := checkRules(r, act); err != nil {
			return nil, err
		}
		if act.Bearer != (len(signed.Bearer) > 0) { // the record goes by what was signed
			return nil, fault.Denied.Errorf("the act does not say truly whether a bearer key signed it")
		}
		// The time is given as 0, since it is the log's time that decides whether a bearer key has expired.
		if err := allowSigner(r, signed, key, act.Auction, 0); err != nil {
			// One who has lost the right may still hear again the answer to an act that they signed themselves.
			ownRepeat := !act.Bearer && recall(r, signed, act) != nil
			if !ownRepeat {
				return nil, err
			}
		}
	}
	return key, nil
}

// signatureHolds reports whether an act was signed with its signer's own key, or with the bearer key that it names.
func signatureHolds(signed *proto.Signed, own, pin []byte) bool {
	return identity.Verify(keyOf(signed, own), signed.Signature, ForAct, pin, []byte(signed.Signer), signed.Payload)
}

// keyOf returns the key that signed an act, given that of its signer's identity.
func keyOf(signed *proto.Signed, own []byte) []byte {
	if len(signed.GetBearer()) > 0 {
		return signed.Bearer
	}
	return own
}

// allow returns an error unless key is an identity's current one, and it has the right to an auction.
func allow(r kv.Reader, who string, key []byte, auction string) error {
	id := identity.Find(r, who)
	if err := identity.Current(id, who, key); err != nil {
		return err
	}
	return identity.Allow(id, identity.Auction, auction)
}

// allowSigner is allow for whoever signed an act with key, which may be one of their bearer keys.
func allowSigner(r kv.Reader, signed *proto.Signed, key []byte, auction string, now int64) error {
	if len(signed.Bearer) == 0 {
		return allow(r, signed.Signer, key, auction)
	}
	id, err := identity.Through(identity.Find(r, signed.Signer), signed.Bearer, now)
	if err != nil {
		return err
	}
	return identity.Allow(id, identity.Auction, auction)
}
