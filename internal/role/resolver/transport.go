package resolver

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
)

// nowhere is every member's IP address. Memberlist must have one, but a member's name is its real address,
// which may hold a host name. The port is not 0, which memberlist would replace in some messages and not in others.
var nowhere = &net.TCPAddr{IP: net.IPv4zero, Port: 1}

const (
	queuedPackets = 64
	// idleLink is how long a link stays open with nothing to send.
	idleLink = 10 * time.Minute
)

// transport carries memberlist's traffic over mutual TLS on the resolver's one port,
// so only this cluster's resolvers can read it or add to it.
type transport struct {
	self    *node.Self
	roster  *roster
	packets chan *memberlist.Packet
	streams chan net.Conn
	ctx     context.Context
	stop    context.CancelFunc
	senders sync.WaitGroup

	mu     sync.Mutex
	queues map[string]chan []byte // by address
	names  map[string]string      // who last answered at each address
}

func newTransport(self *node.Self, r *roster) *transport {
	t := &transport{
		self: self, roster: r, packets: make(chan *memberlist.Packet), streams: make(chan net.Conn),
		queues: map[string]chan []byte{}, names: map[string]string{},
	}
	t.ctx, t.stop = context.WithCancel(context.Background())
	return t
}

// wait stops the transport, and waits for its links to close.
func (t *transport) wait() {
	_ = t.Shutdown()
	t.senders.Wait()
}

func (t *transport) nameAt(address string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.names[address]
}

// WriteToAddress never waits. Like UDP it may drop a packet, which memberlist allows for.
func (t *transport) WriteToAddress(packet []byte, to memberlist.Address) (time.Time, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	queue := t.queues[to.Name]
	if queue == nil && t.ctx.Err() == nil && len(t.queues) < maxResolvers {
		queue = make(chan []byte, queuedPackets)
		t.queues[to.Name] = queue
		t.senders.Go(func() { t.send(to.Name, queue) })
	}
	select {
	case queue <- bytes.Clone(packet):
	default:
	}
	return time.Now(), nil
}

// send empties a queue into a link, until the link ends. The next packet then starts another.
func (t *transport) send(address string, queue chan []byte) {
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.queues, address)
	}()
	conn, err := wire.Dial(t.ctx, address, wire.GossipRoute, t.self.ResolverConfig(t.roster.check))
	if err != nil {
		return
	}
	link := wire.NewPeer(conn, 0)
	defer link.Close()
	link.Go(func(context.Context) { _ = link.Serve(func(*proto.Frame) {}) }) // it only listens for the pulse
	for {
		select {
		case packet := <-queue:
			link.Send((&proto.ResolverFrame{Body: &proto.ResolverFrame_Gossip{Gossip: packet}}).Frame())
		case <-link.Context().Done():
			return
		case <-time.After(idleLink):
			return
		case <-t.ctx.Done():
			if len(queue) == 0 { // not before: the last packets say that this resolver is leaving
				return
			}
		}
	}
}

func (t *transport) servePackets(w http.ResponseWriter, r *http.Request, _ string) {
	conn, err := acceptLink(w, r, wire.GossipRoute)
	if err != nil {
		return
	}
	defer conn.Close()
	conn.Trust()
	_ = conn.Serve(func(f *proto.Frame) { // the peer opens another link when it has more to say
		if packet := f.GetResolver().GetGossip(); len(packet) > 0 {
			select {
			case t.packets <- &memberlist.Packet{Buf: packet, From: nowhere, Timestamp: time.Now()}:
			case <-r.Context().Done():
			}
		}
	})
}

func (t *transport) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(t.ctx, timeout)
	defer cancel()
	conn, err := wire.DialStream(ctx, to.Name, wire.CatchUpRoute, t.self.ResolverConfig(func(peer *proto.Identity) error {
		t.mu.Lock()
		if len(t.names) >= maxResolvers {
			clear(t.names)
		}
		t.names[to.Name] = peer.Name
		t.mu.Unlock()
		return t.roster.check(peer)
	}))
	if err != nil {
		return nil, err
	}
	return watch(t.ctx, conn), nil
}

func (t *transport) serveStream(w http.ResponseWriter, r *http.Request, _ string) {
	conn, err := wire.AcceptStream(w, r)
	if err != nil {
		return
	}
	stream := watch(r.Context(), conn)
	select {
	case t.streams <- stream:
	case <-stream.closed:
	}
	<-stream.closed
}

// watched is a stream that a context can close.
type watched struct {
	net.Conn
	stop   context.CancelFunc
	closed chan struct{}
}

func watch(ctx context.Context, conn net.Conn) *watched {
	ctx, stop := context.WithCancel(ctx)
	w := &watched{conn, stop, make(chan struct{})}
	context.AfterFunc(ctx, func() {
		_ = conn.Close() // a stream's Close never fails
		close(w.closed)
	})
	return w
}

func (w *watched) Close() error {
	w.stop()
	<-w.closed
	return nil
}

// WriteTo and DialTimeout are the older forms, for which a name must be the address.

func (t *transport) WriteTo(packet []byte, address string) (time.Time, error) {
	return t.WriteToAddress(packet, memberlist.Address{Name: address})
}

func (t *transport) DialTimeout(address string, timeout time.Duration) (net.Conn, error) {
	return t.DialAddressTimeout(memberlist.Address{Name: address}, timeout)
}

func (t *transport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return nowhere.IP, nowhere.Port, nil
}
func (t *transport) PacketCh() <-chan *memberlist.Packet { return t.packets }
func (t *transport) StreamCh() <-chan net.Conn           { return t.streams }

func (t *transport) Shutdown() error {
	t.mu.Lock() // so that no sender starts afterwards
	defer t.mu.Unlock()
	t.stop()
	return nil
}
