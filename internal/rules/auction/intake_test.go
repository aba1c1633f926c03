package auction

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/identity"
)

// largeAdd uploads a catalogue that spans several chunks, with a pledge lot and a picture in it.
func (w *world) largeAdd(prefix string, changes ...func(*proto.AuctionCatalogue)) *proto.AuctionAct_Add {
	keep := func(data []byte) *proto.Blob {
		name, err := blob.Keep(w.tx, w.now, data)
		if err != nil {
			w.Fatal(err)
		}
		return name
	}
	picture := &proto.AuctionPicture{Type: "image/png", Blob: keep(make([]byte, 2*blob.InlineSize))}
	catalogue := &proto.AuctionCatalogue{Next: 1}
	for i := range 3*FillLots + 7 {
		lot := &proto.AuctionLot{Id: fmt.Sprint(prefix, i), Title: "Lot", Description: strings.Repeat("x", 800), Pictures: []*proto.AuctionPicture{picture}}
		catalogue.Lots = append(catalogue.Lots, lot)
	}
	catalogue.Lots[FillLots].Pledges = []int64{500}
	for _, change := range changes {
		change(catalogue)
	}
	data, _ := proto.Marshal(catalogue)
	return &proto.AuctionAct_Add{Catalogue: keep(data), Update: len(changes) > 0}
}

// stocked has a large catalogue, and a bid on its lot a1.
func stocked(t *testing.T) *world {
	w := running(t, timedTerms(), &proto.AuctionLot{Id: "first", Title: "Lot"})
	w.must("boss", &proto.AuctionAct{Body: &proto.AuctionAct_Add_{Add: w.largeAdd("a")}})
	w.must("ann", bid(&proto.AuctionAct_Bid{Lot: "a1", Amount: 100}))
	return w
}

func (w *world) largeUpdate(changes ...func(*proto.AuctionCatalogue)) *proto.Signed {
	return w.sign("boss", &proto.AuctionAct{Body: &proto.AuctionAct_Add_{Add: w.largeAdd("a", changes...)}})
}

func retitle(c *proto.AuctionCatalogue) {
	for _, l := range c.Lots {
		l.Title = "Better lot"
	}
}

func (w *world) fillAll() {
	for range 4 { // one more than it takes
		w.fillSome()
	}
}

func (w *world) copy() *world {
	other := *w
	other.tx = &scratch{tree: w.tx.tree.Clone()}
	return &other
}

func (w *world) contents() map[string]string {
	all := map[string]string{}
	for key, value := range w.tx.Scan(nil, kv.Key{0xff}) {
		all[string(key)] = string(value)
	}
	return all
}

func (w *world) submitSurveyed(signed *proto.Signed, survey *proto.AuctionSurvey) *proto.AuctionOutcome {
	acts := &proto.AuctionCommand_Acts{Acts: []*proto.Signed{signed}, Key: identity.Public(w.creds[signed.Signer].Key()), Term: w.term, Survey: survey}
	return w.apply(&proto.AuctionCommand{Body: &proto.AuctionCommand_Acts_{Acts: acts}}).Answers[0].Outcome
}

func (w *world) fillSome() {
	w.apply(&proto.AuctionCommand{Body: &proto.AuctionCommand_Fill_{Fill: &proto.AuctionCommand_Fill{Auction: "sale", Lots: FillLots}}})
}

func timedTerms() *proto.AuctionTerms {
	return &proto.AuctionTerms{Currency: "USD", Decimals: 2, Closes: &proto.AuctionTime{After: 60 * second}, Stagger: second}
}

func TestAnIntakeEndsAsIfItsLotsHadBeenAddedAtOnce(t *testing.T) {
	fresh := newWorld(t)
	create := &proto.AuctionAct_Create{Terms: timedTerms(), Add: fresh.largeAdd("a")}
	selling := running(t, timedTerms(), &proto.AuctionLot{Id: "first", Title: "Lot"})
	add := selling.sign("boss", &proto.AuctionAct{Body: &proto.AuctionAct_Add_{Add: selling.largeAdd("a")}})
	lastLot := selling.sign("ann", bid(&proto.AuctionAct_Bid{Lot: fmt.Sprint("a", 3*FillLots+6), Amount: 100}))
	stock := stocked(t)
	renumber := func(c *proto.AuctionCatalogue) {
		c.Lots[0].Id = "new at the start"
		c.Lots[len(c.Lots)-1].Id = "new at the end"
	}
	for name, c := range map[string]struct {
		before *world
		act    *proto.Signed
		next   func(*world)
	}{
		"created":                  {fresh, fresh.sign("boss", &proto.AuctionAct{Body: &proto.AuctionAct_Create_{Create: create}}), (*world).fillAll},
		"updated":                  {stock, stock.largeUpdate(retitle), (*world).fillAll},
		"updated and added to":     {stock, stock.largeUpdate(retitle, renumber), (*world).fillAll},
		"added, and then a bid":    {selling, add, func(w *world) { w.submit(lastLot) }},
		"added, and then the time": {selling, add, func(w *world) { w.pass(61 * second) }},
	} {
		atOnce, staged := c.before.copy(), c.before.copy()
		want := atOnce.submitSurveyed(c.act, nil)
		got := staged.submitSurveyed(c.act, Survey(staged.tx, c.act))
		staged.fillSome()
		if want.Error != nil || !proto.Equal(got, want) || !Filling(staged.tx, "sale") {
			t.Fatalf("%s: the outcome is %v, and not %v, or all lots were stored at once", name, got, want)
		}
		c.next(atOnce)
		c.next(staged)
		if !maps.Equal(staged.contents(), atOnce.contents()) {
			t.Errorf("%s: the states differ", name)
		}
	}
}

func TestASurveyThatNoLongerFitsIsPassedOver(t *testing.T) {
	w := running(t, timedTerms(), &proto.AuctionLot{Id: "first", Title: "Lot"})
	large := w.sign("boss", &proto.AuctionAct{Body: &proto.AuctionAct_Add_{Add: w.largeAdd("a")}})
	survey := Survey(w.tx, large)
	w.must("boss", &proto.AuctionAct{Body: &proto.AuctionAct_Add_{Add: &proto.AuctionAct_Add{Lots: []*proto.AuctionLot{{Id: "a9", Title: "Lot"}}}}})
	if survey == nil || Survey(w.tx, large) != nil {
		t.Errorf("the survey was %v, and must now find the lot that is there already", survey)
	}
	if outcome := w.submitSurveyed(large, survey); outcome.Error.GetCode() != "exists" || len(w.look("boss").Lots) != 2 {
		t.Errorf("the outcome is %v", outcome)
	}
}

func TestABidAfterASurveyStillFixesItsLotsPrices(t *testing.T) {
	w := stocked(t)
	update := w.largeUpdate(func(c *proto.AuctionCatalogue) { c.Lots[2].Start = 900 })
	survey := Survey(w.tx, update)
	w.must("ann", bid(&proto.AuctionAct_Bid{Lot: "a2", Amount: 100}))
	if survey == nil || Survey(w.tx, update) != nil {
		t.Errorf("the survey was %v, and must now find the bid", survey)
	}
	if outcome := w.submitSurveyed(update, survey); outcome.Error.GetCode() != "conflict" {
		t.Errorf("the outcome is %v", outcome)
	}
}
