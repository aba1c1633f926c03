package station

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
)

// keyCaller returns a caller that has shown an admin's key with these rights, and the client's end of its link.
func keyCaller(t *testing.T, rights ...string) (*caller, *wire.Conn) {
	text, hash := identity.NewBearerKey("root")
	creds, err := identity.ParseBearerKey(text, nil)
	if err != nil {
		t.Fatal(err)
	}
	public := identity.Public(creds.Key())
	admin := &proto.Identity{Name: "root", Role: proto.Role_ROLE_ADMIN, BearerKeys: []*proto.BearerKey{{Hash: hash, Rights: rights}}}
	id, err := identity.Through(admin, public, 1)
	if err != nil {
		t.Fatal(err)
	}
	theirs, ours := wire.Pipe()
	c := &caller{Peer: wire.NewPeer(ours, 1), bearer: public}
	c.id.Store(id)
	t.Cleanup(c.Close)
	t.Cleanup(theirs.Close)
	return c, theirs
}

func groupSend(realm, name string) *proto.Frame {
	return (&proto.GroupSend{Ticket: 7, Origin: &proto.GroupOrigin{Realm: realm, Group: name}}).Frame()
}

func groupRead(realm, name string) *proto.Frame {
	read := &proto.GroupFrame_Read{Id: 8, Cursor: &proto.GroupCursor{Realm: realm, Group: name}}
	return (&proto.GroupFrame{Body: &proto.GroupFrame_Read_{Read: read}}).Frame()
}

func groupChange(realm, name string) *proto.Frame {
	change := &proto.GroupChange{Origin: &proto.GroupOrigin{Realm: realm, Group: name}}
	return (&proto.GroupFrame{Body: &proto.GroupFrame_Change{Change: change}}).Frame()
}

func groupQuery(name string) *proto.Frame {
	return (&proto.GroupFrame{Body: &proto.GroupFrame_Query{Query: &proto.GroupQuery{Group: name}}}).Frame()
}

func auctionAct(outer, signed string) *proto.Frame {
	payload, _ := proto.Marshal(&proto.AuctionAct{Auction: signed})
	return (&proto.AuctionFrame{Auction: outer, Body: &proto.AuctionFrame_Act{Act: &proto.Signed{Payload: payload}}}).Frame()
}

func auctionList(after string) *proto.Frame {
	return (&proto.AuctionFrame{Body: &proto.AuctionFrame_List_{List: after}}).Frame()
}

func lockList(list *proto.LockQuery_List) *proto.Frame {
	return (&proto.LockQuery{Body: &proto.LockQuery_List_{List: list}}).Frame()
}

