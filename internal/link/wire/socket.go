package wire

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/version"
)

// Protocol is the version that both ends agree on, as a WebSocket subprotocol.
const Protocol = "baton.v1"

// Route is a kind of link.
type Route struct {
	Path string
	// Each end speaks at least every other pulse, and gives up after silentPulses of silence.
	pulse time.Duration
}

const silentPulses = 6

// The routes. All but ClientRoute and BackupRoute need a node's certificate.
var (
	ClientRoute    = Route{"/v1/link/client", 3 * time.Second}
	ControlRoute   = Route{"/v1/link/control", 500 * time.Millisecond}
	BulkRoute      = Route{"/v1/link/bulk", 2 * time.Second}
	WorkerRoute    = Route{"/v1/link/worker", 2 * time.Second}
	HandoffRoute   = Route{"/v1/link/handoff", 500 * time.Millisecond}
	PeerRoute      = Route{"/v1/link/peer", 2 * time.Second}
	TunnelRoute    = Route{"/v1/link/tunnel", 500 * time.Millisecond}
	RelayRoute     = Route{"/v1/link/relay", 500 * time.Millisecond}
	ConsensusRoute = Route{Path: "/v1/link/consensus"}
	ResolverRoute  = Route{"/v1/link/resolver", 2 * time.Second}
	RegisterRoute  = Route{"/v1/link/register", 500 * time.Millisecond}
	GossipRoute    = Route{"/v1/link/gossip", 2 * time.Second}
	BackupRoute    = Route{"/v1/link/backup", 3 * time.Second}
	CatchUpRoute   = Route{Path: "/v1/link/catch-up"}
)

const (
	dialTimeout    = 5 * time.Second
	strangerPacket = 16 << 10
	codeHeader     = "Baton-Error"
)

// Dial opens a link. A server that cannot be reached gives fault.Unavailable.
func Dial(ctx context.Context, address string, route Route, config *tls.Config) (*Conn, error) {
	s, err := dial(ctx, address, route, config)
	if err != nil {
		return nil, err
	}
	return newConn(s, route.pulse), nil
}

// versionHeader names the build of the program that dials.
const versionHeader = "Baton-Version"

// CallerVersion returns the build that the caller of a link says it runs, or "". It is short, and safe to print.
func CallerVersion(r *http.Request) string {
	said := r.Header.Get(versionHeader)
	if len(said) > 100 || strings.ContainsFunc(said, func(c rune) bool { return c < ' ' || c > '~' }) {
		return ""
	}
	return said
}

// DialStream opens a plain stream of bytes.
func DialStream(ctx context.Context, address string, route Route, config *tls.Config) (net.Conn, error) {
	s, err := dial(ctx, address, route, config)
	if err != nil {
		return nil, err
	}
	return newByteStream(s), nil
}

// dial makes the layers under the WebSocket itself, to tune the TCP connection.
func dial(ctx context.Context, address string, route Route, config *tls.Config) (*socket, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, dialError(address, err)
	}
	raw = Tune(raw)
	conn := tls.Client(raw, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = raw.Close()
		return nil, dialError(address, err)
	}
	ws, response, err := websocket.Dial(ctx, "wss://"+address+route.Path, &websocket.DialOptions{ //nolint:bodyclose // Dial closes it
		Subprotocols: []string{Protocol},
		HTTPHeader:   http.Header{versionHeader: {version.String()}},
		HTTPClient: &http.Client{Transport: &http.Transport{
			DialTLSContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		}},
	})
	if err == nil {
		return newSocket(ws, raw), nil
	}
	_ = raw.Close()
	if response != nil && response.Header.Get(codeHeader) != "" {
		text, _ := io.ReadAll(response.Body) // Dial has read it into memory
		err = fault.Code(response.Header.Get(codeHeader)).Errorf("%s", strings.TrimSpace(string(text)))
	}
	return nil, dialError(address, err)
}

func dialError(address string, err error) error {
	if code, ok := errors.AsType[fault.Code](err); ok {
		return code.Errorf("%s: %w", address, err)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	return fault.Unavailable.Errorf("%s: %s", address, err.Error()) // not wrapped: the deadline is not the caller's
}

// Accept takes a link from a request. Until Trust is called it takes only small packets.
// If it fails, it has answered the request.
func Accept(w http.ResponseWriter, r *http.Request, route Route) (*Conn, error) {
	s, err := accept(w, r)
	if err != nil {
		return nil, err
	}
	c := newConn(s, route.pulse)
	c.limit = strangerPacket
	return c, nil
}

// AcceptStream takes the other end of DialStream, from a caller that has proved who it is.
func AcceptStream(w http.ResponseWriter, r *http.Request) (net.Conn, error) {
	s, err := accept(w, r)
	if err != nil {
		return nil, err
	}
	vouch(s.raw)
	return newByteStream(s), nil
}

// Vouch says that a request's caller has proved who it is, so its connection will not be closed to make room for others.
func Vouch(r *http.Request) { vouch(r.Context().Value(rawKey{})) }

// VouchFor is Vouch for a connection of another protocol.
func VouchFor(conn net.Conn) { vouch(belowTLS(conn)) }

func belowTLS(conn net.Conn) net.Conn {
	if secure, ok := conn.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return conn
}

// vouch tells a connection that its caller is known, if its listener keeps track of that.
func vouch(conn any) {
	if conn, ok := conn.(interface{ Known() }); ok {
		conn.Known()
	}
}

type rawKey struct{}

// ConnContext must be the ConnContext of the server whose requests go to Accept.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, rawKey{}, belowTLS(conn))
}

func accept(w http.ResponseWriter, r *http.Request) (*socket, error) {
	offered := strings.Join(r.Header.Values("Sec-WebSocket-Protocol"), ",")
	protocols := strings.Split(strings.ReplaceAll(offered, " ", ""), ",")
	if !slices.Contains(protocols, Protocol) {
		err := fault.Protocol.Errorf("this server speaks %s, and the caller offered %q; upgrade the older of the two", Protocol, offered)
		Refuse(w, http.StatusBadRequest, err)
		return nil, err
	}
	hijacker := &lean{ResponseWriter: w}
	// The server has checked Origin already, for every route.
	ws, err := websocket.Accept(hijacker, r, &websocket.AcceptOptions{Subprotocols: []string{Protocol}, InsecureSkipVerify: true})
	if err != nil {
		return nil, err
	}
	s := newSocket(ws, r.Context().Value(rawKey{}).(net.Conn))
	s.buffer = hijacker.reader
	return s, nil
}

// Refuse answers a request for a link with an error that Dial returns as it is.
func Refuse(w http.ResponseWriter, status int, err error) {
	w.Header().Set(codeHeader, string(fault.CodeOf(err)))
	http.Error(w, err.Error(), status)
}

// lean gives a link small buffers in place of the server's. TLS has its own, and an idle client would keep these for nothing.
type lean struct {
	http.ResponseWriter
	reader *bufio.Reader // is set by Hijack
}

func (w *lean) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	const (
		readBuffer  = 64  // longer reads pass it by
		writeBuffer = 256 // a packet that fits, as a grant does, is one record of TLS
	)
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	if buffers.Reader.Buffered() == 0 {
		// They are replaced in place, since the server keeps its pointers to them while the handler runs.
		*buffers.Reader = *bufio.NewReaderSize(conn, readBuffer)
		*buffers.Writer = *bufio.NewWriterSize(conn, writeBuffer)
	}
	w.reader = buffers.Reader
	return conn, buffers, nil
}
