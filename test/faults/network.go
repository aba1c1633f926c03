//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/link/wan"
	"github.com/baton/baton/test/faults/skew"
)

// machine is where a process runs: a loopback address and a clock.
type machine struct {
	host string
	// A server listens at direct, which only the runner dials. Everyone else is given its proxy.
	direct, proxy string
	clock         *skew.Knobs
	clockPath     string
}

// network is the proxies. It knows a caller by the address that it dials from.
type network struct {
	link     *wan.Link
	subnet   string
	machines int
	// strangers counts the callers from no machine, whose links no fault would touch.
	strangers atomic.Int64

	mu   sync.Mutex
	ways map[[2]string]*wan.Way // by sender and receiver
}

func newNetwork() *network {
	n := &network{link: wan.New(0), subnet: fmt.Sprintf("127.%d.%d.", 251+rand.N(4), rand.N(256)), ways: map[[2]string]*wan.Way{}}
	n.link.Ways = func(caller net.Addr, target string) (up, down *wan.Way) {
		from := caller.(*net.TCPAddr).IP.String()
		if !strings.HasPrefix(from, n.subnet) {
			n.strangers.Add(1)
		}
		to, _, _ := net.SplitHostPort(target) // addMachine made it
		return n.way(from, to), n.way(to, from)
	}
	return n
}

func (n *network) way(from, to string) *wan.Way {
	n.mu.Lock()
	defer n.mu.Unlock()
	key := [2]string{from, to}
	if n.ways[key] == nil {
		n.ways[key] = new(wan.Way)
	}
	return n.ways[key]
}

func (n *network) addMachine(dir string) (*machine, error) {
	n.machines++
	m := &machine{host: fmt.Sprint(n.subnet, n.machines)}
	m.clockPath = filepath.Join(dir, m.host+".clock")
	// The port is free again once the proxy has its own, and nothing else uses this host.
	reserved, err := net.Listen("tcp", m.host+":0")
	if err != nil {
		return nil, err
	}
	defer reserved.Close()
	m.direct = reserved.Addr().String()
	if m.proxy, err = n.link.Add(m.host+":0", m.direct); err != nil {
		return nil, err
	}
	m.clock, err = skew.Map(m.clockPath)
	return m, err
}
