// Package mqtt makes a group an MQTT 3.1.1 and 5 broker. A PUBLISH becomes a message with a topic, and a subscription
// becomes a read. Sessions, wills and shared subscriptions are in the group's log, so every station that serves a group
// is the same broker, and one that dies takes nothing with it that was acknowledged.
//
// The door judges no right: all that it does for a client goes over a link of that client's key, which the station checks.
//
//	broker   one group at this station, with the lease on its connections
//	link     what the connections with one key share: a client of the station, and a feed of new messages
//	conn     one connection. A goroutine reads it. Others run only while there are answers or messages to write, or that one is held up
package mqtt

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/station"
)

// Station is what the door needs of the station that serves it.
type Station interface {
	// PassFor returns the pass of a bearer key, and Lend one for an identity that the operator lends to strangers.
	PassFor(ctx context.Context, key string) (*station.Pass, error)
	Lend(ctx context.Context, name string) (*station.Pass, error)
}

// Config describes a station's MQTT.
type Config struct {
	// Groups are those that are brokers.
	Groups []string
	// Lent is the identity of clients that show no key. With "" they are refused.
	Lent string
	// Proxied says that a caller on the station's own port may be anybody, even if it comes from loopback.
	Proxied bool
	Log     *slog.Logger
}

// Door serves MQTT at one station.
type Door struct {
	config  Config
	station Station
	brokers map[string]*broker

	ctx  context.Context // ends when the door stops
	stop context.CancelCauseFunc
	// open is held for reading by each connection, and for writing once the door has stopped.
	open  sync.RWMutex
	tasks sync.WaitGroup

	backlogs   atomic.Int64 // the bytes in those of all its connections
	complained atomic.Int64 // when, in Unix seconds
}

// New returns the door of a station. The caller must call Run.
func New(station Station, config Config) *Door {
	d := &Door{config: config, station: station, brokers: map[string]*broker{}}
	d.ctx, d.stop = context.WithCancelCause(context.Background())
	for _, name := range config.Groups {
		d.brokers[name] = newBroker(d, name)
	}
	return d
}

// Run keeps the connections' leases until ctx ends. It then ends the connections, and waits for them.
func (d *Door) Run(ctx context.Context) error {
	var renewals sync.WaitGroup
	for _, b := range d.brokers {
		renewals.Go(func() { b.keepLease(d.ctx) })
	}
	<-ctx.Done()
	d.stop(errStopping)
	renewals.Wait() // one may be using a link
	d.open.Lock()   // never unlocked: no connection may start from now on
	for _, b := range d.brokers {
		b.retireLinks()
	}
	d.tasks.Wait()
	return nil
}

// entrance is how a connection came.
type entrance struct {
	// exposed says that others on the network could read it, which the operator has not allowed.
	exposed bool
	mayLend bool
	// vouch says that the client has proved who it is.
	vouch func()
}

// Serve serves a connection to a group's own port until it ends. Plain lets one with no TLS come from another machine.
func (d *Door) Serve(socket net.Conn, group string, plain bool) {
	_, secure := socket.(*tls.Conn)
	exposed := !secure && !plain && !isLoopback(socket.RemoteAddr().String())
	d.serve(socket, d.brokers[group], entrance{exposed: exposed, mayLend: true, vouch: func() { wire.VouchFor(socket) }})
}

func (d *Door) serve(socket net.Conn, b *broker, by entrance) {
	if !d.open.TryRLock() {
		_ = socket.Close() // nothing has been said
		return
	}
	defer d.open.RUnlock()
	newConn(b, socket).serve(by)
}

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return net.ParseIP(host).IsLoopback()
}

// Routes adds MQTT over WebSocket to a port's routes: /mqtt for the first group, and /mqtt/GROUP for any.
func (d *Door) Routes(mux *http.ServeMux) {
	mux.HandleFunc("GET /mqtt", func(w http.ResponseWriter, r *http.Request) { d.serveWebSocket(w, r, d.config.Groups[0]) })
	mux.HandleFunc("GET /mqtt/{group...}", func(w http.ResponseWriter, r *http.Request) { d.serveWebSocket(w, r, r.PathValue("group")) })
}

func (d *Door) serveWebSocket(w http.ResponseWriter, r *http.Request, group string) {
	b := d.brokers[group]
	if b == nil {
		wire.Refuse(w, http.StatusNotFound, fault.NotFound.Errorf("this station is no MQTT broker for %q; see its --mqtt", group))
		return
	}
	// The port has checked the origin, and that the connection is secure.
	ws, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"mqtt", "mqttv3.1"}, InsecureSkipVerify: true})
	if err != nil { // it has answered the request
		return
	}
	socket := webSocket{websocket.NetConn(context.Background(), ws, websocket.MessageBinary), ws}
	// This port may be open to many more than the one for which the operator lent an identity.
	origin := r.Header.Get("Origin")
	foreign := origin != "" && !strings.HasSuffix(origin, "://"+r.Host)
	nearby := isLoopback(r.RemoteAddr) && !d.config.Proxied && !foreign
	d.serve(socket, b, entrance{mayLend: nearby, vouch: func() { wire.Vouch(r) }})
}

// webSocket is a stream of bytes whose Close does not wait for the peer's goodbye.
type webSocket struct {
	net.Conn
	ws *websocket.Conn
}

func (s webSocket) Close() error {
	_ = s.ws.CloseNow()
	return s.Conn.Close() // which stops its timers
}

// complain logs why a client was turned away or cut off, since MQTT 3.1.1 cannot tell the client.
// Strangers must not be able to fill the log, so only one complaint in each second is more than a detail.
func (d *Door) complain(what string, args ...any) {
	level := slog.LevelDebug
	if now := time.Now().Unix(); d.complained.Swap(now) != now {
		level = slog.LevelWarn
	}
	d.config.Log.Log(d.ctx, level, what, args...)
}
