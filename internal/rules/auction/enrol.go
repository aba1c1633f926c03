package auction

// This file makes a guest of a browser that has come by a link.

import (
	"cmp"
	"crypto/ed25519"
	"fmt"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// VetEnrol checks an enrolment before it is proposed, so that a stranger cannot write to the log.
func VetEnrol(r kv.Reader, pin []byte, e *proto.AuctionEnrol) error {
	signed := identity.Verify(e.LinkKey, e.Signature, ForLink, pin, e.Key, []byte(e.Name), []byte(e.Contact))
	if len(e.Key) != ed25519.PublicKeySize || !signed {
		return fault.Unidentified.Errorf("the link's signature is wrong; open the whole link again")
	}
	link, err := findLink(r, 0, e.LinkKey) // the log's time decides whether it has expired
	switch {
	case err != nil || link.Kind == proto.AuctionLink_REKEY:
		return err
	case link.Kind == proto.AuctionLink_GUESTS && strings.TrimSpace(e.Name) == "":
		return fault.Invalid.Errorf("give your name, so that the auctioneer knows who has won")
	}
	return checkLabels(e.Name, e.Contact)
}

// checkLabels checks a bidder's name and contact. Either may be left out, and otherwise must pass for a name.
func checkLabels(name, contact string) error {
	return cmp.Or(names.Check("guest's", cmp.Or(name, "none")), names.Check("contact's", cmp.Or(contact, "none")))
}

// enrol gives a browser's key an identity and a seat: a new guest's or, by a link to a paddle, that guest's.
func (h *host) enrol(e *proto.AuctionEnrol) (*proto.Identity, error) {
	link, err := findLink(h.tx, h.stamp, e.LinkKey)
	if err != nil {
		return nil, err
	}
	v, err := h.find(link.Auction, link.Incarnation)
	if err != nil {
		return nil, err
	}
	enrolled := v.part(enrolledPart).Bytes(e.LinkKey)
	if name := h.tx.Get(enrolled.Bytes(e.Key)); name != nil { // a repeat, after a lost answer
		id := identity.Find(h.tx, string(name))
		return id, identity.Current(id, string(name), e.Key)
	}
	if link.Kind != proto.AuctionLink_GUESTS && kv.Any(h.tx, enrolled, enrolled.End()) {
		return nil, fault.Unidentified.Errorf("this link has been used, and it works once; ask the auctioneer for a new one")
	}
	id := identity.Find(h.tx, link.Guest)
	isNew := link.Kind != proto.AuctionLink_REKEY
	if isNew {
		id = &proto.Identity{
			Name:   h.guestName(v),
			Role:   proto.Role_ROLE_USER,
			Rights: []string{identity.Auction + ":" + link.Auction},
		}
	} else if err := identity.Current(id, link.Guest, id.GetKey()); err != nil {
		return nil, err
	}
	guest := &proto.AuctionStep_Guest{Name: id.Name, Staff: link.Kind == proto.AuctionLink_DESK}
	step := &proto.AuctionStep{Time: h.stamp, Guest: guest, Key: e.Key}
	if _, err := h.advance(v, move{AuctionStep: step}); err != nil {
		return nil, err
	}
	if isNew {
		given := &proto.AuctionSeat{GuestName: strings.TrimSpace(e.Name), Contact: strings.TrimSpace(e.Contact)}
		kv.Save(h.tx, v.part(contactsPart).Number(v.seatOf(id.Name).GetPaddle()), given)
	}
	id.Key = e.Key
	id.BearerKeys = nil
	h.change(id)
	h.tx.Set(enrolled.Bytes(e.Key), []byte(id.Name))
	return id, nil
}

// guestName returns a name that no identity or seat has, and that says nothing of the guest.
func (h *host) guestName(v view) string {
	taken := func(name string) bool { return identity.Find(h.tx, name) != nil || v.seatNamed(name) != nil }
	base := fmt.Sprintf("guest-%s-%d", strconv.FormatUint(v.Info.Incarnation, 36), v.freePaddle())
	name := base
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}

func (h *host) change(id *proto.Identity) {
	identity.Change(h.tx, id)
	h.IdentitiesChanged = true
}