func TestAKeyReachesOnlyWhatItsRightsName(t *testing.T) {
	const nobody = "" // no right lets a key do it
	look := &proto.AuctionFrame{Auction: "a", Body: &proto.AuctionFrame_Look_{}}
	results := &proto.AuctionFrame{Auction: "a", Body: &proto.AuctionFrame_Results{}}
	table := []struct {
		frame *proto.Frame
		// needs is the one right that allows the frame. One that ends in a colon stands for any right of that service.
		needs string
	}{
		{lockList(&proto.LockQuery_List{}), "lock:"},
		{lockList(&proto.LockQuery_List{Forced: true}), nobody},
		{(&proto.LockQuery{Body: &proto.LockQuery_Unlock{Unlock: &proto.LockUnlock{Names: []string{"a"}}}}).Frame(), "lock:a"},
		{(&proto.LockQuery{Body: &proto.LockQuery_Observe_{Observe: &proto.LockQuery_Observe{Name: "a"}}}).Frame(), "lock:a"},

		{groupQuery(""), "group:"},
		{groupQuery("a"), "group:a"},
		{groupChange("", "a"), "group:a"},
		{groupChange("auction", "a"), nobody},
		{groupSend("", "a"), "group:a"},
		{groupSend("", "all"), nobody},
		{groupSend("inbox", "a"), "send:a"},
		{(&proto.GroupFrame{Body: &proto.GroupFrame_Mark{Mark: &proto.GroupMark{Cursor: &proto.GroupCursor{Group: "a"}}}}).Frame(), "group:a"},
		{groupRead("", "a"), "group:a"},
		{groupRead("", "all"), "group:"},
		{groupRead("auction", "a"), "auction:a"},
		{groupRead("inbox", "root"), nobody},
		{groupRead("lock", "a"), nobody},

		{auctionList(""), "auction:"},
		{look.Frame(), "auction:a"},
		{results.Frame(), "auction:a"},
		{auctionAct("a", "a"), "auction:a"},
		{auctionAct("a", "b"), nobody},
		{auctionAct("b", "a"), nobody},

		{(&proto.AgentAsk{Body: &proto.AgentAsk_Submit{}}).Frame(), "agent:"},
		{(&proto.AgentAsk{Body: &proto.AgentAsk_Blob{}}).Frame(), "agent:"},
		{(&proto.AgentAsk{Body: &proto.AgentAsk_Show{}}).Frame(), "agent:"},
		{(&proto.AgentAsk{Body: &proto.AgentAsk_Follow_{}}).Frame(), "agent:"},
		{(&proto.AgentAsk{Body: &proto.AgentAsk_Cancel{}}).Frame(), "agent:"},
		{(&proto.AgentAsk{Body: &proto.AgentAsk_Urgency_{}}).Frame(), "agent:"},
		{(&proto.AgentAsk{Body: &proto.AgentAsk_Retry_{}}).Frame(), "agent:"},
		{(&proto.AgentAsk{Body: &proto.AgentAsk_Search_{}}).Frame(), "agent:"},
		{(&proto.AgentAsk{Body: &proto.AgentAsk_Sites{}}).Frame(), "agent:"},
		{(&proto.AgentAsk{Body: &proto.AgentAsk_Schedules{}}).Frame(), "agent:"},
		{(&proto.AgentAsk{Body: &proto.AgentAsk_Unschedule{}}).Frame(), "agent:"},
	}
	for _, service := range []string{"lock", "group", "auction", "agent", "send", "metrics"} {
		for _, right := range []string{service + ":a", service + ":b", service + ":all"} {
			c, _ := keyCaller(t, right)
			rights, _ := c.keyRights()
			for _, row := range table {
				allowed := row.needs == right || row.needs == service+":"
				err := rights.check(row.frame)
				if allowed && err != nil || !allowed && !errors.Is(err, fault.Denied) {
					t.Errorf("with %s, %v gives %v", right, row.frame, err)
				}
			}
			if err := c.allowLock("a"); (err == nil) != (right == "lock:a") {
				t.Errorf("with %s, the lock a gives %v", right, err)
			}
		}
	}
}

// everyKind makes a frame each kind that the protocol has, in turn, and calls visit. Holder is the frame, or a part of it.
func everyKind(holder protoreflect.Message, path string, visit func(kind string)) {
	body := holder.Descriptor().Oneofs().ByName("body")
	if body == nil || strings.Count(path, ".") >= 2 && path != ".agent.ask" {
		visit(path[1:])
		return
	}
	visit(path[min(1, len(path)):] + ".") // one with no body, as a kind from a newer baton is read
	for i := range body.Fields().Len() {
		field := body.Fields().Get(i)
		holder.Set(field, holder.NewField(field))
		if field.Message() == nil {
			visit(path[1:] + "." + string(field.Name()))
		} else {
			everyKind(holder.Get(field).Message(), path+"."+string(field.Name()), visit)
		}
	}
}

func TestEvenAnAdminsKeyIsRefusedAnyOtherKindOfFrame(t *testing.T) {
	want := []string{
		"lock_up.", "lock_up.request", "lock_up.release", "lock_up.attach", "lock_up.leave", "lock_query.list",
		"lock_query.basis", "lock_query.unlock", "lock_query.observe", "group.mark",
		"group.change", "group.clock", "group.send", "group.mqtt", "group.outlook", "group.query", "group.read", "group.retained", "group.credit", "group.stop",
		"auction.act", "auction.look", "auction.list", "auction.results",
		"agent.ask.submit", "agent.ask.blob", "agent.ask.follow", "agent.ask.cancel", "agent.ask.show",
		"agent.ask.urgency", "agent.ask.retry", "agent.ask.search", "agent.ask.sites", "agent.ask.schedules", "agent.ask.unschedule",
	}
	c, _ := keyCaller(t)
	rights, _ := c.keyRights()
	var known []string
	f := new(proto.Frame)
	everyKind(f.ProtoReflect(), "", func(kind string) {
		// An empty frame of a known kind may be refused for its empty name, but is not denied.
		if !errors.Is(rights.check(f), fault.Denied) {
			known = append(known, kind)
		}
	})
	slices.Sort(known)
	slices.Sort(want)
	if !slices.Equal(known, want) {
		t.Errorf("a key may send\n%q; want\n%q", known, want)
	}
}

