package wire

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
)

// The links are pipes whose far ends never read, so nothing but the quota decides.
func TestLinksThatNeverReadShareOneBound(t *testing.T) {
	var quota Quota
	page := (&proto.BlobFrame{Body: &proto.BlobFrame_Data{Data: make([]byte, 1<<20)}}).Frame()
	var links []*Peer
	for range 6 {
		near, far := Pipe()
		defer far.Close()
		links = append(links, NewPeer(near, 0))
		links[len(links)-1].Join(&quota)
	}
	for _, link := range links[:3] {
		for range 24 { // under the limit of a single link
			link.Send(page)
		}
	}
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	if err := links[3].WaitForRoom(gone); !errors.Is(err, context.Canceled) {
		t.Errorf("with its quota used up, an idle link need not wait: %v", err)
	}
	for _, link := range links[3:] {
		for range 24 {
			link.Send(page)
		}
	}
	if err, held := links[5].Err(), quota.unsent.Load(); !errors.Is(err, errNotReading) || held > 2*QuotaBytes+MaxFrame {
		t.Errorf("%d bytes are held, and the last link has the error %v", held, err)
	}
	for _, link := range links {
		link.transport.close()
		link.Close()
	}
	if held := quota.unsent.Load(); held != 0 {
		t.Errorf("%d bytes are still counted", held)
	}
}

func TestAStuckLinkMakesWayForTheOthersOfItsQuota(t *testing.T) {
	var quota Quota
	quota.unsent.Store(QuotaBytes)
	stuck := NewPeer(newConn(&pipe{closed: t.Context().Done(), end: func() {}}, time.Millisecond), 0)
	stuck.Join(&quota)
	stuck.Send((&proto.BlobFrame{Body: &proto.BlobFrame_Data{Data: make([]byte, 1<<20)}}).Frame())
	<-stuck.Context().Done()
	if !errors.Is(stuck.Err(), errNotReading) {
		t.Errorf("the link ended with %v", stuck.Err())
	}
}
