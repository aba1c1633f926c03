package hub

// A station reaches another site's log by a tunnel: a link of its own to a hub, which that joins to one from the site.
// No hub dials a station, so the site is asked, on its control link, to open its half. If it is linked to another
// hub, the tunnel goes through that one too. Hubs pass the frames on, and keep nothing of them.

import (
	"context"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
)

// tunnelPatience bounds the opening of a tunnel.
const tunnelPatience = 8 * time.Second

// awaitedHalves are the sites' halves that this hub has asked for.
type awaitedHalves struct {
	byTicket sync.Map // each an awaitedHalf
}

type awaitedHalf struct {
	site    string
	arrived chan *wire.Conn
	gaveUp  <-chan struct{}
}

func tunnelFrame(t *proto.PlaceFrame_Tunnel) *proto.Frame {
	return (&proto.PlaceFrame{Body: &proto.PlaceFrame_Tunnel_{Tunnel: t}}).Frame()
}

// serveTunnel serves either half of a tunnel from a station, or one that another hub relays.
func (h *hub) serveTunnel(conn *wire.Conn, route wire.Route, caller string) {
	defer conn.Close()
	slow := time.AfterFunc(tunnelPatience, func() { conn.Fail(fault.Unavailable.Errorf("the tunnel was not opened in time")) })
	f, err := conn.Receive()
	slow.Stop()
	t := f.GetPlace().GetTunnel()
	switch {
	case err != nil:
		return
	case t == nil:
		conn.Fail(wire.Unexpected())
		return
	case t.Ticket != nil:
		h.halves.give(t.Ticket, h.siteOf(caller), conn)
		return
	}

	ctx, cancel := context.WithTimeout(conn.Context(), tunnelPatience)
	defer cancel()
	if route == wire.TunnelRoute {
		t.From = caller
	}
	far := h.callBack(ctx, t)
	if far == nil && route == wire.TunnelRoute {
		far = h.relayTunnel(ctx, t)
	}
	if far == nil {
		conn.Fail(fault.Unavailable.Errorf("%s is out of reach", place.Title(t.Site)))
		return
	}
	defer far.Close()
	conn.Send(tunnelFrame(new(proto.PlaceFrame_Tunnel)))
	wire.Splice(conn, far)
}

// give hands a site's half to whoever asked for it, and returns when the link is no longer in use.
func (a *awaitedHalves) give(ticket []byte, site string, conn *wire.Conn) {
	found, _ := a.byTicket.Load(string(ticket))
	half, ok := found.(awaitedHalf)
	if !ok || half.site != site {
		return
	}
	select {
	case half.arrived <- conn:
		<-conn.Context().Done()
	case <-half.gaveUp:
	}
}

// callBack returns the site's half of a tunnel, or nil unless the station that leads its log is linked to this hub, and opens one.
func (h *hub) callBack(ctx context.Context, t *proto.PlaceFrame_Tunnel) *wire.Conn {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ask := &proto.PlaceFrame_Tunnel{Bulk: t.Bulk, From: t.From, Ticket: identity.Random(16)}
	half := awaitedHalf{site: t.Site, arrived: make(chan *wire.Conn), gaveUp: ctx.Done()}
	h.halves.byTicket.Store(string(ask.Ticket), half)
	defer h.halves.byTicket.Delete(string(ask.Ticket))

	for _, link := range h.controls.all() {
		if link.site != t.Site {
			continue
		}
		if _, err := link.Call(ctx, tunnelFrame(ask)); err != nil {
			continue
		}
		select {
		case conn := <-half.arrived:
			return conn
		case <-link.Context().Done():
		case <-ctx.Done():
		}
	}
	return nil
}

// relayTunnel asks every other hub at once for a tunnel to a site, and returns the first that opens, or nil.
func (h *hub) relayTunnel(ctx context.Context, t *proto.PlaceFrame_Tunnel) (first *wire.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		tries sync.WaitGroup
		mu    sync.Mutex
	)
	for _, other := range h.peers.Others() {
		tries.Go(func() {
			conn := h.tunnelThrough(ctx, other, t)
			if conn == nil {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			if first != nil {
				conn.Close()
				return
			}
			first = conn
			cancel()
		})
	}
	tries.Wait()
	return first
}

func (h *hub) tunnelThrough(ctx context.Context, other consensus.Member, t *proto.PlaceFrame_Tunnel) *wire.Conn {
	conn, err := wire.Dial(ctx, other.Address, wire.RelayRoute, h.peers.DialConfig(other))
	if err == nil {
		err = wire.OpenTunnel(ctx, conn, t)
	}
	if err != nil {
		return nil
	}
	return conn
}
