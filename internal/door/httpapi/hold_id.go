package httpapi

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"strings"
	"time"

	"github.com/baton/baton/internal/rules/lock"
)

const nonceBytes = 15

// holdID says all that a station must know to renew or release a hold. No station need remember it.
type holdID struct {
	// nonce follows from the bearer key, the Idempotency-Key and the request, or else is random.
	nonce [nonceBytes]byte
	// names are the locks that were asked for. If only one of them was granted, pick is its place, from 1.
	names []string
	pick  int
	ttl   time.Duration
	// lent says that it began as a lent hold, which the hubs may not have heard of yet.
	lent  bool
	fence uint64
}

// instance returns the number that, with the identity, names the hold's client.
// It depends on the names, so a key cannot reach a hold to which it has no right by writing other names into the id.
func (h holdID) instance() uint64 {
	h.pick = 0
	h.fence = 0
	sum := sha256.Sum256(h.bytes())
	return binary.BigEndian.Uint64(sum[:])
}

// held returns the locks that were granted.
func (h holdID) held() []string {
	if h.pick != 0 {
		return h.names[h.pick-1 : h.pick]
	}
	return h.names
}

// An id has its parts at these places. A checksum follows the names.
const (
	pickAt  = nonceBytes
	lentAt  = pickAt + 1
	ttlAt   = lentAt + 1
	fenceAt = ttlAt + 4
	namesAt = fenceAt + 8
)

func (h holdID) bytes() []byte {
	b := make([]byte, namesAt, 96)
	copy(b, h.nonce[:])
	b[pickAt] = byte(h.pick)
	if h.lent {
		b[lentAt] = 1
	}
	binary.BigEndian.PutUint32(b[ttlAt:], uint32(h.ttl.Milliseconds()))
	binary.BigEndian.PutUint64(b[fenceAt:], h.fence)
	return append(b, strings.Join(h.names, ",")...)
}

func (h holdID) String() string {
	b := h.bytes()
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b)))
}

// parseHoldID reverses String, and reports whether text is an id.
func parseHoldID(text string) (h holdID, ok bool) {
	b, err := base64.RawURLEncoding.DecodeString(text)
	end := len(b) - crc32.Size
	if err != nil || end < namesAt || crc32.ChecksumIEEE(b[:end]) != binary.BigEndian.Uint32(b[end:]) {
		return h, false
	}
	h = holdID{
		nonce: [nonceBytes]byte(b),
		pick:  int(b[pickAt]),
		lent:  b[lentAt] != 0,
		ttl:   time.Duration(binary.BigEndian.Uint32(b[ttlAt:])) * time.Millisecond,
		fence: binary.BigEndian.Uint64(b[fenceAt:]),
		names: strings.Split(string(b[namesAt:end]), ","),
	}
	return h, h.pick <= len(h.names) && lock.CheckTTL(h.ttl) == nil && lock.CheckSet(lock.Set(h.names)) == nil
}
