package station

import (
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
)

// outlook asks the station about the client's messages to ops.
func (e *farEnd) outlook() *proto.GroupOutlook {
	e.t.Helper()
	question := &proto.GroupOutlook{Routes: []*proto.GroupOutlook_Route{{Group: "ops"}}}
	reply, err := e.Call(e.t.Context(), (&proto.GroupFrame{Body: &proto.GroupFrame_Outlook{Outlook: question}}).Frame())
	if err != nil {
		e.t.Fatal(err)
	}
	return reply.GetGroup().GetOutlook()
}

func TestASpellLastsWhileTheSpoolHasThatSendersBatches(t *testing.T) {
	withGroups(t, 0, func(t *testing.T, g *groupRig) {
		ann, _ := g.client("ann")
		ann.publish(1, "a", true)
		spell := ann.one().GetSent().Spell
		bob, _ := g.client("bob")
		if routes := bob.outlook().Routes; len(routes) > 0 {
			t.Errorf("a sender that has stored nothing is told %v", routes)
		}

		g.stop()
		g.start(g.station)
		ann, _ = g.client("ann")
		if routes := ann.outlook().Routes; len(routes) != 1 || routes[0].Spell != spell || !routes[0].Stuck {
			t.Errorf("after a restart in the spell %q, the outlook is %v", spell, routes)
		}

		hub := g.hub(0)
		hub.accept(hub.want(1)[0])
		hub.want(0)
		if routes := ann.outlook().Routes; len(routes) > 0 {
			t.Errorf("with all delivered, the outlook is %v", routes)
		}
		ann.publish(1, "a", true)
		if next := ann.one().GetSent().Spell; next == spell || next == "" {
			t.Errorf("the spell %q is followed by %q", spell, next)
		}
	})
}

func TestARouteIsStuckWhileItsHubTakesNothing(t *testing.T) {
	withGroups(t, 0, func(t *testing.T, g *groupRig) {
		hub := g.hub(0)
		ann, _ := g.client("ann")
		counter := uint64(0)
		check := func(when string, stuck bool) {
			t.Helper()
			counter++
			ann.publish(counter, "a", true)
			sent := ann.one().GetSent()
			if route := ann.outlook().Routes[0]; sent.Linked == stuck || route.Stuck != stuck {
				t.Errorf("%s, the answer is %v and the outlook %v", when, sent, route)
			}
		}
		check("at first", false)
		time.Sleep(stuckAfter)
		check("with a silent hub", true)

		sends := hub.want(2)
		hub.Send((&proto.GroupSent{Ticket: sends[1].GetGroup().GetSend().Ticket, Resend: true}).Frame())
		hub.want(0)
		check("with a hub that puts batches off", true)

		hub.accept(sends[0])
		ann.want(1)
		check("once the hub takes one", false)
	})
}

func TestAStationThatStartsCutOffKnowsWhetherKeysMayShareABatch(t *testing.T) {
	withGroups(t, 0, func(t *testing.T, g *groupRig) {
		for _, g.rules = range []uint32{1, 2, 1} { // a restore may bring the first rules back
			g.hub(0)
			g.stop()
			g.start(g.station)
			ann, _ := g.client("ann")
			if got := ann.outlook().MoreKeys; got != (g.rules == 2) {
				t.Errorf("under version %d of the rules, the answer is %v", g.rules, got)
			}
		}
	})
}
