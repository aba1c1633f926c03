package station

import (
	"errors"
	"testing"

	"github.com/baton/baton/internal/base/fault"
)

func TestAStoredBatchOutlastsARestartUntilItIsAnswered(t *testing.T) {
	withGroups(t, 0, func(t *testing.T, g *groupRig) {
		restart := func() {
			g.stop()
			g.start(g.station)
		}
		ann, _ := g.client("ann")
		for _, counter := range []uint64{1, 2, 1} { // the last is a repeat
			ann.publish(counter, "a", true)
			if sent := ann.one().GetSent(); !sent.Stored || sent.Linked || sent.Ticket != 100+counter {
				t.Fatalf("with no hub, the answer to batch %d is %v", counter, sent)
			}
		}
		restart()
		hub := g.hub(0)
		sends := hub.want(2)
		if first := sends[0].GetGroup().GetSend(); first.First != 1 || !first.Oldest || !first.Report {
			t.Errorf("the first batch from the spool is %v", first)
		}
		hub.accept(sends[0])
		hub.want(0)
		restart()
		if left := g.hub(0).one().GetSend(); left.First != 2 || !left.Oldest {
			t.Errorf("the batch that was left is %v", left)
		}
	})
}

func TestAFullSpoolRefusesUntilTheHubsHaveTakenSome(t *testing.T) {
	const roomForOne = 1500
	withGroups(t, roomForOne, func(t *testing.T, g *groupRig) {
		ann, _ := g.client("ann")
		ann.publish(1, "a", true)
		ann.want(1)
		ann.publish(2, "b", true)
		if sent := ann.one().GetSent(); sent.Stored || !errors.Is(fault.Decode(sent.Unstored), fault.Full) {
			t.Fatalf("a full spool answered %v", sent)
		}
		hub := g.hub(0)
		hub.accept(hub.want(1)[0])
		if outcome := ann.one().GetSent(); outcome.Ticket != 0 || outcome.Origin.GetGroup() != "ops" {
			t.Errorf("the outcome of the stored batch is %v", outcome)
		}
		ann.publish(2, "b", true)
		if sent := ann.one().GetSent(); !sent.Stored || !sent.Linked {
			t.Errorf("an empty spool with a hub answered %v", sent)
		}
	})
}

func TestTheSpoolHasNoRoomForThoseWhoMayNotSend(t *testing.T) {
	withGroups(t, 0, func(t *testing.T, g *groupRig) {
		ann, _ := g.client("ann")
		send := storedBatch("secret", 1, 1, "a")
		send.Store = true
		ann.Send(send.Frame())
		if sent := ann.one().GetSent(); !errors.Is(fault.Decode(sent.Unstored), fault.Denied) {
			t.Errorf("the answer is %v", sent)
		}
		g.hub(0).want(0)
	})
}
