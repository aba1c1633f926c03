package hubside

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// sharer is a connection whose session ends with it, and has one shared subscription.
type sharer struct {
	*device
	// told is what its saves say.
	told *proto.MQTTSharer
}

func debt(token, first, end uint64) *proto.MQTTDebt {
	return &proto.MQTTDebt{Token: token, First: first, End: end}
}

func onwards(token, first uint64) *proto.MQTTDebt { return debt(token, first, math.MaxUint64) }

// share connects a sharer at the door whose number is its token.
func (h *hubs) share(who, filter string, token uint64, qos uint32) sharer {
	return h.shareBy(who, nil, filter, token, qos)
}

// shareBy is share with a bearer key.
func (h *hubs) shareBy(who string, bearer []byte, filter string, token uint64, qos uint32) sharer {
	d := h.connectBy(who, bearer, token, &proto.MQTTRequest_Open{Client: strconv.FormatUint(token, 10)})
	s := sharer{d, &proto.MQTTSharer{Subscription: "$share/crew/" + filter, Token: token, Qos: qos, Owed: []*proto.MQTTDebt{onwards(token, 1)}}}
	d.save(nil, &proto.MQTTRequest_Save{Shares: []*proto.MQTTSharer{s.told}})
	return s
}

func (h *hubs) post(text string) { Begin(h, h.now).Send(h.labelled(text), nil) }

// inherits saves, and checks the debts that a repeat of that is answered with. Each is written as TOKEN:FIRST-END.
func (s sharer) inherits(want ...string) *proto.MQTTEstate {
	s.h.t.Helper()
	e := s.h.mqtt(nil, s.save(nil, &proto.MQTTRequest_Save{Shares: []*proto.MQTTSharer{s.told}})).Estate
	var got []string
	for _, debt := range e.GetDebts() {
		got = append(got, fmt.Sprintf("%d:%d-%d", debt.Token, debt.First, debt.End))
	}
	if !slices.Equal(got, want) {
		s.h.t.Fatalf("the sharer %d has inherited %v, want %v", s.told.Token, got, want)
	}
	return e
}

func (s sharer) end() {
	s.save(nil, &proto.MQTTRequest_Save{Shares: []*proto.MQTTSharer{s.told}, Parting: new(proto.MQTTParting)})
}

func TestWhatASharerLeavesGoesToOneOtherUntilNoneIsLeft(t *testing.T) {
	h := newFleet(t, nil)
	one, two := h.share("ann", "t", 1, 1), h.share("ann", "t", 2, 1)
	h.post("t:a t:b t:c t:d t:e") // the entries 3 and 5 are for one
	one.told.Flying, one.told.Owed = []*proto.MQTTDebt{debt(1, 3, 4)}, []*proto.MQTTDebt{onwards(1, 4)}
	one.inherits()
	three, four := h.share("ann", "t", 3, 1), h.share("ann", "t", 4, 1)
	h.pass(15*time.Second, 2, 3, 4) // its door has died
	if heirs := h.renew(3, new(proto.MQTTRequest_Renew)).Heirs; !slices.Equal(heirs, []uint64{three.open.Connection}) {
		t.Fatalf("the door was told of the heirs %v", heirs)
	}
	three.inherits("1:3-4", "1:4-6")
	four.inherits()

	three.end() // without having heard
	e := four.inherits("1:3-4", "1:4-6")
	four.told.Heard, four.told.Owed = e.Number, []*proto.MQTTDebt{debt(1, 5, 6), onwards(4, 7)}
	two.end()
	four.inherits() // it has one to finish first
	four.told.Owed = four.told.Owed[1:]
	four.inherits("2:2-7")

	five := h.share("ann", "t", 5, 1)
	four.end()
	five.end()
	if g := h.fleetRecord(); g.Sessions+g.SessionBytes != 0 || h.keysIn(estates) != 0 {
		t.Errorf("something is left, and the record is %v", g)
	}
}

func TestASharerThatUnsubscribesKeepsOnlyWhatIsUnderWay(t *testing.T) {
	for _, completes := range []bool{true, false} {
		h := newFleet(t, nil)
		one, two := h.share("ann", "t", 1, 1), h.share("ann", "t", 2, 1)
		h.post("t:a t:b t:c t:d")
		one.told.Left, one.told.Flying, one.told.Owed = true, []*proto.MQTTDebt{debt(1, 3, 4)}, []*proto.MQTTDebt{onwards(1, 4)}
		one.inherits()
		one.inherits() // as after a save whose answer was lost
		two.told.Heard = two.inherits("1:4-6").Number
		two.inherits()
		if completes {
			one.save(nil, &proto.MQTTRequest_Save{Parting: new(proto.MQTTParting)})
			two.inherits()
		} else {
			one.end()
			two.inherits("1:3-4")
		}
	}
}

func TestAnEstateWaitsForASharerThatWouldLoseNoneOfIt(t *testing.T) {
	h := newFleet(t, nil)
	h.join(nil, "bob")
	h.setRight("bob", "sub:ops:job/b")
	one, narrow, careless, able := h.share("ann", "job/+", 1, 1), h.share("bob", "job/+", 2, 1), h.share("ann", "job/+", 3, 0), h.share("ann", "job/+", 4, 1)
	h.post("job/a:x job/a:x job/a:x")
	one.end()
	narrow.inherits()
	careless.inherits()
	careless.end() // and leaves nothing
	able.inherits("1:3-6")
	able.end()
	narrow.inherits("4:3-5", "1:3-6")
}

func TestASharerCannotLeaveWhatItWasNeverGiven(t *testing.T) {
	h := newFleet(t, nil)
	one := h.share("ann", "t", 1, 1)
	h.post("t:a t:b")
	forger := h.share("ann", "t", 2, 1)
	h.connect("ann", 1, lasting("twin")).save(fault.Protocol, &proto.MQTTRequest_Save{Shares: []*proto.MQTTSharer{one.told}})
	forger.told.Owed = []*proto.MQTTDebt{debt(1, 1, 9), debt(2, 1, 3)}
	forger.told.Estate = &proto.MQTTEstate{Number: 99, Debts: forger.told.Owed}
	forger.end()
	one.inherits()
}
