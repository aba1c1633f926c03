package auction

import (
	"bytes"
	"cmp"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/ruleset"
)

const second = int64(time.Second)

// world is the hubs' state with one auction, "sale", which boss owns. It applies every command twice, as the log may.
type world struct {
	testing.TB
	tx          *scratch
	now         int64
	term        uint64
	authority   *proto.Authority
	creds       map[string]*identity.Creds
	incarnation uint64
}

func newWorld(t testing.TB) *world {
	w := olderWorld(t)
	w.upgrade()
	return w
}

// upgrade does what the hubs do once all of them know version 2 of the cluster's rules.
func (w *world) upgrade() {
	if err := ruleset.Raise(w.tx, 2); err != nil {
		w.Fatal(err)
	}
	Upgrade(w.tx)
}

// olderWorld is a cluster that still has a hub of the first release.
func olderWorld(t testing.TB) *world {
	w := &world{TB: t, tx: newScratch(), now: time.Now().UnixNano(), term: 1, creds: map[string]*identity.Creds{}}
	var err error
	if w.authority, err = identity.NewAuthority(time.Now()); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"boss", "ann", "bob", "cat", "dan", "hub"} {
		c := &identity.Creds{Name: name, Pin: identity.Pin(w.authority), Seed: identity.NewKey().Seed()}
		w.creds[name] = c
		identity.Change(w.tx, &proto.Identity{Name: name, Role: proto.Role_ROLE_USER, Key: identity.Public(c.Key()), Rights: identity.DefaultRights(w.tx)})
	}
	return w
}

// running returns a world whose auction has started, and which ann, bob and cat have joined.
func running(t testing.TB, terms *proto.AuctionTerms, lots ...*proto.AuctionLot) *world {
	w := newWorld(t)
	w.create(terms, lots...)
	for _, who := range []string{"ann", "bob", "cat"} {
		w.must(who, join())
	}
	w.must("boss", start())
	return w
}

func (w *world) create(terms *proto.AuctionTerms, lots ...*proto.AuctionLot) {
	terms.Currency, terms.Decimals, w.incarnation = "USD", 2, 0
	create := &proto.AuctionAct_Create{Terms: terms, Add: &proto.AuctionAct_Add{Lots: lots}}
	w.incarnation = w.must("boss", &proto.AuctionAct{Body: &proto.AuctionAct_Create_{Create: create}}).Incarnation
}

func (w *world) apply(c *proto.AuctionCommand) Result {
	result := Apply(w.tx, w.now, hubside.Begin(w.tx, w.now), c)
	if w.tx.err != nil {
		w.Fatal(w.tx.err)
	}
	return result
}

func (w *world) sign(who string, act *proto.AuctionAct) *proto.Signed {
	act.Auction, act.Incarnation, act.Nonce = "sale", w.incarnation, identity.Random(NonceBytes)
	signed, err := w.creds[who].Seal(ForAct, act)
	if err != nil {
		w.Fatal(err)
	}
	return signed
}

// submit does what a hub does with an act.
func (w *world) submit(signed *proto.Signed) Answer {
	w.Helper()
	acts := &proto.AuctionCommand_Acts{Acts: []*proto.Signed{signed}, Key: identity.Public(w.creds[signed.Signer].Key()), Term: w.term}
	command := &proto.AuctionCommand{Body: &proto.AuctionCommand_Acts_{Acts: acts}}
	result := w.apply(command)
	if result.Late != 0 {
		w.pass(0)
		result = w.apply(command)
	}
	first, again := result.Answers[0], w.apply(command).Answers[0]
	if again.Outcome.Duplicate = first.Outcome.Duplicate; !proto.Equal(first.Outcome, again.Outcome) || !proto.Equal(first.Mark, again.Mark) {
		w.Fatalf("an act got %v, and its repeat %v", first, again)
	}
	return first
}

func (w *world) must(who string, act *proto.AuctionAct) *proto.AuctionOutcome {
	w.Helper()
	outcome := w.submit(w.sign(who, act)).Outcome
	if outcome.Error != nil {
		w.Fatalf("%v: %v", act, outcome.Error)
	}
	return outcome
}

// fails checks that an act gets an error, and changes nothing that a member can see.
func (w *world) fails(code fault.Code, who string, act *proto.AuctionAct) {
	w.Helper()
	before := w.look("boss")
	if got := w.submit(w.sign(who, act)).Outcome; got.Error.GetCode() != string(code) || !proto.Equal(before, w.look("boss")) {
		w.Errorf("%s: %v got %v; want %s and no change", who, act.Body, got, code)
	}
}

// pass lets time go by, and has the leader look at its clock.
func (w *world) pass(d int64) {
	w.now += d
	for range 2 {
		w.apply(&proto.AuctionCommand{Body: &proto.AuctionCommand_Clock_{Clock: &proto.AuctionCommand_Clock{Term: w.term, Until: w.now}}})
	}
}

// bids checks a bid's verdict, which is written as its reason if it is refused and as its outcome if not.
func (w *world) bids(who, lot string, amount int64, want string) uint64 {
	w.Helper()
	return w.offers(who, &proto.AuctionAct_Bid{Lot: lot, Amount: amount}, want)
}

