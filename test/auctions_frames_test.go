package test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/auction"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/test/rig"
)

// frameLog is a member who speaks frames, as a page does, and keeps every byte that it is sent.
type frameLog struct {
	t    *testing.T
	link *login.Link

	mu       sync.Mutex
	received []byte
}

func (r auctionRoom) logFrames(t *testing.T, who string) (*frameLog, *identity.Creds) {
	creds, err := credentials.Load(r.creds[who])
	auctionOK(t, err)
	link, err := login.Dial(rig.Context(t), r.Hubs[0].Address, creds)
	auctionOK(t, err)
	l, receiver := &frameLog{t: t, link: link}, new(sync.WaitGroup)
	receiver.Go(func() { _ = link.Serve(l.keep) }) // a call says so if the link ends
	t.Cleanup(func() {
		link.Close()
		receiver.Wait()
	})
	return l, creds
}

func (l *frameLog) keep(f *proto.Frame) {
	data, _ := proto.Marshal(f) // it was decoded, so it can be encoded
	l.mu.Lock()
	defer l.mu.Unlock()
	l.received = append(l.received, data...)
}

func (l *frameLog) call(name string, f *proto.AuctionFrame) *proto.AuctionFrame {
	f.Auction = name
	reply, err := l.link.Call(rig.Context(l.t), f.Frame())
	if reply == nil {
		l.t.Fatal(err)
	}
	l.keep(reply)
	return reply.GetAuction()
}

// askEverything makes each call that reads, whether it is allowed or not.
func (l *frameLog) askEverything(name string) {
	for _, f := range []*proto.AuctionFrame{
		{Body: &proto.AuctionFrame_Look_{Look: &proto.AuctionFrame_Look{}}},
		{Body: &proto.AuctionFrame_Look_{Look: &proto.AuctionFrame_Look{Lot: "1"}}},
		{Body: &proto.AuctionFrame_Bids_{Bids: &proto.AuctionFrame_Bids{Lot: "1"}}},
		{Body: &proto.AuctionFrame_Bids_{Bids: &proto.AuctionFrame_Bids{Lot: "2"}}},
		{Body: &proto.AuctionFrame_Seats_{Seats: &proto.AuctionFrame_Seats{}}},
		{Body: &proto.AuctionFrame_List_{}}, {Body: &proto.AuctionFrame_Record{}}, {Body: &proto.AuctionFrame_Results{}},
	} {
		l.call(name, f)
	}
}

func (l *frameLog) has(part []byte) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return bytes.Contains(l.received, part)
}

func (l *frameLog) knows(amount int64) bool {
	return l.has(binary.AppendUvarint(nil, uint64(amount))) || l.has([]byte(auction.Format(amount, 2)))
}

func checkAuctionSecrets(t *testing.T, r auctionRoom) {
	// Each is long enough not to turn up by chance in a hash or a signature.
	const reserve, maximum, unmet, absentee, voided = 712_345_678_901, 523_456_789_012, 334_567_890_123, 445_678_901_234, 656_789_012_345
	for _, kind := range []baton.AuctionKind{baton.English, baton.Vickrey} {
		ctx, name := rig.Context(t), "secret-"+string(kind)
		sale := startAuction(t, r.client("admin"), name, baton.AuctionConfig{Kind: kind, Lots: []baton.Lot{{ID: "1", Start: 100}, {ID: "2", Reserve: reserve}, {ID: "3"}}})
		joinAuction(t, r.client("bob"), name)
		ann := joinAuction(t, r.client("ann"), name)
		bob, creds := r.logFrames(t, "bob")
		for id, ref := range []group.Ref{{Realm: auction.Realm, Name: name}, group.Inbox("bob"), group.All} {
			read := &proto.GroupFrame_Read{Id: uint64(id + 1), Cursor: &proto.GroupCursor{Realm: ref.Realm, Group: ref.Name, Next: 1}}
			bob.link.Send((&proto.GroupFrame{Body: &proto.GroupFrame_Read_{Read: read}}).Frame())
			bob.link.Send((&proto.GroupFrame{Body: &proto.GroupFrame_Credit_{Credit: &proto.GroupFrame_Credit{Id: read.Id, Pages: group.ReadWindow}}}).Frame())
		}
		incarnation := bob.call(name, &proto.AuctionFrame{Body: &proto.AuctionFrame_Look_{Look: &proto.AuctionFrame_Look{}}}).GetSnapshot().Info.Incarnation
		offer := func(lot string, amount int64) {
			signed, err := creds.Seal(auction.ForAct, &proto.AuctionAct{Auction: name, Incarnation: incarnation, Nonce: identity.Random(16),
				Body: &proto.AuctionAct_Bid_{Bid: &proto.AuctionAct_Bid{Lot: lot, Amount: amount}}})
			auctionOK(t, err)
			if bob.call(name, &proto.AuctionFrame{Body: &proto.AuctionFrame_Act{Act: signed}}).GetOutcome().GetVerdict() == nil {
				t.Fatal("bob's bid got no verdict")
			}
		}
		taken := map[baton.AuctionKind]baton.BidOutcome{baton.English: baton.BidLeading, baton.Vickrey: baton.BidAccepted}[kind]
		offer("1", 200)
		wantVerdict(t, ann, baton.Bid{Lot: "1", Amount: maximum}, taken)
		wantVerdict(t, ann, baton.Bid{Lot: "2", Amount: unmet}, taken)
		wantVerdict(t, sale, baton.Bid{Lot: "3", Amount: absentee, For: "Mrs Brown"}, taken)
		auctionOK(t, sale.Void(ctx, wantVerdict(t, ann, baton.Bid{Lot: "1", Amount: voided}, taken).ID, "a slip"), sale.Edit(ctx, "2", baton.LotEdit{Title: new("Rug")}))
		offer("1", 1)
		offer("2", 900)
		bob.askEverything(name)
		auctionOK(t, sale.Close(ctx))
		bob.askEverything(name)
		closed, _ := proto.Marshal(&proto.AuctionEvent{Kind: proto.AuctionEvent_CLOSED, Info: bob.call(name,
			&proto.AuctionFrame{Body: &proto.AuctionFrame_Look_{Look: &proto.AuctionFrame_Look{}}}).GetSnapshot().Info})
		rig.Until(t, "bob has the last event, and his notice", func() bool {
			return bob.has(closed) && (kind != baton.English || bob.has([]byte("you have been outbid")))
		})

		staff, _ := r.logFrames(t, "admin")
		staff.askEverything(name)
		for _, secret := range []int64{reserve, maximum, unmet, absentee, voided} {
			if bob.knows(secret) || !staff.knows(secret) {
				t.Errorf("%s: of %d, a bidder was told: %v, and the auctioneer: %v", kind, secret, bob.knows(secret), staff.knows(secret))
			}
		}
		if bob.has([]byte("Mrs Brown")) || !staff.has([]byte("Mrs Brown")) {
			t.Errorf("%s: a floor bidder's name is not for the auctioneer alone", kind)
		}
	}
}

