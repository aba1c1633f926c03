package station

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/stationside"
)

const (
	// relayBytes is the cost at which the relay tells clients to send again later.
	relayBytes = 128 << 20
)

// relay carries clients' batches to one log in the order in which they came, and the answers back.
// It keeps each until it is answered, so clients do not notice a change of hub.
//
// A batch is waiting until the hub's link has room for it, and then flying until it is answered. Its ticket is the
// number that pairs it with its answer on one link, so the relay swaps the client's for its own, and back.
type relay struct {
	mu          sync.Mutex
	hub         *wire.Conn
	waiting     []*batch
	flying      map[uint64]*batch // by their ticket on the hub's link
	flyingBytes int
	cost        int // of waiting and flying
	lastTicket  uint64
	clock       *logClock
	wing        *wing
	breaks      atomic.Uint64 // how many links have ended
	// What each link, and each identity, has in the relay. Neither has zeros.
	byClient  map[*groupClient]stationside.Window
	byAccount map[*account]int
}

func (r *relay) init(w *wing) {
	r.wing = w
	r.clock = newLogClock(w.station.clock)
	r.flying = map[uint64]*batch{}
	r.byClient = map[*groupClient]stationside.Window{}
	r.byAccount = map[*account]int{}
}

// batch comes from a client, or else from the spool.
type batch struct {
	send   *proto.GroupSend
	client *groupClient
	ticket uint64 // on the client's link
	done   func(*proto.GroupSent)
	// shifted is what has been added to send.Written, to bring it to the log's time.
	shifted int64
}

// accept takes a client's batch, or tells it to send again later.
func (r *relay) accept(b *batch) {
	var staged *wire.Conn // written once the mutex is free, as in locks.step
	defer func() { staged.Flush() }()
	c := b.client
	r.mu.Lock()
	defer r.mu.Unlock()
	relayFull := r.cost >= relayBytes
	accountFull := r.byAccount[c.account] >= userRelayBytes
	linkFull := !r.byClient[c].Open()
	if relayFull || accountFull || linkFull || !r.serves(b) {
		b.sendBack()
		return
	}
	if r.cost == 0 && r.hub != nil { // with nothing else under way, it goes at once
		r.count(b, 1)
		staged = r.hub
		staged.Stage(r.launch(b))
		return
	}
	r.queue(b)
}

// carry takes a batch from the spool, which keeps to a window by itself. Done must not block.
func (r *relay) carry(send *proto.GroupSend, done func(*proto.GroupSent)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := &batch{send: send, done: done}
	if r.serves(b) {
		r.queue(b)
	} else {
		b.sendBack()
	}
}

// serves reports whether a batch's group is at this relay's log. The mutex is held, so reroute misses none that passes.
func (r *relay) serves(b *batch) bool {
	return r.wing.station.siteOfGroup(group.RefOf(b.send.Origin)) == r.wing.site
}

// sendBack tells whoever a batch came from to send it again.
func (b *batch) sendBack() {
	again := &proto.GroupSent{Ticket: b.ticket, Resend: true}
	if b.client == nil {
		b.done(again)
	} else {
		b.client.Send(again.Frame())
	}
}

// noteRepeat is for a batch that is to be sent again, though its log may yet take the first copy.
func (b *batch) noteRepeat() {
	if b.client != nil {
		b.client.repeated.Store(true)
	}
}

// reroute sends back the batches of groups that have gone to another log, since this one may never answer.
// If it has taken some, their counters have gone with the group.
func (r *relay) reroute() {
	r.mu.Lock()
	defer r.mu.Unlock()
	gone := func(b *batch) bool {
		if r.serves(b) {
			return false
		}
		r.count(b, -1)
		b.sendBack()
		return true
	}
	for ticket, b := range r.flying {
		if gone(b) {
			b.noteRepeat()
			delete(r.flying, ticket)
			r.flyingBytes -= group.InSend(b.send).Size()
		}
	}
	r.waiting = slices.DeleteFunc(r.waiting, gone)
	r.flush()
}