func TestARefusedFrameIsAnsweredAndLeavesTheLinkOpen(t *testing.T) {
	c, client := keyCaller(t, "group:a")
	answerTo := func(f *proto.Frame) *proto.GroupFrame {
		if c.admitFrame(f) {
			t.Fatalf("%v is admitted", f)
		}
		answer, err := client.Receive()
		if err != nil {
			t.Fatal(err)
		}
		return answer.GetGroup()
	}
	if sent := answerTo(groupSend("", "b")).GetSent(); sent.GetTicket() != 7 || !errors.Is(fault.Decode(sent.GetError()), fault.Denied) {
		t.Errorf("a batch gets %v", sent)
	}
	if page := answerTo(groupRead("", "b")).GetPage(); page.GetId() != 8 || !errors.Is(fault.Decode(page.GetError()), fault.Denied) {
		t.Errorf("a read gets %v", page)
	}
	if !c.admitFrame(groupSend("", "a")) || c.Err() != nil {
		t.Errorf("the link no longer serves: %v", c.Err())
	}
}

// listing is one service's way to page through names.
type listing struct {
	ask func(after string) *proto.Frame
	// hubs answers a request from page, which gives the names after one, and the place to go on from.
	hubs func(request *proto.Frame, page func(after string) ([]string, string)) *proto.Frame
	// read returns what a client makes of a reply.
	read func(reply *proto.Frame) (names []string, next string)
}

func namesOf[T named](things []T) (names []string) {
	for _, thing := range things {
		names = append(names, thing.GetName())
	}
	return names
}

var listings = map[string]listing{
	identity.Lock: {
		func(after string) *proto.Frame { return lockList(&proto.LockQuery_List{After: after}) },
		func(request *proto.Frame, page func(string) ([]string, string)) *proto.Frame {
			names, next := page(request.GetLockQuery().GetList().After)
			l := &proto.LockQuery_Listing{Next: next, Limits: []*proto.LockLimit{{Name: names[0]}}}
			for _, name := range names[1:] {
				l.Parties = append(l.Parties, &proto.LockParty{Name: name})
			}
			return (&proto.LockQuery{Body: &proto.LockQuery_Listing_{Listing: l}}).Frame()
		},
		func(reply *proto.Frame) ([]string, string) {
			l := reply.GetLockQuery().GetListing()
			return append(namesOf(l.Limits), namesOf(l.Parties)...), l.Next
		},
	},
	identity.Group: {
		func(after string) *proto.Frame {
			return (&proto.GroupFrame{Body: &proto.GroupFrame_Query{Query: &proto.GroupQuery{After: after}}}).Frame()
		},
		func(request *proto.Frame, page func(string) ([]string, string)) *proto.Frame {
			names, next := page(request.GetGroup().GetQuery().After)
			l := &proto.GroupListing{More: next}
			for _, name := range names {
				l.Groups = append(l.Groups, &proto.GroupListing_Group{Name: name})
			}
			return (&proto.GroupFrame{Body: &proto.GroupFrame_Listing{Listing: l}}).Frame()
		},
		func(reply *proto.Frame) ([]string, string) {
			l := reply.GetGroup().GetListing()
			return namesOf(l.Groups), l.More
		},
	},
	identity.Auction: {
		auctionList,
		func(request *proto.Frame, page func(string) ([]string, string)) *proto.Frame {
			names, next := page(request.GetAuction().GetList())
			l := &proto.AuctionFrame_List{More: next != ""}
			for _, name := range names {
				l.Auctions = append(l.Auctions, &proto.AuctionInfo{Name: name})
			}
			return (&proto.AuctionFrame{Body: &proto.AuctionFrame_Auctions{Auctions: l}}).Frame()
		},
		func(reply *proto.Frame) ([]string, string) {
			l := reply.GetAuction().GetAuctions()
			if !l.More {
				return namesOf(l.Auctions), ""
			}
			return namesOf(l.Auctions), lastName(l.Auctions)
		},
	},
}

