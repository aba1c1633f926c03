package wire

import (
	"bytes"
	"io"
	"sync"
)

// Pipe returns the two ends of a link within one process.
func Pipe() (a, b *Conn) {
	aToB := make(chan []byte)
	bToA := make(chan []byte)
	closed := make(chan struct{})
	end := sync.OnceFunc(func() { close(closed) })
	a = newConn(&pipe{in: bToA, out: aToB, closed: closed, end: end}, 0)
	b = newConn(&pipe{in: aToB, out: bToA, closed: closed, end: end}, 0)
	return a, b
}

// pipe is a transport over channels. Closing either end closes both.
type pipe struct {
	in     <-chan []byte
	out    chan<- []byte
	closed <-chan struct{}
	end    func()
}

func (p *pipe) read([]byte, int, func(int) error) ([]byte, error) {
	select {
	case packet := <-p.in:
		return packet, nil
	case <-p.closed:
		return nil, io.EOF
	}
}

func (p *pipe) write(packet []byte) error {
	select {
	case p.out <- bytes.Clone(packet):
		return nil
	case <-p.closed:
		return io.ErrClosedPipe
	}
}

// offer is write for a caller that cannot wait, and that gives up the packet if it is taken.
func (p *pipe) offer(packet []byte) (taken bool) {
	select {
	case p.out <- packet:
		return true
	default:
		return false
	}
}

func (p *pipe) close() { p.end() }
