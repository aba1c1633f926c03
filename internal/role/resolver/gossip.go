package resolver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/proto"
)

// gossip keeps a table in step with the other resolvers'. A listing is sent when it changes. At rest there are
// only probes, whose answers carry a digest of the table: whole tables are exchanged only if those differ.
type gossip struct {
	table   *table
	links   *transport
	log     *slog.Logger
	members *memberlist.Memberlist
	news    *memberlist.TransmitLimitedQueue
	differs chan string // a resolver whose table is not like this one's
}

// startGossip starts what run stops.
func startGossip(t *table, links *transport, log *slog.Logger) (g *gossip, err error) {
	g = &gossip{table: t, links: links, log: log, differs: make(chan string, 1)}
	config := memberlist.DefaultLANConfig()
	config.Name = t.address
	config.RequireNodeNames = true
	config.Transport = links
	config.Delegate = g
	config.Events = g
	config.Ping = g
	config.Logger = slog.NewLogLogger(log.Handler(), slog.LevelDebug)
	config.PushPullInterval = 0
	config.ProbeTimeout = 800 * time.Millisecond // zones are far apart, and only a probe that is in time is measured
	config.SuspicionMaxTimeoutMult = 3
	config.DisableTcpPings = true   // every probe goes by TCP already
	config.UDPBufferSize = 32 << 10 // and so is not bound by the size of a datagram
	config.EnableCompression = false
	g.news = &memberlist.TransmitLimitedQueue{RetransmitMult: config.RetransmitMult, NumNodes: func() int { return len(t.live()) }}
	g.members, err = memberlist.Create(config)
	if err != nil {
		return nil, fmt.Errorf("starting to gossip: %w", err)
	}
	return g, nil
}

// run gossips until ctx ends. Peers returns the resolvers that should be alive.
func (g *gossip) run(ctx context.Context, peers func() []string) {
	var tasks sync.WaitGroup
	tasks.Go(func() { g.seek(ctx, peers) })
	tasks.Go(func() {
		for {
			select {
			case address := <-g.differs:
				_ = g.catchUp(address) // the next probe finds that they still differ
			case <-ctx.Done():
				return
			}
		}
	})
	for {
		changed := g.table.ownChanged.Next()
		g.spread(g.table.own())
		if !bell.Wait(ctx, changed) {
			break
		}
	}
	_ = g.members.Leave(time.Second) // on failure, the others find out by their probes
	_ = g.members.Shutdown()         // it never fails
	tasks.Wait()
}

// seek keeps trying the peers that are not alive, which also mends a split. It logs each cause once.
func (g *gossip) seek(ctx context.Context, peers func() []string) {
	var earlier map[string]string
	for {
		failures := g.tryMissing(peers())
		for _, address := range slices.Sorted(maps.Keys(failures)) {
			if ctx.Err() == nil && failures[address] != earlier[address] {
				g.log.Warn("cannot reach another resolver", "resolver", address, "cause", failures[address])
			}
		}
		earlier = failures
		if !bell.Sleep(ctx, time.Second) {
			return
		}
	}
}

// tryMissing tries those of some peers that are not alive, all at once, and returns the causes of failure by address.
func (g *gossip) tryMissing(peers []string) map[string]string {
	var (
		tries sync.WaitGroup
		mu    sync.Mutex
	)
	failures := map[string]string{}
	live := g.table.live()
	for _, address := range slices.Compact(slices.Sorted(slices.Values(peers))) {
		name := g.links.nameAt(address) // a resolver can have more addresses than the one that it advertises
		if slices.ContainsFunc(live, func(l *proto.Listing) bool { return l.Address == address || l.Resolver == name }) {
			continue
		}
		tries.Go(func() {
			if err := g.catchUp(address); err != nil {
				mu.Lock()
				defer mu.Unlock()
				failures[address] = err.Error()
			}
		})
	}
	tries.Wait()
	return failures
}

// catchUp exchanges whole tables with a resolver.
func (g *gossip) catchUp(address string) error {
	_, err := g.members.Join([]string{address + "/" + nowhere.String()})
	if cause := errors.Unwrap(err); cause != nil { // Join returns a list of one, which names the address that is not used
		return errors.New(strings.TrimPrefix(cause.Error(), "failed to join "+nowhere.String()+": "))
	}
	return err
}

func (g *gossip) spread(l *proto.Listing) { g.news.QueueBroadcast(change{l.Address, encode(l)}) }

func encode(listings ...*proto.Listing) []byte {
	data, _ := proto.Marshal(&proto.Listings{Listings: listings}) // only text that is not UTF-8 fails, and names are checked
	return data
}

// change is a listing on its way. Only the latest of each resolver's stays in the queue.
type change struct {
	address string
	data    []byte
}

func (c change) Name() string    { return c.address }
func (c change) Message() []byte { return c.data }
func (c change) Finished()       {}

func (c change) Invalidates(other memberlist.Broadcast) bool {
	named, ok := other.(change)
	return ok && named.address == c.address
}

// The rest is for memberlist to call.

func (g *gossip) NotifyMsg(data []byte) {
	var m proto.Listings
	if err := proto.Unmarshal(data, &m); err != nil {
		g.log.Warn("ignoring malformed gossip", "cause", err)
		return
	}
	for _, l := range m.Listings {
		if g.table.merge(l) {
			g.spread(l)
		}
	}
}

func (g *gossip) GetBroadcasts(overhead, limit int) [][]byte {
	return g.news.GetBroadcasts(overhead, limit)
}
func (g *gossip) LocalState(bool) []byte               { return encode(g.table.live()...) }
func (g *gossip) MergeRemoteState(data []byte, _ bool) { g.NotifyMsg(data) }
func (g *gossip) NodeMeta(int) []byte                  { return nil }
func (g *gossip) NotifyUpdate(*memberlist.Node)        {}
func (g *gossip) AckPayload() []byte                   { return g.table.digest() }

func (g *gossip) NotifyJoin(n *memberlist.Node) {
	if n.Name != g.table.address {
		g.table.setAlive(n.Name, true)
		g.log.Info("a resolver joined", "resolver", n.Name)
	}
}

func (g *gossip) NotifyLeave(n *memberlist.Node) {
	if n.Name != g.table.address {
		g.table.setAlive(n.Name, false)
		g.log.Info("a resolver dropped out", "resolver", n.Name)
	}
}

func (g *gossip) NotifyPingComplete(n *memberlist.Node, trip time.Duration, digest []byte) {
	g.table.measured(n.Name, trip)
	if !bytes.Equal(digest, g.table.digest()) {
		select {
		case g.differs <- n.Name:
		default:
		}
	}
}
