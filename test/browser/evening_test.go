package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/baton/baton"
)

// photo returns a small picture with that name.
func (s *screen) photo(name string) string {
	return write(s.t, name, "GIF89a\x01\x00\x01\x00\x80\x00\x00\x48\x60\x68\xff\xff\xff,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;")
}

// prints presses a button, and returns the text that it sends to the printer.
func (s *screen) prints(selector string) string {
	s.t.Helper()
	s.eval("globalThis.printed = ''; globalThis.print = () => { printed = document.querySelector('#paper').textContent; }")
	s.press(selector)
	s.until("body", "printed")
	return s.eval("return printed")
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %q", part, text)
		}
	}
}

func (h *hall) lot(id string) baton.LotView {
	h.t.Helper()
	l, err := h.gala.Lot(h.ctx, id)
	h.must(err)
	return l
}

func TestAnOrganiserCorrectsTheCatalogue(t *testing.T) {
	t.Parallel()
	h := newHall(t, baton.Lot{ID: "1", Title: "Vaze", Description: "Blue", Start: 10_00}, baton.Lot{ID: "2A", Title: "Jug", Start: 10_00}, baton.Lot{ID: "3", Title: "Rug"})
	h.floorBid("2A", "42", 10)
	desk := h.desk()

	desk.press("#open-catalogue")
	desk.upload("#catalogue-file", write(t, "lots.csv", "Lot,Title,Start\n1,Vase,15\n2a,Milk jug,20\n3,Rug,\n137,Crème brûlée for ten,30\n"))
	desk.sees("#catalogue-preview", "Title: “Vaze” → “Vase”")
	desk.upload("#catalogue-pictures", desk.photo("1.gif"), desk.photo("1_2.GIF"), desk.photo("9.gif"), desk.photo("IMG_7.gif"))
	desk.sees("#catalogue-note", "no lot has their name: 9.gif, IMG_7.gif")
	desk.sees("#catalogue-preview", "Start price stays $10, not $20: the lot has bids")
	desk.sees("#catalogue-add", "Add 1 lot, and update 2 lots")
	desk.look("desk-corrections")
	desk.press("#catalogue-add")
	desk.sees("#verdict", "Added 1 lot, and updated 2 lots")
	if vase, jug := h.lot("1"), h.lot("2A"); vase.Start != 15_00 || vase.Description != "Blue" || len(vase.Pictures) != 2 || jug.Title != "Milk jug" || jug.Start != 10_00 {
		t.Errorf("the lots are %+v and %+v", vase, jug)
	}

	desk.until("#lot-pictures img", "true")
	desk.press("#edit")
	desk.fill("#edit-reserve", "40.005"+kb.Enter)
	desk.sees("#edit-note", "Reserve: “40.005” is ambiguous")
	desk.look("desk-editor")
	desk.fill("#edit-reserve", "40")
	desk.fill("#edit-description", "Ｍｉｎｇ porcelain")
	desk.press("#edit-pictures [name=Remove]")
	desk.press("#edit-pictures [name=Remove]")
	desk.press("#edit-save")
	desk.sees("#lot-facts", "Reserve $40")
	if vase := h.lot("1"); len(vase.Pictures) != 0 || vase.Title != "Vase" {
		t.Errorf("the lot is %+v", vase)
	}
	desk.press("#withdraw")
	desk.press("#ask-yes")
	desk.press("#reopen")
	desk.press("#ask-yes")
	desk.sees("#verdict", "Lot 1 is open again")

	// A sheet's code leads a newcomer to its lot.
	desk.eval(`const send = fetch; globalThis.fetch = (url, options) => { globalThis.encoded = options.body; return send(url, options); }`)
	desk.press("#print-lots")
	sheets := desk.prints("#ask-yes")
	wantAll(t, sheets, "Lot 1Vase", "Bids from $15", "Lot 137")
	if strings.Contains(sheets, "$40") {
		t.Errorf("a sheet shows the reserve: %s", sheets)
	}
	ann := open(t, h.browser, phone, desk.eval("return encoded"))
	ann.join("Ann")
	ann.sees("#lot-title", "Crème brûlée")
	ann.bid("30")
	ann.sees("#verdict", "is in")
	ann.press("#back")
	for query, want := range map[string]string{"#137": "137", "ten CREME": "137", "ming": "1", "lot 2a": "2A", "１３７": "137", "#1": "1 137"} {
		ann.until("#search", fmt.Sprintf("(e.value = %q, e.dispatchEvent(new Event('input')))", query))
		ann.until("#lots", fmt.Sprintf("[...e.querySelectorAll('.lot')].map((lot) => lot.dataset.lot).join(' ') === %q", want))
	}
	ann.fill("#search", "rug")
	ann.press("#tab-mine")
	ann.until(`[data-lot="137"]`, "true")

	// Another desk revokes the link that is on show.
	desk.press("#open-invite")
	desk.until("#invite-code", "true")
	dead := desk.eval("return document.querySelector('#invite-link').value")
	h.must(h.gala.RevokeLinks(h.ctx))
	desk.sees("#invite-note", "has just been revoked")
	desk.press("#invite-close")
	desk.press("#open-invite")
	desk.until("#invite-link", fmt.Sprintf("e.value && e.value !== %q", dead))
}

