package node

import (
	"crypto/tls"
	"log/slog"
	"net"
	"sync"

	"github.com/baton/baton/internal/link/wire"
)

// Side is a further port of a node. It has the main one's certificates, and counts against the same limit on connections.
type Side struct {
	// Flag is the one that asked for it, and Listen is its address.
	Flag, Listen string
	// Serve is called for each connection, which is a *tls.Conn if it began as one. It must close it, by the time that
	// the node's tasks have ended, and should call wire.VouchFor once it knows the caller.
	Serve func(net.Conn)
}

type boundSide struct {
	Side
	listener net.Listener
}

func (p *Port) bindSides(sides []Side) error {
	for _, side := range sides {
		address, err := wire.ParseAddress(side.Listen)
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return listenError(address, side.Flag, err)
		}
		p.sides = append(p.sides, boundSide{side, listener})
	}
	return nil
}

// serveSides serves the further ports until stop is called, which waits for their connections.
func (p *Port) serveSides(log *slog.Logger, secure *tls.Config, open chan struct{}) (stop func()) {
	var tasks sync.WaitGroup
	var listeners []net.Listener
	for _, side := range p.sides {
		log.Info("listening", "for", side.Flag, "address", side.listener.Addr().String())
		listener := sortConnections(side.listener, secure, nil, open)
		listeners = append(listeners, listener)
		tasks.Go(func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				tasks.Go(func() { side.Serve(conn) })
			}
		})
	}
	return func() {
		for _, listener := range listeners {
			_ = listener.Close() // it can only be closed already
		}
		tasks.Wait()
	}
}
