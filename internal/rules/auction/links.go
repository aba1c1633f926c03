package auction

import (
	"crypto/ed25519"
	"encoding/base64"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

const (
	// onceLife is how long a link that works once can be used.
	onceLife = int64(24 * time.Hour)
	maxLinks = 1024
)

// FormatLink returns the URL of a link. The secret is in the fragment, which a browser never sends.
func FormatLink(base string, link *proto.AuctionLink) (string, error) {
	page := "/auction/#"
	if link.Kind == proto.AuctionLink_DESK {
		page = "/auction/desk#"
	}
	secret, err := proto.Marshal(link)
	return base + page + base64.RawURLEncoding.EncodeToString(secret), err
}

// ParseLink reverses FormatLink.
func ParseLink(url string) (*proto.AuctionLink, error) {
	_, fragment, _ := strings.Cut(strings.TrimSpace(url), "#")
	secret, err := base64.RawURLEncoding.DecodeString(fragment)
	link := new(proto.AuctionLink)
	if err != nil || proto.Unmarshal(secret, link) != nil || len(link.Secret) != ed25519.SeedSize {
		return nil, fault.Invalid.Errorf("that is not a whole link to an auction; copy all of it, in quotes")
	}
	return link, nil
}

// link makes a link, by which a browser can enrol as a guest. It also drops the auction's links that have expired.
func (h *host) link(v view, who string, link *proto.AuctionAct_Link) error {
	if _, err := v.staff(who); err != nil {
		return err
	}
	state := &proto.AuctionLinkState{
		Auction:     v.Info.Name,
		Incarnation: v.Info.Incarnation,
		Kind:        link.Kind,
		Expires:     h.stamp + onceLife,
	}
	switch link.Kind {
	case proto.AuctionLink_GUESTS:
		state.Expires = 0
		if v.closed() {
			return v.errClosed()
		}
	case proto.AuctionLink_DESK:
		if err := v.owner(who, "make a link to its desk"); err != nil {
			return err
		}
	case proto.AuctionLink_REKEY:
		seat := v.seatAt(link.Paddle)
		if !present(seat) || seat.Kind != proto.AuctionSeat_GUEST || seat.Staff {
			return fault.NotFound.Errorf("no guest in the auction %q has the paddle %d; see `baton auction bidders`", v.Info.Name, link.Paddle)
		}
		state.Guest = seat.Name
	}
	count := 0
	for key := range v.links() {
		if _, err := findLink(h.tx, h.stamp, key); err != nil {
			h.dropLink(v, key)
		} else {
			count++
		}
	}
	switch {
	case count >= maxLinks:
		return fault.Conflict.Errorf("the auction %q has %d links, which is the limit; revoke some", v.Info.Name, count)
	case h.tx.Get(links.Bytes(link.Key)) != nil:
		return fault.Exists.Errorf("that link exists already")
	}
	kv.Save(h.tx, links.Bytes(link.Key), state)
	h.tx.Set(v.part(linksPart).Bytes(link.Key), nil)
	return nil
}

// links yields the keys of the auction's links, spent ones too.
func (v view) links() func(func([]byte) bool) {
	return func(yield func([]byte) bool) {
		table := v.part(linksPart)
		for key := range v.r.Scan(table, table.End()) {
			if !yield(key[len(table):]) {
				return
			}
		}
	}
}

func (h *host) unlink(v view, who string, key []byte) error {
	_, err := v.staff(who)
	switch {
	case err != nil:
		return err
	case len(key) == 0:
		h.dropLinks(v)
	case h.tx.Get(v.part(linksPart).Bytes(key)) == nil:
		return fault.NotFound.Errorf("the auction %q has no such link; it may have been revoked already", v.Info.Name)
	default:
		h.dropLink(v, key)
	}
	return nil
}

func (h *host) dropLinks(v view) {
	for key := range v.links() {
		h.dropLink(v, key)
	}
}

// dropOnceLinks ends the links that work once, which are those to the desk and to a guest's paddle.
func (h *host) dropOnceLinks(v view) {
	for key := range v.links() {
		if kv.Load[proto.AuctionLinkState](h.tx, links.Bytes(key)).GetExpires() != 0 {
			h.dropLink(v, key)
		}
	}
}

func (h *host) dropLink(v view, key []byte) {
	h.tx.Delete(links.Bytes(key))
	h.tx.Delete(v.part(linksPart).Bytes(key))
}

func findLink(r kv.Reader, stamp int64, key []byte) (*proto.AuctionLinkState, error) {
	link := kv.Load[proto.AuctionLinkState](r, links.Bytes(key))
	if link == nil || (link.Expires != 0 && stamp > link.Expires) {
		return nil, fault.Unidentified.Errorf("this link has been revoked, or has expired; ask the auctioneer for a new one")
	}
	return link, nil
}
