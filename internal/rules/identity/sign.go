package identity

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// Purpose keeps a signature made for one thing from being used for another.
type Purpose string

// The purposes.
const (
	ForLogin  Purpose = "baton login"
	ForEnrol  Purpose = "baton enrol"
	ForOrder  Purpose = "baton order"
	ForAgent  Purpose = "baton agent"
	ForBackup Purpose = "baton backup"
)

// Random returns n bytes that nobody can guess.
func Random(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // it never fails
	return b
}

// RandomNumber returns a number that nobody can guess.
func RandomNumber() uint64 { return binary.BigEndian.Uint64(Random(8)) }

// Nonce returns up to 32 bytes that only the holder of c can guess. They are the same for the same key, or random if it is empty.
func (c *Creds) Nonce(purpose Purpose, key string, n int) []byte {
	if key == "" {
		return Random(n)
	}
	mac := hmac.New(sha256.New, c.Seed)
	mac.Write(statement(purpose, c.Pin, [][]byte{[]byte(key)}))
	return mac.Sum(nil)[:n]
}

// NewKey makes a key.
func NewKey() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(Random(ed25519.SeedSize)) }

// Public returns the public half of key.
func Public(key ed25519.PrivateKey) []byte { return key.Public().(ed25519.PublicKey) }

// Sign signs parts for one purpose in the cluster that has this pin.
func Sign(key ed25519.PrivateKey, purpose Purpose, pin []byte, parts ...[]byte) []byte {
	return ed25519.Sign(key, statement(purpose, pin, parts))
}

// Verify reports whether Sign made signature with the private half of key.
func Verify(key, signature []byte, purpose Purpose, pin []byte, parts ...[]byte) bool {
	return len(key) == ed25519.PublicKeySize && ed25519.Verify(key, statement(purpose, pin, parts), signature)
}

// statement returns the bytes that are signed. Each part has its length before it, so that no two lists give the same bytes.
func statement(purpose Purpose, pin []byte, parts [][]byte) []byte {
	var b []byte
	for _, part := range append([][]byte{[]byte(purpose), pin}, parts...) {
		b = binary.BigEndian.AppendUint32(b, uint32(len(part)))
		b = append(b, part...)
	}
	return b
}

// Seal encodes m and signs it.
func (c *Creds) Seal(purpose Purpose, m proto.Message) (*proto.Signed, error) {
	payload, err := proto.Marshal(m)
	if err != nil {
		return nil, fault.Invalid.Errorf("the request cannot be sent: %w", err)
	}
	signed := &proto.Signed{Signer: c.Name, Payload: payload, Signature: Sign(c.Key(), purpose, c.Pin, []byte(c.Name), payload)}
	if c.Bearer {
		signed.Bearer = Public(c.Key())
	}
	return signed, nil
}

// Unseal checks that the owner of key sealed s, and decodes it into m.
func Unseal(s *proto.Signed, key []byte, purpose Purpose, pin []byte, m proto.Message) error {
	if !Verify(key, s.GetSignature(), purpose, pin, []byte(s.GetSigner()), s.GetPayload()) {
		return fault.Denied.Errorf("the signature is not that of %q", s.GetSigner())
	}
	if err := proto.Unmarshal(s.GetPayload(), m); err != nil {
		return fault.Protocol.Errorf("the signed request is malformed: %w", err)
	}
	return nil
}
