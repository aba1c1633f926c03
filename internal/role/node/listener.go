package node

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/link/wire"
)

const tlsHandshakeByte = 0x16

// sorter is a listener that tells TLS from plain HTTP, and both from DNS, by a connection's first byte.
type sorter struct {
	net.Listener
	config *tls.Config
	sorted chan net.Conn
	dns    *diverted // nil if the port takes no DNS
	ctx    context.Context
	stop   context.CancelFunc
	tasks  sync.WaitGroup
}

// sortConnections starts a sorter. Open has a token for each connection, and a node's ports share it.
func sortConnections(listener net.Listener, config *tls.Config, dns *diverted, open chan struct{}) net.Listener {
	s := &sorter{Listener: listener, config: config, sorted: make(chan net.Conn), dns: dns}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.tasks.Go(func() { s.acceptAll(open) })
	return s
}

// acceptAll takes connections, while open has room, until the listener is closed.
func (s *sorter) acceptAll(open chan struct{}) {
	defer s.stop()
	strangers := &lobby{limit: min(maxStrangers, cap(open)/2)}
	var backoff bell.Backoff
	for {
		conn, err := s.acceptWithin(open)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // it will pass, as when file handles have run out
			if !backoff.Sleep(s.ctx) {
				return
			}
			continue
		}
		admitted, ok := strangers.admit(s.ctx, conn)
		if !ok {
			_ = conn.Close()
			return
		}
		s.tasks.Go(func() { s.sort(admitted) })
	}
}

// sort waits for a connection's first byte, and passes it to the server that the byte calls for.
func (s *sorter) sort(conn *stranger) {
	release := context.AfterFunc(s.ctx, func() { _ = conn.Close() })
	first := make([]byte, 1)
	_ = conn.SetReadDeadline(time.Now().Add(greetTimeout)) // on failure, so does the read
	_, err := io.ReadFull(conn, first)
	if err == nil {
		err = conn.SetReadDeadline(time.Time{})
	}
	stopping := !release()
	if stopping || err != nil {
		_ = conn.Close()
		return
	}
	var sorted net.Conn = &peeked{conn, first}
	to := s.sorted
	if first[0] == tlsHandshakeByte {
		sorted = tls.Server(sorted, s.config)
	} else if first[0] <= maxDNSByte && s.dns != nil {
		to = s.dns.conns
	}
	select {
	case to <- sorted:
	case <-s.ctx.Done():
		_ = conn.Close()
	}
}

func (s *sorter) Accept() (net.Conn, error) {
	select {
	case conn := <-s.sorted:
		return conn, nil
	case <-s.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (s *sorter) Close() error {
	s.stop()
	err := s.Listener.Close()
	s.tasks.Wait()
	return err
}

// acceptWithin accepts a connection once open, which has a token for each, has room.
func (s *sorter) acceptWithin(open chan struct{}) (net.Conn, error) {
	select {
	case open <- struct{}{}:
	case <-s.ctx.Done():
		return nil, net.ErrClosed
	}
	conn, err := s.Listener.Accept()
	if err != nil {
		<-open
		return nil, err
	}
	return &counted{Conn: wire.Tune(conn), open: open}, nil
}

// counted is a connection that has a token until it is closed.
type counted struct {
	net.Conn
	open   chan struct{}
	closed sync.Once
}

func (c *counted) NetConn() net.Conn { return c.Conn }

func (c *counted) Close() error {
	defer c.closed.Do(func() { <-c.open })
	return c.Conn.Close()
}

// peeked is a connection whose first bytes have been read already.
type peeked struct {
	*stranger
	first []byte
}

func (p *peeked) Read(b []byte) (int, error) {
	if len(p.first) == 0 {
		return p.Conn.Read(b)
	}
	n := copy(b, p.first)
	p.first = p.first[n:]
	return n, nil
}
