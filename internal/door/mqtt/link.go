package mqtt

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/role/station"
	"github.com/baton/baton/internal/session"
)

const (
	// linkLinger is how long a link outlasts its last connection, for a client that connects for each message.
	// Its identity counts as connected meanwhile.
	linkLinger = 2 * time.Second
	// linkCalls keeps a link's calls within what a station takes.
	linkCalls = 128
)

// link is what a broker's connections with one key share.
type link struct {
	broker *broker
	pass   *station.Pass
	client *session.Client
	// The station routes a group's frames by its name, so the session with the hubs does for a placed group too.
	*session.Session
	calls chan struct{} // holds a token for each that is under way

	// The broker's mutex guards these.
	users  int
	linger *time.Timer

	// mu guards the feed, and all that is in it. It is taken before a connection's.
	mu   sync.Mutex
	feed *feed // nil while no connection has a subscription
}

// use returns the link for a pass, until release is called.
func (b *broker) use(pass *station.Pass) (*link, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := string(pass.Creds.Seed) // which is empty for the lent identity
	l := b.links[key]
	if l == nil || l.Context().Err() != nil {
		var err error
		if l, err = b.openLink(pass); err != nil {
			return nil, err
		}
		if dead := b.links[key]; dead != nil && dead.users == 0 {
			b.retire(dead)
		}
		b.links[key] = l
	}
	l.users++
	return l, nil
}

// openLink asks nothing of the hubs, so it does not wait.
func (b *broker) openLink(pass *station.Pass) (*link, error) {
	dial := func(site string) (*login.Link, error) {
		link, serve, err := pass.Link(site)
		if err == nil {
			b.door.tasks.Go(serve)
		}
		return link, err
	}
	client, err := session.Open(b.door.ctx, session.Config{Creds: pass.Creds, Dialer: session.Inside(dial)})
	if err != nil {
		return nil, err
	}
	return &link{broker: b, pass: pass, client: client, Session: client.Hubs(), calls: make(chan struct{}, linkCalls)}, nil
}

func (b *broker) release(l *link) {
	b.mu.Lock()
	defer b.mu.Unlock()
	l.users--
	switch {
	case l.users > 0:
	case !b.lists(l):
		b.retire(l)
	case l.linger != nil:
		l.linger.Reset(linkLinger)
	default:
		l.linger = time.AfterFunc(linkLinger, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			if l.users == 0 && b.lists(l) {
				b.retire(l)
			}
		})
	}
}

func (b *broker) lists(l *link) bool { return b.links[string(l.pass.Creds.Seed)] == l }

// retire closes a link that has no users. The mutex is held.
func (b *broker) retire(l *link) {
	if b.lists(l) {
		delete(b.links, string(l.pass.Creds.Seed))
	}
	b.door.tasks.Go(func() { _ = l.client.Close() }) // what has no answer was never acknowledged
}

// retireLinks is for when every connection has ended.
func (b *broker) retireLinks() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, l := range b.links {
		b.retire(l)
	}
}

func (l *link) group() *baton.Group { return (*baton.Client)(l.client).Group(l.broker.ref.Name) }

// persist makes a call that is safe to repeat, until it is answered or ctx ends.
func (l *link) persist(ctx context.Context, call func() error) error {
	select {
	case l.calls <- struct{}{}:
		defer func() { <-l.calls }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	var backoff bell.Backoff
	for {
		err := call()
		mayPass := errors.Is(err, fault.Unavailable) || fault.IsElsewhere(err)
		if !mayPass || !backoff.Sleep(ctx) {
			return err
		}
	}
}

// ask has the group's log carry out a request.
func (l *link) ask(ctx context.Context, q *proto.MQTTRequest) (reply *proto.MQTTReply, err error) {
	err = l.persist(ctx, func() (err error) {
		reply, err = l.askOnce(ctx, q)
		return err
	})
	return reply, err
}

func (l *link) askOnce(ctx context.Context, q *proto.MQTTRequest) (*proto.MQTTReply, error) {
	q.Group = l.broker.ref.Name
	q.Door = l.broker.secret
	reply, err := l.Call(ctx, (&proto.GroupFrame{Body: &proto.GroupFrame_Mqtt{Mqtt: q}}).Frame())
	if err == nil && reply.GetGroup().GetMqttReply() == nil {
		err = fault.Protocol.Errorf("the answer to a request for an MQTT session is empty")
	}
	return reply.GetGroup().GetMqttReply(), err
}

// open is ask for a connection's first request. A device knows nothing of groups, so if need be this creates the group
// or joins it, as its identity could have done itself.
func (l *link) open(ctx context.Context, q *proto.MQTTRequest) (*proto.MQTTReply, error) {
	reply, err := l.ask(ctx, q)
	if errors.Is(err, fault.NotFound) {
		err = l.persist(ctx, func() error { return l.group().Create(ctx, baton.GroupConfig{Open: true}) })
		if err == nil {
			l.broker.door.config.Log.Info("created the group for MQTT; it keeps every message until `baton group set` bounds it",
				"group", l.broker.ref.Name, "owner", l.pass.Creds.Name)
		} else if !errors.Is(err, fault.Exists) {
			return nil, err
		}
		reply, err = l.ask(ctx, q)
	}
	if !errors.Is(err, fault.Denied) {
		return reply, err
	}
	if err := l.persist(ctx, func() error { return l.group().Join(ctx) }); err != nil {
		return nil, err
	}
	return l.ask(ctx, q)
}

// nextEntry returns a number above that of every entry which has been acknowledged.
func (l *link) nextEntry(ctx context.Context) (next uint64, err error) {
	q := &proto.GroupQuery{Group: l.broker.ref.Name, About: true}
	err = l.persist(ctx, func() error {
		reply, err := l.Call(ctx, (&proto.GroupFrame{Body: &proto.GroupFrame_Query{Query: q}}).Frame())
		for _, g := range reply.GetGroup().GetListing().GetGroups() {
			next = g.GetRecord().GetLast() + 1
		}
		return err
	})
	return next, err
}
