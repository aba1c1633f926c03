package station

import (
	"bytes"
	"crypto/ed25519"
	"encoding/binary"
	"testing"

	"github.com/baton/baton/internal/rules/identity"
)

func TestEachKeyGetsItsOwnPublicHalfAndFewAreKept(t *testing.T) {
	var halves publicHalves
	for n := range uint64(keptHalves + 10) {
		seed := binary.BigEndian.AppendUint64(make([]byte, ed25519.SeedSize-8), n)
		want := identity.Public(ed25519.NewKeyFromSeed(seed))
		for range 2 {
			if got := halves.of(&identity.Creds{Seed: seed}); !bytes.Equal(got, want) {
				t.Fatalf("key %d has %x, want %x", n, got, want)
			}
		}
	}
	if kept := len(halves.byHash); kept != 10 {
		t.Errorf("%d are kept", kept)
	}
}