func TestAnEveningFromTheFirstCallToTheLastPayment(t *testing.T) {
	t.Parallel()
	h := newHall(t, baton.Lot{ID: "1", Title: strings.Repeat("A week in a cottage by the sea, ", 12), Start: 12_345_50, Reserve: 12_345_50},
		baton.Lot{ID: "2", Title: "Jug", Start: 10_00}, baton.Lot{ID: "3", Title: "A new roof", Pledges: []int64{50_00, 100_00}})
	desk := h.desk()
	zoe, paddle := h.guest("Zoë Lee")
	desk.press("#open-checkout")
	desk.press("#open-charges")
	desk.fill("#charges-premium", "12,5")
	desk.fill("#charges-instructions", "Quote your paddle")
	desk.fill("#charges-link", "https://pay.example.org/gala"+kb.Enter)
	desk.until("#checkout", "!document.querySelector('#charges').open")
	desk.press("#checkout-close")
	desk.press("#open-screen")
	desk.until("#invite-open", "true")
	room := open(t, h.browser, laptop, desk.eval("return document.querySelector('#invite-link').value"))
	desk.press("#invite-close")

	// The room hears the calls, and a bid cancels one.
	desk.press("#call-once")
	room.sees("#call", "Going once")
	zoe.sees("#block", "Going once")
	zoe.press("#block")
	zoe.press("#bid")
	zoe.sees("#check-text", "Plus 12.5% buyer’s premium")
	zoe.press("#confirm")
	room.until("#call", "e.innerText === ''")
	zoe.press("#back")

	// A floor bid finds its buyer, and its answer is in view.
	desk.sees("#lot-next", "$12,445.50")
	desk.fill("#floor-bidder", "Mrs Grey"+kb.Enter)
	desk.sees("#ask-title", "“Mrs Grey” is new")
	desk.keys(kb.Enter)
	desk.sees("#lot-who", "Mrs Grey")
	desk.sees("#verdict", "Paddle 1004 bid $12,445.50")
	desk.until("#verdict", "e.getBoundingClientRect().bottom <= innerHeight && e.previousElementSibling.scrollHeight <= e.previousElementSibling.clientHeight")
	desk.keys("t")
	zoe.sees("#block", "Going twice")
	desk.look("desk-long-title")
	room.look("room")
	zoe.look("phone-called")
	zoe.press(".shortcut")
	zoe.press("#confirm")
	zoe.sees("#lot-badge", "You’re leading")
	desk.sees("#lot-price", "$12,545.50")

	// Nothing that was typed goes on to the next lot, and a reload stays there.
	desk.fill("#floor-bidder", "9")
	desk.press("#floor-maximum")
	desk.press("#hammer")
	desk.press("#ask-yes")
	room.sees("#previous", "Lot 1 sold to paddle "+paddle+" for $12,545.50")
	desk.until("#floor", "[...e.elements].every((field) => field.type === 'checkbox' ? !field.checked : !field.value)")
	desk.fill("#floor-bidder", "mrs  grey"+kb.Enter)
	desk.sees("#verdict", "Paddle 1004 bid $10")
	desk.fill("#floor-bidder", "#41"+kb.Tab+"20"+kb.Enter)
	desk.fill("#ask-name", "Zoe Lee"+kb.Enter)
	desk.sees("#lot-who", "Zoe Lee")
	desk.press("#hammer")
	desk.press("#ask-yes")
	desk.sees("#lot-title", "A new roof")
	desk.press(`[data-lot="2"]`)
	desk.do(chromedp.Reload())
	desk.sees("#lot-title", "Jug")
	room.sees("#lot-title", "A new roof")

	desk.press(`[data-lot="3"]`)
	desk.fill("#floor-bidder", "lee zoe"+kb.Tab+"50"+kb.Enter)
	desk.sees("#ask-fields", "Paddle "+paddle+", Zoë Lee")
	desk.look("desk-who")
	desk.keys(kb.Enter)
	desk.sees("#verdict", "Paddle 41 pledged $50")
	zoe.press("#next")
	zoe.look("phone-pledge")
	zoe.press("#pledge-amounts :last-child")
	zoe.press("#confirm")
	room.sees("#lot-price", "$150")
	zoe.press("#pledge-back")

	desk.press("#open-bidders")
	desk.sees("#bidders-list", "The same person as 41?")
	desk.look("desk-twins")
	desk.press(fmt.Sprintf("[data-paddle=%q] [name=Merge]", paddle))
	desk.keys(kb.Enter)
	desk.sees("#ask-fields", "Keep "+paddle+", and retire 41")
	desk.keys(kb.Enter)
	desk.sees("#bidders-note", "Paddle 41 is now part of paddle "+paddle)
	desk.press("#bidders-close")
	zoe.sees("#tab-won", "Won (2)")
	h.must(h.gala.Close(h.ctx))
	checkOut(desk, zoe, paddle)
}

