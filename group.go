package baton

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/bell"
	"github.com/baton/baton/internal/group"
	"github.com/baton/baton/internal/proto"
	"github.com/baton/baton/internal/wire"
)

// Group is a closed, durable log. Its members all see the same entries, numbered 1, 2, 3 ... with no holes.
// It is safe for concurrent use.
type Group struct {
	client *Client
	ref    group.Ref
}

// Group returns the group of that name. It asks nothing of the cluster, so the group need not exist yet.
func (c *Client) Group(name string) *Group { return c.hosted("", name) }

// hosted returns a group in a service's realm. Its members read it with Entries, and can do nothing else to it.
func (c *Client) hosted(realm, name string) *Group {
	return &Group{c, group.Ref{Realm: realm, Name: name}}
}

// Name returns the group's name.
func (g *Group) Name() string { return g.ref.Name }

// GroupConfig describes a new group.
type GroupConfig struct {
	// Open lets any identity join, with no invitation.
	Open bool
	// History lets members read the entries from before they joined.
	History bool
}

// Create makes the group, with this client's identity as its owner and first member.
// It fails with [ErrExists] if the name is taken.
func (g *Group) Create(ctx context.Context, config GroupConfig) error {
	create := &proto.GroupChange_Create{Open: config.Open, History: config.History}
	return g.change(ctx, &proto.GroupChange{Body: &proto.GroupChange_Create_{Create: create}})
}

// Invite lets identities join. Only the owner may invite. If one of them does not exist, none is invited.
func (g *Group) Invite(ctx context.Context, who ...string) error {
	return g.change(ctx, &proto.GroupChange{Body: &proto.GroupChange_Invite_{Invite: &proto.GroupChange_Invite{Names: who}}})
}

// Join makes this client's identity a member, by an entry in the group's order. For a member it does nothing.
func (g *Group) Join(ctx context.Context) error {
	return g.change(ctx, &proto.GroupChange{Body: &proto.GroupChange_Join_{Join: &proto.GroupChange_Join{}}})
}

func (g *Group) change(ctx context.Context, change *proto.GroupChange) error {
	change.Origin = newOrigin(g.ref.Name)
	if err := group.CheckChange(change); err != nil {
		return err
	}
	_, err := g.client.call(ctx, (&proto.GroupFrame{Body: &proto.GroupFrame_Change{Change: change}}).Frame())
	return err
}

// newOrigin makes an instance. Its nonce is no secret: the station says who the sender is.
func newOrigin(name string) *proto.GroupOrigin {
	return &proto.GroupOrigin{Group: name, Birth: time.Now().UnixNano(), Nonce: rand.Uint64()}
}

// groups is the client's side of that service.
type groups struct {
	client *Client
	wake   chan struct{} // tells sendBatches to look at the outbox

	mu        sync.Mutex
	conn      *wire.Conn
	outbox    group.Outbox[*Pending]
	rewound   bool      // a batch was not taken
	closing   bool      // the outbox takes nothing more
	abandoned int       // how many messages had no answer when the client ended
	room      bell.Bell // rings when messages leave the outbox

	readers    sync.Map // subscription id → chan *proto.GroupFrame_Page
	lastReader atomic.Uint64
}

func newGroups(c *Client, _ Config) (*groups, error) {
	g := &groups{client: c, wake: make(chan struct{}, 1)}
	g.outbox.NewOrigin, g.outbox.Finish = newOrigin, (*Pending).finish
	c.tasks.Go(g.sendBatches)
	return g, nil
}

// linked is called for each new link, before its first frame, and must not block.
// The link before it may still be open, and may still be delivering frames to its own handler.
func (g *groups) linked(conn *wire.Conn) wire.Handler {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.conn = conn
	g.outbox.Relink()
	g.nudge()
	return groupLink{g, conn}
}

// groupLink needs no state of its own: no ticket or subscription id is used on two links.
type groupLink struct {
	groups *groups
	conn   *wire.Conn
}

func (l groupLink) Handle(f *proto.Frame) {
	switch body := f.GetGroup().Body.(type) {
	case *proto.GroupFrame_Sent:
		l.groups.answer(body.Sent)
	case *proto.GroupFrame_Page_:
		l.deliver(body.Page)
	}
}

func (l groupLink) Close() {}