func TestAListingShowsAKeyAllThatItMaySeeAndNoMore(t *testing.T) {
	// In pages of three, some have nothing to show, and some end with a name that is hidden.
	var all, want []string
	for i, mark := range "---+--+-+-------++---" {
		name := fmt.Sprintf("%02d hidden", i)
		if mark == '+' {
			name = fmt.Sprintf("%02d shown", i)
			want = append(want, name)
		}
		all = append(all, name)
	}
	page := func(after string) (names []string, next string) {
		rest := all[slices.Index(all, after)+1:]
		if len(rest) > 3 {
			return rest[:3], rest[2]
		}
		return rest, ""
	}
	for service, l := range listings {
		t.Run(service, func(t *testing.T) {
			c, client := keyCaller(t, service+":*shown")
			served := make(chan error, 1)
			go func() {
				served <- c.Serve(func(f *proto.Frame) {
					c.Answer(f, func(context.Context) (*proto.Frame, error) { return l.hubs(f, page), nil })
				})
			}()
			defer func() { <-served }()
			defer client.OnlyCalls()()

			var seen []string
			after := ""
			for range all { // more than enough, even at one name to a page
				reply, err := client.Call(t.Context(), l.ask(after))
				if err != nil || strings.Contains(reply.String(), "hidden") {
					t.Fatalf("after %q comes %v, %v", after, reply, err)
				}
				var names []string
				names, after = l.read(reply)
				seen = append(seen, names...)
				if after == "" {
					break
				}
			}
			if !slices.Equal(seen, want) {
				t.Errorf("the key sees %q; want %q", seen, want)
			}
		})
	}
}

func TestAnAdminsNarrowedKeyIsAUserAtAnotherSite(t *testing.T) {
	// The other site takes the key for its admin, and so does whatever it is asked. An agent's id starts with its owner.
	var done []*proto.AgentAsk
	otherSite := func(_ context.Context, ask *proto.AgentAsk) (*proto.AgentAnswer, error) {
		if ask.GetShow() == "" {
			done = append(done, ask)
			return &proto.AgentAnswer{}, nil
		}
		owner, _, _ := strings.Cut(ask.GetShow(), "@")
		route := func() []*proto.AgentVisit { return []*proto.AgentVisit{{Worker: "secret"}} }
		status := &proto.AgentStatus{Owner: owner, Route: route(), Clones: []*proto.AgentStatus{{Route: route()}}}
		return &proto.AgentAnswer{Agents: []*proto.AgentStatus{status}}, nil
	}
	narrow, _ := keyCaller(t, "agent:wasm")
	wide, _ := keyCaller(t)
	for _, row := range []struct {
		ask     *proto.AgentAsk
		allowed bool
	}{
		{&proto.AgentAsk{Body: &proto.AgentAsk_Show{Show: "root@far"}}, true},
		{&proto.AgentAsk{Body: &proto.AgentAsk_Show{Show: "ann@far"}}, false},
		{&proto.AgentAsk{Body: &proto.AgentAsk_Cancel{Cancel: "root@far"}}, true},
		{&proto.AgentAsk{Body: &proto.AgentAsk_Cancel{Cancel: "ann@far"}}, false},
		{&proto.AgentAsk{Body: &proto.AgentAsk_Follow_{Follow: &proto.AgentAsk_Follow{Id: "root.1@far"}}}, true},
		{&proto.AgentAsk{Body: &proto.AgentAsk_Follow_{Follow: &proto.AgentAsk_Follow{Id: "ann.1@far"}}}, false},
		{&proto.AgentAsk{Body: &proto.AgentAsk_Urgency_{Urgency: &proto.AgentAsk_Urgency{Id: "root@far"}}}, true},
		{&proto.AgentAsk{Body: &proto.AgentAsk_Urgency_{Urgency: &proto.AgentAsk_Urgency{Id: "ann@far"}}}, false},
		{&proto.AgentAsk{Body: &proto.AgentAsk_Search_{}}, true},
	} {
		done = nil
		row.ask.Site = "far"
		answer, err := narrow.askDock(t.Context(), "here", row.ask, otherSite)
		refused := errors.Is(err, fault.Denied) && answer == nil && done == nil
		if row.allowed && err != nil || !row.allowed && !refused || strings.Contains(answer.String(), "secret") {
			t.Errorf("%v gives %v, %v, and the other site did %v", row.ask, answer, err, done)
		}
		if len(done) > 0 && len(done[0].Bearer) == 0 {
			t.Errorf("%v does not name the key", row.ask)
		}
		if _, err := wide.askDock(t.Context(), "here", row.ask, otherSite); err != nil {
			t.Errorf("%v gives a key that lists no rights %v", row.ask, err)
		}
	}
}