// settles waits until the checkout takes input again.
func (s *screen) settles() {
	s.t.Helper()
	s.until("#checkout-panes", "!e.inert")
}

// checkOut takes a guest's payments, for 12,565.50 at the hammer, 150 in pledges and a premium of 1,570.69.
func checkOut(desk, guest *screen, paddle string) {
	guest.press("#tab-bill")
	guest.sees("#bill .due", "$14,286.19")
	guest.until("#pay-link", "e.href === 'https://pay.example.org/gala'")
	guest.look("phone-bill")

	desk.press("#open-checkout")
	desk.sees("#checkout-totals", "$14,286.19")
	desk.fill("#checkout-search", "zoe"+kb.Enter)
	desk.fill("#pay-amount", "20000"+kb.Enter)
	desk.sees("#account-note", "is too much")
	desk.fill("#pay-amount", "1400"+kb.Tab+"card"+kb.Enter)
	desk.sees("#account-bill .due", "$12,886.19")
	desk.settles()
	wantAll(desk.t, desk.prints("#print-bill"), "Bill · gala", "Zoë Lee", "$12,886.19", "Quote your paddle")
	desk.press("#void-1")
	desk.fill("#ask-why", "a zero short"+kb.Enter)
	desk.sees("#account-bill .struck", "a zero short")
	desk.settles()
	desk.fill("#pay-amount", "14000"+kb.Enter)
	desk.sees("#account-bill .due", "$286.19")
	desk.settles()
	desk.look("desk-checkout")
	desk.press("#pay-send")
	desk.sees("#buyers", "Paid")
	desk.settles()
	desk.press("#collect-all")
	desk.sees("#checkout-totals", "0 lots")
	desk.settles()
	wantAll(desk.t, desk.prints("#print-receipt"), "Received with thanks: $14,286.19.")
	guest.sees("#bill", "Paid in full")

	desk.press("#invoices")
	path := desk.downloaded("gala-invoices.csv")
	want := "\uFEFFpaddle,name,contact,lots,hammer,premium,tax,total,paid,due\n" + paddle + ",Zoë Lee,,1 2 3,12715.50,1570.69,0.00,14286.19,14286.19,0.00\n"
	if got, err := os.ReadFile(path); string(got) != want {
		desk.t.Errorf("%s has %q, %v", filepath.Base(path), got, err)
	}
	if got := desk.eval(`const {sentence} = await import('/auction/words.js');
		return sentence(new Error('guest-1x-1002 is out; see \x60baton auction list\x60; give one with --why; ask again'))`); got != "Paddle 1002 is out; ask again." {
		desk.t.Errorf("an error reads %q", got)
	}
}