func (r *relay) inUse() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.cost > 0
}

func (r *relay) linked() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.hub != nil
}

func (r *relay) queue(b *batch) {
	r.count(b, 1)
	r.waiting = append(r.waiting, b)
	if r.hub == nil {
		r.wing.bulk.want()
	}
	r.flush()
}

// count adds a batch to all that it is counted against, or with a sign of -1 takes it off.
func (r *relay) count(b *batch, sign int) {
	r.cost += sign * stationside.BatchCost(b.send)
	c := b.client
	if c == nil {
		return
	}
	used := r.byClient[c]
	r.byClient[c] = stationside.Window{Batches: used.Batches + sign, Bytes: used.Bytes + sign*group.InSend(b.send).Size()}
	if r.byClient[c].Batches == 0 {
		delete(r.byClient, c)
	}
	r.byAccount[c.account] += sign * stationside.BatchCost(b.send)
	if r.byAccount[c.account] == 0 {
		delete(r.byAccount, c.account)
	}
}

// flush sends waiting batches while the hub's link has room.
func (r *relay) flush() {
	for len(r.waiting) > 0 && r.mayLaunch() {
		b := r.waiting[0]
		r.waiting[0] = nil // so that the array does not keep it alive
		r.waiting = r.waiting[1:]
		r.hub.Send(r.launch(b))
	}
}

func (r *relay) mayLaunch() bool {
	return r.hub != nil && len(r.flying) < group.RelayBatches && r.flyingBytes < group.RelayBytes
}

// launch counts a batch as flying, and returns its frame.
func (r *relay) launch(b *batch) *proto.Frame {
	r.lastTicket++
	b.send.Ticket = r.lastTicket
	b.send.Routed = true
	r.flying[r.lastTicket] = b
	r.flyingBytes += group.InSend(b.send).Size()
	if b.send.Written != 0 { // a batch that flies again is shifted afresh, not twice
		ahead := r.clock.ahead.Load()
		b.send.Written += ahead - b.shifted
		b.shifted = ahead
	}
	return b.send.Frame()
}

// answer passes a hub's answer to where its batch came from.
func (r *relay) answer(sent *proto.GroupSent) {
	var staged *wire.Conn
	defer func() { staged.Flush() }()
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.flying[sent.Ticket]
	if b == nil {
		return
	}
	delete(r.flying, sent.Ticket)
	r.flyingBytes -= group.InSend(b.send).Size()
	r.count(b, -1)
	sent.Ticket = b.ticket
	switch {
	case b.client == nil:
		b.done(sent)
	case r.cost == 0: // with nothing else under way, it goes at once
		staged = b.client.Conn
		staged.Stage(sent.Frame())
	default:
		b.client.Send(sent.Frame())
	}
	r.flush()
}

// link starts again from the oldest batch on a new link, which is nil while there is none.
func (r *relay) link(hub *wire.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var again []*batch
	for _, ticket := range slices.Sorted(maps.Keys(r.flying)) {
		r.flying[ticket].noteRepeat()
		again = append(again, r.flying[ticket])
	}
	clear(r.flying)
	r.flyingBytes = 0
	r.waiting = append(again, r.waiting...)
	r.hub = hub
	if hub == nil {
		r.breaks.Add(1)
	}
	r.prune()
	r.flush()
}

// forget is called when a client has left. It still has its messages, and sends them wherever it goes.
func (r *relay) forget(c *groupClient) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byClient[c].Batches > 0 {
		r.prune()
	}
}

// prune drops the waiting batches of clients that have left.
func (r *relay) prune() {
	r.waiting = slices.DeleteFunc(r.waiting, func(b *batch) bool {
		gone := b.client != nil && b.client.Err() != nil
		if gone {
			r.count(b, -1)
		}
		return gone
	})
}
