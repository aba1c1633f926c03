package group

import (
	"crypto/ed25519"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// Sign adds what the hubs need before they take a batch for All, which a station must not be able to forge.
func Sign(send *proto.GroupSend, key ed25519.PrivateKey, pin []byte) {
	send.Signature = identity.Sign(key, forAll, pin, signed(send), send.Packed)
}

// IsSigned reports whether Sign was given the private half of key.
func IsSigned(send *proto.GroupSend, key, pin []byte) bool {
	return identity.Verify(key, send.Signature, forAll, pin, signed(send), send.Packed)
}

const forAll identity.Purpose = "baton post to all"

// signed returns what a signature covers besides the messages: their place in a stream, their labels and their conditions.
func signed(s *proto.GroupSend) []byte {
	fields := kv.Key(nil).Number(uint64(s.Origin.Birth)).Number(s.Origin.Nonce).Number(s.First).Text(s.Key)
	for _, l := range s.Labels {
		fields = fields.Text(l.GetTopic()).Number(uint64(len(l.GetProperties()))).Bytes(l.GetProperties())
	}
	if s.Expect != nil {
		return fields.Number(*s.Expect)
	}
	return fields
}