// openLink does what a browser does with a link, and keeps the new identity under a nickname.
func (r auctionRoom) openLink(t *testing.T, url, nickname string) error {
	link, err := auction.ParseLink(url)
	auctionOK(t, err)
	conn, err := wire.Dial(rig.Context(t), r.Hubs[0].Address, wire.ClientRoute, credentials.DialConfig(link.Pin, func(*proto.Identity) error { return nil }))
	auctionOK(t, err)
	defer conn.Close()
	_, err = conn.Receive()
	auctionOK(t, err)
	once, key := ed25519.NewKeyFromSeed(link.Secret), identity.NewKey()
	e := &proto.AuctionEnrol{LinkKey: identity.Public(once), Key: identity.Public(key), Name: nickname, Contact: "555 0100"}
	e.Signature = identity.Sign(once, auction.ForLink, link.Pin, e.Key, []byte(e.Name), []byte(e.Contact))
	conn.Send((&proto.AuctionFrame{Body: &proto.AuctionFrame_Enrol{Enrol: e}}).Frame())
	f, err := conn.Receive()
	if err != nil {
		return err
	}
	r.creds[nickname] = filepath.Join(r.Home, nickname)
	return credentials.Save(&identity.Creds{Name: f.GetIdentity().GetIdentity().GetName(), Role: "user", Pin: link.Pin, Seed: key.Seed()}, r.creds[nickname])
}

func checkAuctionGuests(t *testing.T, r auctionRoom) {
	r.Run("auction", "create", "hall", "--private")
	r.Run("auction", "create", "other")
	door, desk := r.Run("auction", "invite", "hall", "--link"), r.Run("auction", "desk", "hall")
	if base := "http://" + r.Hubs[0].Address; !strings.HasPrefix(door, base+"/auction/#") || !strings.HasPrefix(desk, base+"/auction/desk#") {
		t.Errorf("the links are %s and %s", door, desk)
	}
	auctionOK(t, r.openLink(t, door, "Zoe"), r.openLink(t, desk, "Desk"))
	r.as("ann").Fails(77, "not been invited", "auction", "join", "hall")
	r.as("Zoe").Fails(77, "lacks the right", "auction", "join", "other")

	page, _ := r.logFrames(t, "Desk")
	file := blob.Pack([]byte("Lot;Title;Start\n27A;Vase;12,50\n"))
	lots := page.call("hall", &proto.AuctionFrame{Body: &proto.AuctionFrame_Parse_{Parse: &proto.AuctionFrame_Parse{File: file}}}).GetCatalogue().GetLots()
	if len(lots) != 1 || lots[0].Id != "27A" || lots[0].Start != 1250 {
		t.Errorf("the desk's spreadsheet reads as %v", lots)
	}
	r.as("Desk").Run("auction", "add", "hall", "27A", "--start", "12.50")
	r.as("Desk").Run("auction", "start", "hall")
	r.as("Zoe").Run("auction", "bid", "hall", "27A", "20")

	auctionOK(t, r.openLink(t, r.Run("auction", "invite", "hall", "--rekey", "1001"), "her new phone"))
	r.as("her new phone").Fails(1, "not_raised", "auction", "bid", "hall", "27A", "20")
	r.as("Zoe").Fails(77, "current key", "auction", "bid", "hall", "27A", "30")
	r.Run("auction", "invite", "hall", "--revoke", door)
	for _, url := range []string{door, desk} {
		if err := r.openLink(t, url, "Eve"); !errors.Is(err, fault.Unidentified) {
			t.Errorf("a link that is revoked or spent gives %v", err)
		}
	}
	r.Run("auction", "close", "hall")
	if got := r.Run("auction", "results", "hall"); !strings.HasSuffix(got, "27A,,sold,Zoe (paddle 1001),12.50,1") {
		t.Errorf("the results are:\n%s", got)
	}
	if !slices.ContainsFunc(auctionJSON(t, r.Run("auction", "bidders", "hall", "--json")), func(b map[string]any) bool {
		return fmt.Sprint(b["paddle"], " ", b["guest_name"], " ", b["contact"]) == "1001 Zoe 555 0100"
	}) {
		t.Error("the auctioneer cannot see the guest's contact")
	}
	verifyAuction(t, r.client("Desk"), "hall")
}
