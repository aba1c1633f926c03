package hubside

import (
	"crypto/sha256"
	"fmt"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// annsKey gives ann a bearer key that may read only some topics, and returns its public half. With no lifetime it lasts.
func (h *hubs) annsKey(filter string, lifetime time.Duration) []byte {
	h.nonce++
	public := fmt.Append(nil, "key ", h.nonce)
	hash := sha256.Sum256(public)
	id := identity.Find(h, "ann")
	id.Revision = h.nonce
	id.BearerKeys = append(id.BearerKeys, &proto.BearerKey{
		Hash: hash[:], Rights: []string{"sub:ops:" + filter}, Created: h.now, Lifetime: int64(lifetime),
	})
	identity.Mirror(h, id)
	return public
}

func TestASharerIsPickedByTheRightsOfItsKey(t *testing.T) {
	h := newFleet(t, nil)
	h.shareBy("ann", h.annsKey("job/a", 0), "job/+", 1, 1)
	h.shareBy("ann", h.annsKey("job/b", time.Second), "job/+", 2, 1)
	h.picks("job/a:x job/a:x job/b:x job/b:x job/c:x", 1, 1, 2, 2)

	t.Log("one whose key has expired is kept only what no other can have")
	h.pass(2*time.Second, 1, 2)
	h.picks("job/a:x job/a:x job/b:x", 1, 1, 2)
}

func TestAnEstateGoesByTheRightsOfKeys(t *testing.T) {
	h := newFleet(t, nil)
	one := h.shareBy("ann", h.annsKey("job/a", time.Second), "job/+", 1, 1)
	h.post("job/a:x job/a:x")
	other := h.shareBy("ann", h.annsKey("job/b", 0), "job/+", 2, 1)
	alike := h.shareBy("ann", h.annsKey("job/a", 0), "job/+", 3, 1)
	h.pass(2*time.Second, 1, 2, 3) // the log must remember what the first key could read
	one.end()
	other.inherits()
	alike.inherits("1:2-4")
}

func TestAnEstateWaitsWhileNoSharerMayReadItsFilter(t *testing.T) {
	h := newFleet(t, nil)
	h.join(nil, "bob")
	one, barred := h.share("ann", "t", 1, 1), h.share("bob", "t", 2, 1)
	h.setRight("bob", "pub:ops")
	h.post("t:a")
	one.end()
	barred.inherits()
	h.setRight("bob", "sub:ops")
	barred.inherits("1:3-4")
}
