package mqtt

// This file keeps the ends of connections that the log has not heard of, as in an outage. A renewal takes them there.
// Otherwise the log would count each as lost, and publish the will of a client that took its leave.

import (
	"math/rand/v2"
	"slices"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/role/station"
)

// maxPartings is how many ends one request has. It also bounds those of tries to connect, which a long outage goes on adding.
const maxPartings = 20_000

// unsavedEnd is one such end.
type unsavedEnd struct {
	parting *proto.MQTTParting
	name    clientID
	// pass can open a link for a renewal, when no connection is left to lend its own. It is nil once it has been shut out.
	pass *station.Pass
}

// keepEnd keeps a connection's end for the log. The mutex is held.
func (b *broker) keepEnd(c *conn, parting *proto.MQTTParting) {
	// The end of one that was accepted always has room: while the log takes no ends, it accepts no more connections.
	if c.lease.Load() != 0 || len(b.ends) < maxPartings {
		b.ends = append(b.ends, unsavedEnd{parting: parting, name: c.name, pass: c.link.pass})
	}
}

// oldestPartings returns as many as a renewal takes.
func (b *broker) oldestPartings() (partings []*proto.MQTTParting) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, end := range b.ends[:min(len(b.ends), maxPartings)] {
		partings = append(partings, end.parting)
	}
	return partings
}

// forgetEnds is for when the log has the oldest ones. The mutex is held.
func (b *broker) forgetEnds(count int) {
	b.ends = slices.Clone(b.ends[count:]) // which frees the array
}

// partingsOf returns those of one client. Its next open must bring them, since that may come before any renewal.
func (b *broker) partingsOf(name clientID) (partings []*proto.MQTTParting) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, end := range b.ends {
		if end.name == name {
			partings = append(partings, end.parting)
		}
	}
	return partings
}

// sparePass returns the pass of some connection that has ended, or nil. Chance gives each a turn.
func (b *broker) sparePass() *station.Pass {
	b.mu.Lock()
	defer b.mu.Unlock()
	var passes []*station.Pass
	for _, end := range b.ends {
		if end.pass != nil {
			passes = append(passes, end.pass)
		}
	}
	if len(passes) == 0 {
		return nil
	}
	return passes[rand.N(len(passes))]
}

// dropPass has no renewal go by a key again.
func (b *broker) dropPass(pass *station.Pass) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i, end := range b.ends {
		if end.pass != nil && slices.Equal(end.pass.Creds.Seed, pass.Creds.Seed) {
			b.ends[i].pass = nil
		}
	}
}
