package test

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/test/rig"
)

// wan is the cluster with 20 ms each way between the stations and the hubs.
var wan = rig.Layout{Hubs: 3, Stations: 2, Workers: 1, Delay: 20 * time.Millisecond}

// tap stands in a client's link with the station's own certificate, and counts the lock messages that cross it.
type tap struct {
	address string
	// Upkeep is attaches, heartbeats and their answers, which do not come with turns.
	messages, upkeep atomic.Int64
}

func newTap(t *testing.T, station *rig.Process) *tap {
	creds, certificate := rig.Creds(t, station), rig.Certificate(t, station)
	p := new(tap)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		client, err := wire.Accept(w, r, wire.ClientRoute)
		if err != nil {
			return
		}
		defer client.Close()
		inner, err := wire.Dial(context.Background(), station.Address, wire.ClientRoute, credentials.DialConfig(creds.Pin, node.AnyStation))
		if err != nil {
			return
		}
		var back sync.WaitGroup
		back.Go(func() { p.pass(inner, client) })
		p.pass(client, inner)
		back.Wait()
	}))
	server.TLS, server.Config.ConnContext = &tls.Config{Certificates: []tls.Certificate{certificate}}, wire.ConnContext
	server.StartTLS()
	t.Cleanup(server.Close)
	p.address = server.Listener.Addr().String()
	return p
}

func (p *tap) pass(from, to *wire.Conn) {
	defer to.Close()
	_ = from.Serve(func(f *proto.Frame) {
		switch up, down := f.GetLockUp(), f.GetLockDown(); {
		case up == nil && down == nil:
		case up.GetAttach() != nil, down.GetAttached() != nil, up.GetBody() == nil && down.GetBody() == nil:
			p.upkeep.Add(1)
		default:
			p.messages.Add(1)
		}
		to.Send(f)
	})
}

// contend has the clients take a number of turns between them, and returns how many each had.
func contend(t testing.TB, clients []*baton.Client, turns int) []int {
	var (
		all    sync.WaitGroup
		taken  atomic.Int64
		inside atomic.Bool
		last   atomic.Uint64
	)
	ctx, each := rig.Context(t), make([]int, len(clients))
	for i, client := range clients {
		all.Go(func() {
			for taken.Add(1) <= int64(turns) {
				hold, err := client.Lock(ctx, "lift")
				if err != nil {
					t.Error(err)
					return
				}
				if inside.Swap(true) || last.Swap(hold.Fence()) >= hold.Fence() {
					t.Errorf("the fence %d overlaps another hold, or does not rise", hold.Fence())
				}
				each[i]++
				inside.Store(false)
				if err := hold.Release(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	return each
}

func dialMany(c *rig.Cluster, n int, stations ...*rig.Process) (clients []*baton.Client) {
	for i := range n {
		clients = append(clients, c.Dial(baton.Config{}, stations[i%len(stations)]))
	}
	return clients
}

func TestATurnCostsThreeLocalMessages(t *testing.T) {
	const turns = 10_000 // more than two blocks of fences
	c := rig.NewCluster(t, wan)
	link := newTap(t, c.Stations[0])
	clients := append(dialMany(c, 31, c.Stations[0]), c.Dial(baton.Config{Stations: []string{link.address}}))

	start, before := time.Now(), c.Status().LogEntries
	tapped := int64(contend(t, clients, turns)[31])
	entries, seconds := int64(c.Status().LogEntries-before), int64(time.Since(start)/time.Second)+1
	rig.Until(t, "the last release has crossed the link", func() bool { return link.messages.Load() >= 3*tapped })

	t.Logf("%d turns took %d log entries; one client's %d took %d messages, and %d of upkeep", turns, entries, tapped, link.messages.Load(), link.upkeep.Load())
	if tapped == 0 || link.messages.Load() != 3*tapped {
		t.Errorf("%d turns took %d lock messages, want three each", tapped, link.messages.Load())
	}
	if upkeep := link.upkeep.Load(); upkeep > 2+seconds {
		t.Errorf("%d messages of upkeep in %d s: that is more than one attach and the heartbeats", upkeep, seconds)
	}
	// Every station renews its lease once a second, turns or no turns. Counting those would make this a test of speed.
	if renewals := seconds * int64(len(c.Hubs)+len(c.Stations)); (entries-renewals)*100 >= turns {
		t.Errorf("%d turns took %d log entries, of which at most %d are renewals; want fewer than one per 100 turns", turns, entries, renewals)
	}
}