func (w *world) offers(who string, offer *proto.AuctionAct_Bid, want string) uint64 {
	w.Helper()
	outcome := w.must(who, bid(offer))
	if got := cmp.Or(outcome.Verdict.Reason, outcome.Verdict.Outcome); got != want {
		w.Errorf("%s's bid %v is %s, not %s", who, offer, got, want)
	}
	return outcome.Step
}

func (w *world) viewer(who string) Viewer {
	w.Helper()
	v, err := View(w.tx, who, "sale", 0)
	if err != nil {
		w.Fatal(err)
	}
	return v
}

func (w *world) look(who string) *proto.AuctionSnapshot {
	w.Helper()
	s, err := w.viewer(who).Look(&proto.AuctionFrame_Look{})
	if err != nil {
		w.Fatal(err)
	}
	return s
}

// stands checks every lot, each written as its status and then, if it has a price, who leads at what.
func (w *world) stands(want ...string) {
	w.Helper()
	var got []string
	for _, l := range w.look("boss").Lots {
		text := Word(l.Standing.Status)
		if Priced(l.Standing) {
			text += fmt.Sprint(" ", w.viewer("boss").label(l.Standing.Leader), " ", l.Standing.Price)
		}
		got = append(got, text)
	}
	if a, b := strings.Join(got, "; "), strings.Join(want, "; "); a != b {
		w.Errorf("the lots stand at %q, not %q", a, b)
	}
}

// left checks how many seconds each lot has.
func (w *world) left(want ...int64) {
	w.Helper()
	for i, l := range w.look("boss").Lots {
		if got := l.Standing.Closes - w.now; got != want[i]*second {
			w.Errorf("lot %s has %v left, not %d s", l.Lot.Id, time.Duration(got), want[i])
		}
	}
}

// prove signs as a node of that role.
func (w *world) prove(role proto.Role, mark *proto.AuctionMark) *proto.AuctionProof {
	hub := w.creds["hub"]
	chain, err := identity.Issue(w.authority, &proto.Identity{Name: hub.Name, Role: role, Key: identity.Public(hub.Key())}, nil, time.Unix(0, w.now))
	proof := new(proto.AuctionProof)
	if err == nil {
		proof.Mark, err = hub.Seal(ForProof, mark)
	}
	if err != nil {
		w.Fatal(err)
	}
	for block, rest := pem.Decode(chain); block != nil; block, rest = pem.Decode(rest) {
		proof.Certificates = append(proof.Certificates, block.Bytes)
	}
	return proof
}

// export closes the auction, and returns its record under the signature of a node of that role.
func (w *world) export(role proto.Role) string {
	w.Helper()
	w.must("boss", hammerOn(""))
	var text bytes.Buffer
	v := w.viewer("boss")
	out, err := NewExporter(&text, v.Info, identity.Pin(w.authority))
	for step := range kv.Records[proto.AuctionStep](w.tx, v.part(stepsPart), v.part(stepsPart).End()) {
		err = cmp.Or(err, out.Step(step, func(b *proto.Blob) ([]byte, error) { return ReadBlob(w.tx, b) }))
	}
	for l := range v.lots(0) {
		err = cmp.Or(err, out.Result(v.show(l, true), v.seatAt(l.Leader).GetName()))
	}
	_, head, refusal := v.Record(0)
	if err = cmp.Or(err, refusal, out.Head(w.prove(role, head))); err != nil {
		w.Fatal(err)
	}
	return text.String()
}

// verifies checks that an offline replay agrees with all that has happened.
func (w *world) verifies() {
	w.Helper()
	if _, err := Verify(strings.NewReader(w.export(proto.Role_ROLE_HUB)), identity.Pin(w.authority)); err != nil {
		w.Error(err)
	}
}

func bid(offer *proto.AuctionAct_Bid) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Bid_{Bid: offer}}
}

func join() *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Join{Join: &proto.AuctionAct_Plain{}}}
}

func start() *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Start_{Start: &proto.AuctionAct_Start{}}}
}

func hammerOn(lot string) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Close_{Close: &proto.AuctionAct_Close{Lot: lot}}}
}

func void(id uint64) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Void_{Void: &proto.AuctionAct_Void{Bid: id, Why: "a slip"}}}
}

func add(closes *proto.AuctionTime, lots ...*proto.AuctionLot) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Add_{Add: &proto.AuctionAct_Add{Lots: lots, Closes: closes}}}
}

func edit(e *proto.AuctionAct_Edit) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Edit_{Edit: e}}
}

func invite(clerks bool, who ...string) *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Invite_{Invite: &proto.AuctionAct_Invite{Names: who, Clerks: clerks}}}
}

func erase() *proto.AuctionAct {
	return &proto.AuctionAct{Body: &proto.AuctionAct_Delete{Delete: &proto.AuctionAct_Plain{}}}
}

func after(seconds int64) *proto.AuctionTime { return &proto.AuctionTime{After: seconds * second} }

// plain returns lots that open at 1.00.
func plain(ids ...string) (lots []*proto.AuctionLot) {
	for _, id := range ids {
		lots = append(lots, &proto.AuctionLot{Id: id, Start: 100})
	}
	return lots
}
