package mqtt

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

const (
	renewPatience = 4 * group.DoorRenewal
	// renewRetry is the pause after a failure, which may be that of one key alone.
	renewRetry = group.DoorRenewal / 10
)

// broker is one group at this station.
type broker struct {
	door *Door
	ref  group.Ref
	// secret names this run of the door in the group's log.
	secret uint64

	mu      sync.Mutex
	links   map[string]*link // by the seed of their key
	conns   map[uint64]*conn // by their number
	clients map[clientID]*conn
	ends    []unsavedEnd // oldest first
}

// clientID names a session.
type clientID struct{ identity, client string }

func newBroker(d *Door, name string) *broker {
	return &broker{
		door: d, ref: group.Ref{Name: name}, secret: randomNumber(),
		links: map[string]*link{}, conns: map[uint64]*conn{}, clients: map[clientID]*conn{},
	}
}

// randomNumber returns one that cannot be guessed, and is not 0.
func randomNumber() uint64 {
	var b [8]byte
	rand.Read(b[:])
	return binary.BigEndian.Uint64(b[:]) | 1
}

// enter lists a connection, and returns the one here that had its client id, or nil.
func (b *broker) enter(c *conn) (previous *conn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	previous = b.clients[c.name]
	b.clients[c.name] = c
	b.conns[c.number] = c
	return previous
}

// leave undoes enter. Unsaved is the connection's end, if the log may not have heard of that.
func (b *broker) leave(c *conn, unsaved *proto.MQTTParting) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.clients[c.name] == c {
		delete(b.clients, c.name)
	}
	delete(b.conns, c.number)
	if unsaved != nil {
		b.keepEnd(c, unsaved)
	}
}

// keepLease tells the group's log that this door's connections are alive, until ctx ends.
func (b *broker) keepLease(ctx context.Context) {
	var heard []uint64
	pause := group.DoorRenewal
	for bell.Sleep(ctx, pause) {
		pause = group.DoorRenewal
		ousted, err := b.renew(ctx, heard)
		if err != nil {
			pause = renewRetry
			continue
		}
		heard = ousted
	}
}

// renew renews the lease, and ends the connections that the log no longer counts. It returns those that were taken over.
func (b *broker) renew(ctx context.Context, heard []uint64) (ousted []uint64, err error) {
	b.mu.Lock()
	conns := slices.Collect(maps.Values(b.conns))
	b.mu.Unlock()
	conns = slices.DeleteFunc(conns, func(c *conn) bool { return c.lease.Load() == 0 })
	through, release, err := b.messenger(conns)
	if through == nil {
		return nil, err
	}
	defer release()

	ctx, cancel := context.WithTimeout(ctx, renewPatience)
	defer cancel()
	partings := b.oldestPartings()
	renewal := &proto.MQTTRequest_Renew_{Renew: &proto.MQTTRequest_Renew{Heard: heard}}
	reply, err := through.askOnce(ctx, &proto.MQTTRequest{Partings: partings, Body: renewal})
	if isShutOut(err) {
		b.dropPass(through.pass)
	}
	for _, c := range conns {
		switch {
		case isShutOut(err) && c.link == through:
			c.end(err)
		case err != nil:
		case c.lease.Load() != reply.Lease:
			c.end(unspecified.errorf("this station was out of touch with the group for too long; connect again"))
		default:
			c.saveIfFarOn()
		}
	}
	if err != nil {
		return nil, err
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.forgetEnds(len(partings))
	for _, number := range reply.Ousted {
		if c := b.conns[number]; c != nil {
			c.end(errTakenOver)
		}
	}
	for _, number := range reply.Heirs {
		if c := b.conns[number]; c != nil {
			c.askForEstate()
		}
	}
	return reply.Ousted, nil
}

// messenger returns the link for a renewal, or nil if there is none to make. The caller must release one that it is given.
// The door has no identity of its own, but any member's link will do.
func (b *broker) messenger(conns []*conn) (l *link, release func(), err error) {
	if len(conns) > 0 {
		return conns[0].link, func() {}, nil // the order of the map that they came from gives each a turn
	}
	pass := b.sparePass()
	if pass == nil {
		return nil, nil, nil
	}
	l, err = b.use(pass)
	if isShutOut(err) {
		b.dropPass(pass)
	}
	return l, func() { b.release(l) }, err
}

// isShutOut reports whether an error says that a key has no place in the group.
func isShutOut(err error) bool {
	return errors.Is(err, fault.Denied) || errors.Is(err, fault.NotFound) || errors.Is(err, fault.Unidentified)
}
