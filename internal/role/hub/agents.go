package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/hubside"
	"github.com/baton/baton/internal/rules/group"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/ruleset"
)

const (
	// maxRelays bounds the requests that one station has under way to other sites.
	maxRelays = 4096
	// removalInterval is how often the leader looks for sites that have left the cluster.
	removalInterval = 2 * time.Second
)

// agents is the hub's side of that service. Docks keep the agents; the hubs keep what crosses between sites.
type agents struct {
	hub *hub
	// proposing is held by the one blob command that this hub has on its way into the log.
	proposing chan struct{}

	uncommitted  hubside.Changes // for the applying goroutine only
	mail         bell.Board[string]
	sitesChanged bell.Bell

	mu    sync.Mutex
	docks map[string]*agentLink
}

// newAgents is called before the hub's replica has started.
func newAgents(h *hub) *agents {
	return &agents{hub: h, proposing: make(chan struct{}, 1), docks: map[string]*agentLink{}}
}

// Chores implements replica.Service.
func (x *agents) Chores() []replica.Chore {
	return []replica.Chore{
		x.hub.replica.ProposeWhenDue(blobSweepInterval, x.hub.dueBlobSweep),
		x.hub.replica.ProposeWhenDue(removalInterval, dueRemoval),
		x.hub.replica.ProposeWhenDue(removalInterval, x.hub.dueSilence),
	}
}

// dueRemoval returns the command that gives up on one of the sites that have left the cluster, or nil.
func dueRemoval(r kv.Reader) *proto.Command {
	for _, site := range hubside.Removed(r) {
		return &proto.Command{Body: &proto.Command_Agent{Agent: &proto.AgentCommand{Site: site, Abandon: true}}}
	}
	return nil
}

// dueSilence returns the command that turns agents away from a station that is down, to the others of its site, or nil.
func (h *hub) dueSilence(r kv.Reader) *proto.Command {
	if c := hubside.Silence(r, h.liveStations(r)); c != nil {
		return &proto.Command{Body: &proto.Command_Agent{Agent: c}}
	}
	return nil
}

// Apply implements replica.Service, for agents and for the blobs that they share with auctions.
func (x *agents) Apply(entry *replica.Entry, command *proto.Command) (any, error) {
	switch body := command.Body.(type) {
	case *proto.Command_Agent:
		refusal := hubside.Apply(entry.Tx, entry.Stamp, body.Agent, &x.uncommitted)
		x.tellOwners(entry)
		return refusal, nil
	case *proto.Command_Blob:
		return x.applyBlob(entry.Tx, entry.Stamp, body.Blob), nil
	default:
		return nil, replica.ErrNotMine
	}
}

// tellOwners sends a notice to the inbox of each user who has just lost a schedule. Nobody waits on a schedule, so
// nothing else would show that its runs have stopped.
func (x *agents) tellOwners(entry *replica.Entry) {
	w := grouphub.Begin(entry.Tx, entry.Stamp)
	for _, s := range x.uncommitted.LostSchedules {
		w.Notify(s.Owner, group.Ref{}, s.Site, fmt.Appendf(nil, "schedule %q: %s", s.Schedule.GetName(), s.Stopped))
	}
	x.uncommitted.LostSchedules = nil
	x.hub.groups.Wrote(w)
}

// upgraded returns an error until the last release refuses this hub's directory, which it does from rules version 2.
func (x *agents) upgraded(what string) error {
	return x.hub.replica.View(func(r kv.Reader) error { return ruleset.Require(r, 2, what+" at a hub") })
}

// Committed wakes the docks that have news.
func (x *agents) Committed() {
	x.mail.Ring(x.uncommitted.Mail...)
	if x.uncommitted.Sites {
		x.sitesChanged.Ring()
	}
	x.uncommitted = hubside.Changes{}
}

// Restored wakes them all.
func (x *agents) Restored() { x.sitesChanged.Ring() }

// agentLink bounds relays apart, so that followers cannot crowd out a dock's own traffic.
type agentLink struct {
	agents      *agents
	station     string
	own, relays *wire.Peer
}

// stationLinked is called for each bulk link, before its first frame.
func (x *agents) stationLinked(link *stationLink) wire.Handler {
	l := &agentLink{
		agents:  x,
		station: link.name,
		own:     wire.NewPeer(link.Conn, maxTransfers),
		relays:  wire.NewPeer(link.Conn, maxRelays),
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.docks[l.station] = l
	return l
}

func (l *agentLink) Close() {
	l.own.Close()
	l.relays.Close()
	l.agents.mu.Lock()
	defer l.agents.mu.Unlock()
	if l.agents.docks[l.station] == l {
		delete(l.agents.docks, l.station)
	}
}

func (l *agentLink) Handle(f *proto.Frame) {
	x := l.agents
	if ask := f.GetAgent().GetAsk(); ask != nil {
		l.relays.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
			reply, err := x.relay(ctx, ask)
			noRoom := l.relays.WaitForRoom(ctx) // so that replies do not pile up before a slow link
			return reply, cmp.Or(err, noRoom)
		})
		return
	}
	l.own.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		if f.GetBlob() != nil {
			return x.answerBlob(ctx, l.station, f.GetBlob())
		}
		switch body := f.GetAgent().GetBody().(type) {
		case *proto.AgentFrame_Command:
			body.Command.Site = l.station
			_, err := x.hub.replica.Propose(ctx, consensus.Bulk, &proto.Command{Body: &proto.Command_Agent{Agent: body.Command}})
			return nil, err
		case *proto.AgentFrame_Cursor:
			mail, err := x.awaitMail(ctx, l.station, body.Cursor)
			return (&proto.AgentFrame{Body: &proto.AgentFrame_Mail{Mail: mail}}).Frame(), err
		default:
			return nil, wire.Unexpected()
		}
	})
}

