package station

import (
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

func TestTheRelayTellsApartClientsWithTheSameTicket(t *testing.T) {
	withGroups(t, 0, func(t *testing.T, g *groupRig) {
		hub := g.hub(0)
		ann, _ := g.client("ann")
		bob, _ := g.client("bob")
		ann.publish(1, "a", false)
		bob.publish(1, "b", false)
		sends := hub.want(2)
		if sender := sends[1].GetGroup().GetSend().Origin.Sender; sender != "bob" {
			t.Errorf("bob's batch, which claims to be ann's, came from %s", sender)
		}
		hub.accept(sends[1])
		ann.want(0)
		if sent := bob.one().GetSent(); sent.Ticket != 101 {
			t.Errorf("bob's answer is %v, want the ticket that he gave", sent)
		}
	})
}

func TestTheRelayRepeatsWhatALostHubLeftUnanswered(t *testing.T) {
	withGroups(t, 0, func(t *testing.T, g *groupRig) {
		old := g.hub(int64(time.Hour))
		ann, _ := g.client("ann")
		bob, _ := g.client("bob")
		written := time.Now()
		for counter := range uint64(4) {
			ann.publish(counter+1, "a", false)
		}
		bob.publish(1, "b", false)
		old.accept(old.want(5)[0])
		ann.want(1)
		old.hangUp()
		ann.publish(5, "a", false)
		bob.hangUp() // he sends his batch again wherever he goes

		hub := g.hub(int64(time.Minute))
		for i, f := range hub.want(4) {
			send := f.GetGroup().GetSend()
			if send.Origin.Sender != "ann" || send.First != uint64(i+2) {
				t.Errorf("batch %d on the new link is %v", i, send)
			}
			if shift := time.Unix(0, send.Written).Sub(written); shift != time.Minute {
				t.Errorf("the time of batch %d is shifted by %v, want only the new hub's minute", i, shift)
			}
			hub.accept(f)
		}
		ann.want(4)
		if g.station.hubs.relay.cost != 0 || g.station.hubs.relay.flyingBytes != 0 {
			t.Errorf("the empty relay costs %d, with %d bytes flying", g.station.hubs.relay.cost, g.station.hubs.relay.flyingBytes)
		}
	})
}

func TestTheRelayPushesBackOnOneClientAlone(t *testing.T) {
	withGroups(t, 0, func(t *testing.T, g *groupRig) {
		ann, _ := g.client("ann")
		bob, _ := g.client("bob")
		const tooMany = group.LinkBatches + 1
		for counter := range uint64(tooMany) {
			ann.publish(counter+1, "a", false)
		}
		if sent := ann.one().GetSent(); !sent.Resend || sent.Ticket != 100+tooMany {
			t.Errorf("ann was told %v, want to send her last batch again", sent)
		}
		bob.publish(1, "b", false)
		bob.want(0)
		g.hub(0).want(group.LinkBatches + 1)
	})
}

func TestAFarewellIsPassedOnOnlyIfNoBatchWasRepeated(t *testing.T) {
	withGroups(t, 0, func(t *testing.T, g *groupRig) {
		farewell := (&proto.GroupSend{Origin: &proto.GroupOrigin{Group: "ops"}, Confirmed: 1, Farewell: true}).Frame()
		old := g.hub(0)
		ann, _ := g.client("ann")
		bob, _ := g.client("bob")
		ann.publish(1, "a", false)
		old.want(1)
		old.hangUp()
		hub := g.hub(0)
		hub.accept(hub.want(1)[0])

		ann.Send(farewell)
		bob.Send(farewell)
		if send := hub.one().GetSend(); !send.Farewell || send.Origin.Sender != "bob" {
			t.Errorf("the hub was sent %v", send)
		}
	})
}

func TestAFarewellIsPassedOnOnlyIfNoChangeWasRepeated(t *testing.T) {
	withGroups(t, 0, func(t *testing.T, g *groupRig) {
		origin := &proto.GroupOrigin{Group: "ops"}
		join := &proto.GroupChange{Origin: origin, Body: &proto.GroupChange_Join_{Join: new(proto.GroupChange_Join)}}
		ask := func(client *farEnd) {
			if _, err := client.Begin(t.Context(), (&proto.GroupFrame{Body: &proto.GroupFrame_Change{Change: join}}).Frame()); err != nil {
				t.Fatal(err)
			}
		}
		old := g.hub(0)
		ann, _ := g.client("ann")
		bob, _ := g.client("bob")
		ask(ann)
		old.want(1)
		old.hangUp()
		hub := g.hub(0)
		ask(bob)
		for _, f := range hub.want(2) {
			hub.Reply(f, nil, nil)
		}
		hub.want(0)

		farewell := (&proto.GroupSend{Origin: origin, Confirmed: 1, Farewell: true}).Frame()
		ann.Send(farewell)
		bob.Send(farewell)
		if send := hub.one().GetSend(); !send.Farewell || send.Origin.Sender != "bob" {
			t.Errorf("the hub was sent %v", send)
		}
	})
}
