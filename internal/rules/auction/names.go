package auction

// This file is about what staff call bidders: finding one by a name as it was typed, and noting who has a paddle.

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

// paddleIn returns the number that a clerk has typed, or 0 if it is a name.
func paddleIn(text string) uint64 {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n > maxPaddle {
		return 0
	}
	return n
}

// seatFor finds the bidder that staff have named, under one version of the rules.
// From version 2 a number is only ever a paddle, and a name may be in any spelling.
func (v view) seatFor(rules uint32, text string) *proto.AuctionSeat {
	paddle := paddleIn(text)
	switch {
	case rules < 2:
		return cmp.Or(v.seatAt(paddle), v.seatNamed(text))
	case paddle != 0:
		return v.seatAt(paddle)
	default:
		return cmp.Or(v.seatNamed(text), v.seatLike(text))
	}
}

// doubtAbout says why a name that staff have given could mean two bidders, or returns nothing.
// That is so from version 2, if a user has the name of an earlier bidder and the two have not been merged.
func (v view) doubtAbout(rules uint32, text string) string {
	if rules < 2 {
		return ""
	}
	earlier := v.seatLike(text)
	if earlier == nil {
		return ""
	}
	user := cmp.Or(v.seatNamed(text), v.seatNamed(earlier.Name))
	other := v.successor(earlier).GetPaddle()
	if user == nil || user.Kind != proto.AuctionSeat_USER || user.Paddle == other {
		return ""
	}
	return fmt.Sprintf("%q could be paddle %d or paddle %d; give the paddle, or merge them if they are one person", text, other, user.Paddle)
}

// fold makes two spellings of a name equal if they differ only in case, spacing or width. Accents tell people apart, and stay.
func fold(name string) string {
	return strings.Join(strings.Fields(cases.Fold().String(norm.NFKC.String(name))), " ")
}

// indexName lets seatLike find a seat, unless an earlier one has a name like it.
func (s *sale) indexName(seat *proto.AuctionSeat) {
	hasName := seat.Kind != proto.AuctionSeat_GUEST && paddleIn(seat.Name) == 0
	if hasName && ruleset.Has(s.tx, 2) && s.seatLike(seat.Name) == nil {
		kv.SetNumber(s.tx, s.part(foldedPart).Text(fold(seat.Name)), seat.Paddle)
	}
}

// seatLike finds a bidder by any spelling of their name. It finds no guest, since a guest may give any name.
func (v view) seatLike(name string) *proto.AuctionSeat {
	return v.seatAt(kv.Number(v.r, v.part(foldedPart).Text(fold(name))))
}

// withContact adds to a seat the name and the contact that a guest gave or staff noted, which are kept out of the record.
func (v view) withContact(seat *proto.AuctionSeat) *proto.AuctionSeat {
	if seat.GetKind() != proto.AuctionSeat_USER {
		given := kv.Load[proto.AuctionSeat](v.r, v.part(contactsPart).Number(seat.Paddle))
		seat.GuestName = given.GetGuestName()
		seat.Contact = given.GetContact()
	}
	return seat
}

func (v view) label(paddle uint64) string { return Label(v.withContact(v.seatAt(paddle))) }

// Label returns what staff call a bidder. Guests choose their own names, so theirs are told apart by paddle.
func Label(seat *proto.AuctionSeat) string {
	if seat.GetKind() == proto.AuctionSeat_GUEST || seat.GetGuestName() != "" {
		return strings.TrimSpace(fmt.Sprintf("%s (paddle %d)", seat.GuestName, seat.Paddle))
	}
	return seat.GetName()
}

// Name returns a bidder's name, with no paddle. That of a guest's identity means nothing to people, and is never given.
func Name(seat *proto.AuctionSeat) string {
	if seat.GetKind() == proto.AuctionSeat_GUEST {
		return seat.GuestName
	}
	return cmp.Or(seat.GetGuestName(), seat.GetName())
}

func (h *host) describe(v view, who string, d *proto.AuctionAct_Describe) error {
	seat, err := v.buyerFor(who, d.Paddle)
	if err != nil {
		return err
	}
	if seat.Kind == proto.AuctionSeat_USER {
		return fault.Conflict.Errorf("paddle %d is the user %s, who keeps that name", seat.Paddle, seat.Name)
	}
	given := &proto.AuctionSeat{GuestName: strings.TrimSpace(d.Name), Contact: strings.TrimSpace(d.Contact)}
	kv.Save(h.tx, v.part(contactsPart).Number(seat.Paddle), given)
	return nil
}
