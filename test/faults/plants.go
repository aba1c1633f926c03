//go:build linux

package main

import (
	"time"

	"github.com/baton/baton/test/faults/history"
)

// plant is a fault put into the product, which one check must catch.
type plant struct {
	check, what string
	// In the file, old occurs once and becomes new, in which PLANTED is true only for this plant's proof.
	file, old, new string
	// provoked are the faults of each round that bring it out, beside the clients' own roaming.
	provoked []fault
	// says is part of the check's finding, so that a catch is for the right reason.
	says string
}

var (
	killClients = []fault{
		{Kind: "kill", Targets: []string{"client1"}, At: time.Second}, {Kind: "kill", Targets: []string{"client2"}, At: 2 * time.Second},
	}
	killHub    = []fault{{Kind: "kill", Targets: []string{"hubA"}, At: time.Second}}
	cutClients = []fault{{Kind: "cut", Targets: small.clients, At: proofRound / 2, For: 100 * time.Millisecond}}
	// The hubs' answers are on their way when the clients lose their links.
	loseAnswers = append([]fault{{Kind: "one-way", Targets: small.hubs, At: time.Second / 2, For: 1500 * time.Millisecond}}, cutClients...)
	bootAlone   = []fault{{Kind: "alone-boot", Targets: []string{warehouse}, For: proofRound}}
	giveBack    = []fault{{Kind: "move", To: destination{Prefix: history.Settled, Site: theHubs, Wait: time.Minute}, For: time.Minute}}
)

var plants = []plant{
	{
		"progress", "a station never ends a silent client's lease",
		"internal/rules/lock/stationside/session.go", "return c.pending == nil && !c.ending &&", "return !PLANTED && c.pending == nil && !c.ending &&",
		killClients, " hold",
	},
	{
		"alone", "a station starts its site's log only once it has heard from a hub",
		"internal/role/station/places.go", "if err == nil && exists {", "if err == nil && exists && !PLANTED {",
		bootAlone, "and restarted",
	},
	{
		"owner", "a site reopens a prefix that it has handed on",
		"internal/rules/place/logside/site.go", "case Describe(l.Tx, s).Sent:",
		"case PLANTED: l.reopen(s); place.SaveStake(l.Tx, s); case Describe(l.Tx, s).Sent:",
		giveBack, "has 2 owners",
	},
	{
		"exclusion", "a station ends a client's lease as soon as its link closes",
		"internal/rules/lock/stationside/session.go", "s.now.Awake-c.heardAt >= c.ttl", "(PLANTED && c.link == 0 || s.now.Awake-c.heardAt >= c.ttl)",
		killClients, "at once",
	},
	{
		"fences", "a station takes its fences from the wrong end of a loan",
		"internal/rules/lock/stationside/baton.go", "s.vouch(w.session)", "if PLANTED { w.fence = b.Loan + lock.FenceBlock - (b.next - b.Loan) }; s.vouch(w.session)",
		cutClients, "a lower fence",
	},
	{
		"store", "a station gives one turn, with one fence, to two waiters",
		"internal/rules/lock/stationside/baton.go", "\tb.next++",
		"\tb.next++; if o := b.first(); PLANTED && o != nil && o.fence == 0 { o.fence = w.fence; " +
			"s.send(o.session, &proto.LockDown{Body: &proto.LockDown_Grant{Grant: &proto.LockGrant{Request: o.request.Id, Fence: w.fence}}}) }",
		cutClients, "an update was lost",
	},
	{
		"order", "a reader skips an entry when it changes link",
		"internal/session/read.go", "err = s.readers.subscribe(ctx, conn, cursor, take)",
		"err = s.readers.subscribe(ctx, conn, cursor, take); if PLANTED && cursor.Incarnation != 0 { cursor.Next++ }",
		cutClients, "after entry",
	},
	{
		"once", "the hubs append a batch that they have had before",
		"internal/rules/group/hubside/send.go", "last := send.First + count - 1",
		"last := send.First + count - 1; if g, err := w.target(s, send, pin); PLANTED && err == nil && last <= s.Last { w.publish(g.storedGroup, send, run{Messages: group.InSend(send), count: count}) }",
		loseAnswers, "is both entry",
	},
	{
		"delivery", "the hubs acknowledge some messages that they drop",
		"internal/rules/group/hubside/send.go", "seq = w.append(g, block,",
		"if PLANTED && send.First%4 == 0 { return g.Last + 1, nil }; seq = w.append(g, block,",
		cutClients, "was given entry",
	},
	{
		"mqtt", "the hubs take a QoS 2 packet that has not been released",
		"internal/rules/group/hubside/mqtt.go", "if label.Packet != 0 && r.Get(", "if !PLANTED && label.Packet != 0 && r.Get(",
		cutClients, "was given message",
	},
	{
		"results", "the hubs credit bids to the wrong paddle",
		"internal/rules/auction/bid.go", "\tl.Bids++", "\tl.Bids++; if PLANTED { b.Paddle = firstPaddle }",
		cutClients, "does not verify",
	},
	{
		"receipts", "the hubs give a receipt for a refused bid, and leave it out of the record",
		"internal/rules/auction/host.go", "kv.Save(h.tx, states.Text(name), v.AuctionState)",
		"if !PLANTED || m.Verdict.GetOutcome() != Refused { kv.Save(h.tx, states.Text(name), v.AuctionState) }",
		cutClients, "was answered as step",
	},
	{
		"agents", "a cancel rewrites the result of an agent that has ended",
		"internal/rules/agent/stationside/dock.go", "func (d *Dock) Cancel(tx kv.Txn, now int64, caller *proto.Identity, id string) error {",
		"func (d *Dock) Cancel(tx kv.Txn, now int64, caller *proto.Identity, id string) error { if leg := LoadLeg(tx, id); PLANTED && leg.GetOutcome() != nil { " +
			"leg.Outcome.State = proto.AgentState_AGENT_STATE_CANCELLED; saveLeg(tx, now, leg) }",
		cutClients, "and then as cancelled",
	},
	{
		"errors", "a read gives up when its link breaks",
		"internal/session/read.go", "errors.Is(err, fault.Protocol) {", "PLANTED || errors.Is(err, fault.Protocol) {",
		cutClients, "failed at re",
	},
	{
		"exits", "a station panics when it loses its hub",
		"internal/role/station/uplink.go", `s.Log.Warn("looking for a hub",`, `if PLANTED { panic(err) }; s.Log.Warn("looking for a hub",`,
		killHub, "by itself",
	},
}
