package browser

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/baton/baton"
)

func (h *hall) guest(name string) (*screen, string) {
	s := open(h.t, h.browser, phone, h.byWifi(h.gala.GuestLink(h.ctx)))
	return s, s.join(name)
}

// bidOn bids from the list, and returns to it once the bid is in.
func (s *screen) bidOn(lot, amount string) {
	s.t.Helper()
	s.press(fmt.Sprintf("[data-lot=%q]", lot))
	s.bid(amount)
	s.sees("#verdict", "is in")
	s.press("#back")
}

// dismisses checks the alerts, newest first, and that there are no others.
func (s *screen) dismisses(alerts ...string) {
	s.t.Helper()
	for _, text := range alerts {
		s.sees("#alert", text)
		s.press("#alert-close")
	}
	s.until("#app", "document.querySelector('#alert').hidden")
}

// awayFor closes the page while something happens.
func (s *screen) awayFor(meanwhile func()) {
	s.t.Helper()
	s.eval("Event.prototype.preventDefault = () => {}") // a phone that drops a page does not ask
	s.do(chromedp.Navigate("about:blank"))
	meanwhile()
	s.do(chromedp.Navigate("http://localhost:7400/auction/"))
}

// loseNextBid drops what the page sends of that size, until its link is next made.
func (s *screen) loseNextBid() {
	s.eval(`const send = WebSocket.prototype.send;
		WebSocket.prototype.send = function (data) {
			if (data.length > 128) WebSocket.prototype.send = send;
			else send.call(this, data);
		}`)
}

func TestABidderHearsWhatHappenedWhileTheyWereAway(t *testing.T) {
	t.Parallel()
	h := newHall(t, baton.Lot{ID: "1", Title: "Vase"}, baton.Lot{ID: "2", Title: "Jug"}, baton.Lot{ID: "3", Title: "Rug"},
		baton.Lot{ID: "4", Title: "Clock", Reserve: 500_00}, baton.Lot{ID: "5", Title: "Lamp"})
	ann, _ := h.guest("Ann")
	for _, lot := range []string{"1", "2", "3", "4"} {
		ann.bidOn(lot, "50")
	}
	ann.dismisses()

	var rival uint64
	ann.awayFor(func() {
		rival = h.floorBid("1", "42", 60)
		for b, err := range h.gala.Bids(h.ctx, "2") {
			h.must(err)
			h.must(h.gala.Void(h.ctx, b.ID, "meant for <b>another</b> lot"))
		}
		h.must(h.gala.Withdraw(h.ctx, "3"))
		h.must(h.gala.Hammer(h.ctx, "4"))
	})
	ann.sees("#alert", "(3 more)")
	ann.look("phone-news")
	ann.sees("#alert", "Lot 4 was not sold: no bid met its reserve")
	ann.press("#alert-close")
	ann.sees("#alert", "Lot 3 was withdrawn")
	ann.press("#alert-close")
	ann.look("phone-voided")
	ann.dismisses("Your bid of $50 on lot 2 was voided: Meant for <b>another</b> lot", "Outbid on lot 1: now $60")
	ann.awayFor(func() {})
	ann.dismisses()

	h.must(h.gala.Void(h.ctx, rival, "wrong paddle"))
	ann.dismisses("You lead on lot 1 again")
	h.must(h.gala.Hammer(h.ctx, "1"))
	ann.dismisses("You won lot 1")
	ann.awayFor(func() { h.must(h.gala.Reopen(h.ctx, "1")) })
	ann.dismisses("Lot 1 is open again")

	// A bid is held up, and is too low by the time that it arrives. Ann has gone back to the list.
	ann.press(`[data-lot="5"]`)
	ann.loseNextBid()
	ann.bid("20")
	ann.sees("#verdict", "Sending")
	ann.press("#back")
	h.floorBid("5", "42", 30)
	h.wifi.Cut()
	h.wifi.Mend()
	ann.sees("#alert", "Your bid of $20 on lot 5 was not taken. The bid is too low")
	h.floorBid("5", "43", 35)
	ann.sees("#alert", "The next bid is $36.")
	ann.look("phone-refused")
	ann.press("#alert-go")

	// Another never leaves the phone.
	ann.loseNextBid()
	ann.bid("40")
	ann.sees("#verdict", "Sending")
	ann.awayFor(func() {})
	ann.dismisses("Your bid of $40 on lot 5 does not stand")
}

func TestALinkForANewPhoneAsksBeforeItReplacesAGuest(t *testing.T) {
	t.Parallel()
	h := newHall(t, baton.Lot{ID: "1"})
	ann, annPaddle := h.guest("Ann")
	bo, boPaddle := h.guest("Bo")
	number, err := strconv.ParseUint(boPaddle, 10, 64)
	h.must(err)
	link := h.byWifi(h.gala.RekeyLink(h.ctx, number))

	follow := fmt.Sprintf("location.href = %q", link)
	ann.eval(follow)
	ann.sees("#door-text", "This phone is paddle "+annPaddle+", Ann. The link is meant for the new phone of paddle "+boPaddle)
	ann.look("phone-other-link")
	ann.press("#door-keep")
	ann.sees("#paddle", annPaddle)
	ann.bidOn("1", "10")
	bo.bidOn("1", "20")

	// The link has not been spent.
	ann.eval(follow)
	ann.press("#door-swap")
	ann.sees("#paddle", boPaddle)

	// The phone that lost its paddle says so, and can get another by the link that it first came by.
	bo.sees("#door-text", "Your paddle has moved to another phone")
	bo.do(chromedp.Reload())
	bo.sees("#door-text", "Your paddle has moved to another phone")
	bo.look("phone-moved")
	bo.press("#door-again")
	bo.press("#door-returning")
	bo.sees("#door-text", "give your name at the desk")
	bo.look("phone-returning")
	bo.press("#door-back")
	if paddle := bo.join("Bo"); paddle == boPaddle || paddle == annPaddle {
		t.Errorf("the new paddle is %s", paddle)
	}
}

// Whoever has pressed Bid has the pointer on Cancel. If news moved the buttons down, Confirm would come under it.
func TestNewsDoesNotMoveConfirmUnderThePointer(t *testing.T) {
	t.Parallel()
	for name, at := range map[string]size{"phone": phone, "desktop": desktop} {
		t.Run(name, func(t *testing.T) {
			h := newHall(t, baton.Lot{ID: "1", Title: "Vase"}, baton.Lot{ID: "2", Title: "Jug", Description: "Stoneware, with a chip."})
			ann, _ := h.guest("Ann")
			ann.bidOn("1", "50")
			ann.resize(at, "light")
			ann.press(`[data-lot="2"]`)
			ann.fill("#amount", "80")
			ann.eval(`const box = document.querySelector('#bid').getBoundingClientRect();
				globalThis.underPointer = () => document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2).id;`)
			ann.press("#bid")

			h.floorBid("1", "42", 60)
			ann.sees("#alert", "Outbid on lot 1")
			h.floorBid("2", "42", 20)
			ann.sees("#lot-note", "Next bid")
			ann.look(name + "-confirm-with-news")
			if id := ann.eval("return underPointer()"); id != "cancel" {
				t.Errorf("the pointer that pressed Bid is now on %q, want cancel", id)
			}
		})
	}
}
