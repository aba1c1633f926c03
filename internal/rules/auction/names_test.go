package auction

import (
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// user makes an identity.
func (w *world) user(name string) {
	c := &identity.Creds{Name: name, Pin: identity.Pin(w.authority), Seed: identity.NewKey().Seed()}
	w.creds[name] = c
	identity.Change(w.tx, &proto.Identity{Name: name, Role: proto.Role_ROLE_USER, Key: identity.Public(c.Key()), Rights: identity.DefaultRights(w.tx)})
}

func TestAUserDoesNotTakeOverAFloorBidder(t *testing.T) {
	for how, enter := range map[string]func(w *world, who string){
		"joining":    func(w *world, who string) { w.must(who, join()) },
		"as a clerk": func(w *world, who string) { w.must("boss", invite(true, who)) },
		"as the owner": func(w *world, who string) {
			w.amend("dan", promote)
			if err := w.gives(who); err != nil {
				w.Fatal(err)
			}
			w.must(who, invite(true, "boss")) // who is to export the record
		},
	} {
		for _, name := range []string{"41", "eve"} {
			t.Run(name+" "+how, func(t *testing.T) {
				w := running(t, &proto.AuctionTerms{}, plain("1")...)
				w.user(name)
				floor := w.floor("1", name, 777_00)
				enter(w, name)
				if seen := w.look(name); seen.Seat.Paddle == floor || seen.Lots[0].MyAmount != 0 {
					t.Errorf("the user sees %v", seen)
				}
				if seat := w.viewer(name).seatAt(floor); !onFloor(seat) {
					t.Errorf("the floor bidder has become %v", seat)
				}
				w.verifies()
			})
		}
	}
}

func TestANumberIsAPaddleAndNotAUser(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1")...)
	w.user("42")
	w.must("boss", invite(false, "42"))
	w.must("42", join())
	own := w.look("42").Seat.Paddle
	w.fails(fault.NotFound, "boss", remove("42"))
	if got := w.floor("1", "42", 500); got != 42 {
		t.Errorf("a bid for paddle 42 goes to %d", got)
	}
	w.must("boss", remove("42"))
	if got := w.look("42").Seat.GetPaddle(); got != own {
		t.Errorf("the user had paddle %d, and now has %d", own, got)
	}
	w.verifies()
}

func TestRemovingAFloorBidderIsNothingToAUserOfThatName(t *testing.T) {
	w := running(t, &proto.AuctionTerms{}, plain("1")...)
	w.user("41")
	w.floor("1", "41", 500)
	w.must("boss", remove("41"))
	w.viewer("41")
	w.must("boss", invite(false, "41"))
	w.must("41", join())
	w.offers("boss", &proto.AuctionAct_Bid{Lot: "1", Amount: 900, Bidder: "41"}, "removed")
	w.verifies()
}

func TestANameThatTwoBiddersHaveIsRefusedUntilTheyAreMerged(t *testing.T) {
	for _, typed := range []string{"dan", "Dan"} {
		w := running(t, &proto.AuctionTerms{}, plain("1")...)
		floor := w.floor("1", typed, 500)
		w.must("dan", join())
		own := w.look("dan").Seat.Paddle
		w.offers("boss", &proto.AuctionAct_Bid{Lot: "1", Amount: 900, Bidder: "dan"}, "ambiguous")
		w.fails(fault.Conflict, "boss", remove("dan"))
		if typed == "dan" {
			w.fails(fault.Conflict, "boss", remove("DAN"))
		}
		w.must("boss", merge(floor, own))
		if got := w.floor("1", "dan", 900); got != own {
			t.Errorf("after the merge, the bid goes to paddle %d and not %d", got, own)
		}
		w.verifies()
	}
}

func TestRemoveTakesANameHoweverItIsTyped(t *testing.T) {
	for _, typed := range []string{"dan", "Dan"} {
		w := running(t, &proto.AuctionTerms{}, plain("1")...)
		w.floor("1", typed, 500)
		w.must("boss", invite(false, "dan"))
		w.must("boss", remove("dan")) // the invitation comes first
		w.offers("boss", &proto.AuctionAct_Bid{Lot: "1", Amount: 600, Bidder: typed}, Leading)
		w.must("boss", remove("DAN"))
		w.offers("boss", &proto.AuctionAct_Bid{Lot: "1", Amount: 700, Bidder: typed}, "removed")
		w.verifies()
	}
}

func TestVersion1ReadsNamesAsTheFirstReleaseDoes(t *testing.T) {
	w := olderWorld(t)
	w.create(&proto.AuctionTerms{}, plain("1")...)
	w.must("boss", start())
	w.user("41")
	w.user("42")
	w.floor("1", "41", 500)
	w.must("41", join())
	w.must("42", join())
	if got := w.floor("1", "42", 900); got != w.look("42").Seat.Paddle {
		t.Errorf("an older hub would not give the bid to paddle %d", got)
	}
	w.floor("1", "Mrs Grey", 20_00)
	w.fails(fault.NotFound, "boss", remove("mrs grey"))

	w.upgrade()
	if got := w.look("41").Seat.GetPaddle(); got != 41 {
		t.Errorf("the user who had paddle 41 now has %d", got)
	}
	w.verifies()
}
