package stationside

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

func TestOneIdentityHasOnlyItsRation(t *testing.T) {
	s, now := New(time.Second), lock.Time{}
	s.Start(now, 1)
	var last Link
	// attach returns the link of a new client that the log has taken.
	attach := func(who string) (Link, error) {
		last++
		up := &proto.LockUp{Body: &proto.LockUp_Attach{Attach: &proto.LockAttach{Instance: uint64(last), Number: 1, Ttl: int64(time.Hour)}}}
		err := s.Receive(now, last, rationed(who), up)
		if err == nil {
			s.links[last].pending = nil
		}
		return last, err
	}
	ask := func(who string, link Link, id int) error {
		r := &proto.LockRequest{Id: uint64(id), Names: []string{fmt.Sprint(link, "/", id)}}
		s.links[link].ttl = lock.DefaultTTL // a long lease is never lent a baton
		if err := s.Receive(now, link, rationed(who), &proto.LockUp{Body: &proto.LockUp_Request{Request: r}}); err != nil {
			t.Fatal(err)
		}
		for _, send := range s.Flush(now).Sends {
			return fault.Decode(send.Down.GetDenial().GetError())
		}
		return nil
	}
	for i := range MaxSessions {
		link, err := attach("ann")
		for id := 1; id <= MaxLent/MaxSessions && err == nil; id++ {
			err = ask("ann", link, id)
		}
		if err != nil {
			t.Fatalf("client %d: %v", i, err)
		}
	}
	_, attachErr := attach("ann")
	if askErr := ask("ann", 1, 100); !errors.Is(attachErr, fault.Full) || !errors.Is(askErr, fault.Full) {
		t.Errorf("one more client gets %v, and one more request %v", attachErr, askErr)
	}
	if link, err := attach("ann/2"); err != nil || ask("ann/2", link, 1) != nil {
		t.Errorf("another identity is refused (%v)", err)
	}
	s.forget(s.links[2], new(proto.LockDetached))
	s.Flush(now)
	if _, err := attach("ann"); err != nil || ask("ann", 1, 101) != nil {
		t.Errorf("a client that has gone still counts (%v)", err)
	}
}

func rationed(who string) Caller {
	return Caller{Identity: who, Rationed: true, Allow: func(string) error { return nil }}
}
