package node

import (
	"errors"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/wire"
)

// maxDNSByte is the highest first byte of a DNS query over TCP. That byte is the query's length divided by 256,
// so it is below those that start TLS and HTTP.
const maxDNSByte = 8

// listenWithDNS is Listen for a port that takes DNS too, by UDP and, while it serves, by TCP.
func listenWithDNS(config PortConfig) (*Port, error) {
	for tries := 1; ; tries++ {
		p, err := Listen(config)
		if err != nil {
			return nil, err
		}
		p.packets, err = net.ListenPacket("udp", p.Bound)
		if err == nil {
			p.dns = &diverted{address: p.listener.Addr(), conns: make(chan net.Conn), closed: make(chan struct{})}
			return p, nil
		}
		_ = p.Close() // nothing has used it
		if !errors.Is(err, syscall.EADDRINUSE) {
			return nil, fault.Invalid.Errorf("cannot listen for DNS on %s: %w", p.Bound, err)
		}
		// A number that was picked as free for TCP may be taken for UDP. If any number will do, pick another.
		listen, _ := wire.ParseAddress(config.Listen) // Listen has checked it
		_, number, _ := net.SplitHostPort(listen)
		if number != "0" || tries == 10 {
			return nil, fault.Busy.Errorf("the UDP address %s is already in use; stop what is listening there, or choose another with --listen", p.Bound)
		}
	}
}

// DNS returns where queries arrive, on a port that takes them.
func (p *Port) DNS() (packets net.PacketConn, streams net.Listener) { return p.packets, p.dns }

// diverted is a listener for the connections that a sorter finds to be DNS.
type diverted struct {
	address net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func (d *diverted) Addr() net.Addr { return d.address }

func (d *diverted) Accept() (net.Conn, error) {
	select {
	case conn := <-d.conns:
		return impatient{conn}, nil
	case <-d.closed:
		return nil, net.ErrClosed
	}
}

func (d *diverted) Close() error {
	d.closing.Do(func() { close(d.closed) })
	return nil
}

// impatient is a connection that ends when its peer stops reading. The DNS server limits only its own reads.
type impatient struct{ net.Conn }

func (c impatient) Write(b []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(greetTimeout)) // on failure, so does the write
	n, err := c.Conn.Write(b)
	if err != nil {
		_ = c.Close()
	}
	return n, err
}