// awaitMail returns what the hubs have for a site's dock beyond its cursor. Unless the dock only glances, it waits for some.
func (x *agents) awaitMail(ctx context.Context, site string, at *proto.AgentCursor) (mail *proto.AgentMail, err error) {
	read := func(r kv.Reader) (err error) {
		mail, err = hubside.Mail(r, site, at)
		return err
	}
	if at.Glance {
		err = x.hub.replica.Read(ctx, read)
		return mail, err
	}
	arrived, stop := x.mail.Listen(site)
	defer stop()
	for {
		sites := x.sitesChanged.Next()
		identities := x.hub.identitiesChanged.Next()
		err := x.hub.replica.View(read)
		if err != nil || proto.Size(mail) > 0 {
			return mail, err
		}
		select {
		case <-arrived:
		case <-sites:
		case <-identities:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// relay passes a request to a dock, whichever hub that is linked to. Every such request is safe to repeat.
func (x *agents) relay(ctx context.Context, ask *proto.AgentAsk) (*proto.Frame, error) {
	ctx, cancel := context.WithTimeout(ctx, replica.Patience)
	defer cancel()
	home := ask.Site
	if err := x.redirect(ask); err != nil {
		return nil, err
	}
	reply, err := x.relayHere(ctx, ask)
	if err != nil {
		reply, err = x.hub.peers.AskAny(ctx, ask.Frame())
	}
	if err == nil {
		return x.explainUnknown(ctx, home, ask, reply)
	}
	// No hub could reach the site. The state says whether there is such a site at all.
	err = x.hub.replica.Read(ctx, func(r kv.Reader) error {
		if names.Check("site", ask.Site) != nil {
			return agent.NoSite(ask.Site)
		}
		site := addressee(r, ask)
		if agent.IsSite(identity.Find(r, site)) {
			return fault.Unavailable.Errorf("the station %s is not answering the hubs; check it with `baton status`", ask.Site)
		}
		if answer := hubside.Obituary(r, home, ask, time.Now().UnixNano()); answer != nil {
			reply = answer.Frame()
			return nil
		}
		submitting := ask.GetSubmit() != nil || ask.GetBlob().GetPut() != nil || ask.GetBlob().GetSeal() != nil
		if submitting && identity.Find(r, site).GetRevoked() {
			return fault.Lost.Errorf("the station %s was removed from the cluster before it answered; submit the agent again", home)
		}
		return agent.NoSite(ask.Site)
	})
	if err != nil {
		return nil, err
	}
	return reply, nil
}

// explainUnknown returns a dock's reply, unless that is an heir's which knows nothing of an agent that has been lost.
func (x *agents) explainUnknown(ctx context.Context, home string, ask *proto.AgentAsk, reply *proto.Frame) (*proto.Frame, error) {
	if ask.Site == home || !errors.Is(fault.Decode(reply.GetAgent().GetAnswer().GetError()), fault.NotFound) {
		return reply, nil
	}
	err := x.hub.replica.Read(ctx, func(r kv.Reader) error {
		if answer := hubside.Obituary(r, home, ask, time.Now().UnixNano()); answer != nil {
			reply = answer.Frame()
		}
		return nil
	})
	return reply, err
}

// redirect readdresses a request about an agent whose home has been removed.
func (x *agents) redirect(ask *proto.AgentAsk) error {
	return x.hub.replica.View(func(r kv.Reader) error {
		ask.Site = addressee(r, ask)
		return nil
	})
}

// addressee returns the site that can answer a request. A removed site's heir answers for its agents, but not for the site itself.
func addressee(r kv.Reader, ask *proto.AgentAsk) string {
	switch ask.Body.(type) {
	case *proto.AgentAsk_Follow_, *proto.AgentAsk_Cancel, *proto.AgentAsk_Urgency_, *proto.AgentAsk_Show, *proto.AgentAsk_Blob,
		*proto.AgentAsk_Sightings_, *proto.AgentAsk_Retry_, *proto.AgentAsk_Search_:
		if search := ask.GetSearch(); search != nil && search.Batch == "" {
			return ask.Site
		}
		return hubside.Successor(r, ask.Site)
	default:
		return ask.Site
	}
}

// relayHere passes a request to a dock that is linked to this hub.
func (x *agents) relayHere(ctx context.Context, ask *proto.AgentAsk) (*proto.Frame, error) {
	return x.callHere(ctx, ask.Site, ask.Frame())
}

// callHere makes a call to a station that is linked to this hub.
func (x *agents) callHere(ctx context.Context, site string, f *proto.Frame) (*proto.Frame, error) {
	x.mu.Lock()
	link := x.docks[site]
	x.mu.Unlock()
	if link == nil {
		return nil, fault.Unavailable.Errorf("that station is not linked to the hub %s", x.hub.self.Name)
	}
	// A link that is dead but not yet known to be must leave time to try the other hubs.
	ctx, cancel := context.WithTimeout(ctx, replica.Patience*2/3)
	defer cancel()
	return link.relays.Call(ctx, f)
}
