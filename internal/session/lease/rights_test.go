package lease

import (
	"testing"
	"testing/synctest"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// evict tells the client that the hold of its first request is lost.
func (f *fakeLink) evict() {
	denial := &proto.LockDenial{Request: 1, Error: fault.Encode(fault.Lost.Errorf("no right"))}
	f.lease.Receive(f, &proto.LockDown{Body: &proto.LockDown_Denial{Denial: denial}})
}

func TestANewLinkDoesNotFreeAClientsOnlyLockWhileItsHolderStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, link := linked(t)
		held(t, link)
		link.evict()
		next := &fakeLink{lease: l}
		l.Use(next)
		if sent := append(link.take(), next.take()...); len(sent) != 0 {
			t.Errorf("it sends %v", sent)
		}
	})
}
