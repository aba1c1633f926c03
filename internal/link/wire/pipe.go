package wire

import (
	"bytes"
	"io"
	"sync"
)

// Pipe returns the two ends of a link within one process.
func Pipe() (a, b *Conn) {
	ab, ba, closed := make(chan []byte), make(chan []byte), make(chan struct{})
	end := sync.OnceFunc(func() { close(closed) })
	return newConn(&pipe{ba, ab, closed, end}, 0), newConn(&pipe{ab, ba, closed, end}, 0)
}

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

func (p *pipe) close() { p.end() }
