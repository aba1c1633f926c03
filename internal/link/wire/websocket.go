package wire

import (
	"bufio"
	"context"
	"io"
	"net"
	"slices"

	"github.com/coder/websocket"

	"github.com/baton/baton/internal/base/fault"
)

// socket is a transport over a WebSocket.
type socket struct {
	ws    *websocket.Conn
	raw   net.Conn
	under *gatherer // nil if raw was not tuned
	// buffer is what ws reads from. It is nil at the end that dialled.
	buffer *bufio.Reader
}

func newSocket(ws *websocket.Conn, raw net.Conn) *socket {
	return &socket{ws: ws, raw: raw, under: gathererOf(raw)}
}

func (s *socket) read(buf []byte, limit int, progress func(int) error) ([]byte, error) {
	s.ws.SetReadLimit(-1) // checked below, so that the peer is told in a frame
	kind, r, err := s.ws.Reader(context.Background())
	if err != nil {
		return nil, err
	}
	if kind != websocket.MessageBinary {
		return nil, fault.Protocol.Errorf("malformed frame: a link takes binary messages, not text")
	}
	for {
		buf = slices.Grow(buf, 512)
		end := min(cap(buf), len(buf)+keptBuffer) // in small steps, so that the limit and the quota see it grow
		n, err := r.Read(buf[len(buf):end])
		buf = buf[:len(buf)+n]
		switch {
		case len(buf) > limit:
			return nil, fault.Protocol.Errorf("malformed frame: the packet is longer than %d bytes", limit)
		case err == io.EOF: // a wrapped EOF is a broken link, not the end of a message
			return buf, nil
		case err != nil:
			return nil, err
		}
		if err := progress(len(buf)); err != nil {
			return nil, err
		}
	}
}

func (s *socket) write(packet []byte) error {
	s.under.expect(len(packet))
	return s.message(packet)
}

// message writes a packet without telling the gatherer to expect it.
func (s *socket) message(packet []byte) error {
	return s.ws.Write(context.Background(), websocket.MessageBinary, packet)
}

// close skips the goodbyes of WebSocket and TLS, which would wait for a peer that may be gone.
func (s *socket) close() {
	_ = s.raw.Close()
	_ = s.ws.CloseNow()
}

// byteStream is a WebSocket that carries plain bytes, not frames.
type byteStream struct {
	net.Conn
	socket *socket
}

func newByteStream(s *socket) net.Conn {
	return &byteStream{websocket.NetConn(context.Background(), s.ws, websocket.MessageBinary), s}
}

func (s *byteStream) Write(b []byte) (int, error) {
	s.socket.under.expect(len(b))
	return s.Conn.Write(b)
}

func (s *byteStream) Close() error {
	s.socket.close()
	_ = s.Conn.Close() // stops its timers; it can only report that the socket is closed
	return nil
}
