package demo

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/door/web"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
)

const (
	maxBrowserCalls = 64
	loginPatience   = 15 * time.Second
)

// front serves the console from the demo's own process, so that the page outlives any hub.
// It leads each browser's link to a node that is alive, which checks the login, and answers only the demo's own calls.
type front struct {
	*demo
	creds *identity.Creds // the admin's
	// running ends with the demo. A hub that is being started must not depend on the link that asked for it.
	running context.Context
}

func listen(port int) (net.Listener, error) {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return nil, fault.Busy.Errorf("the console cannot have that port (%w); choose another with --port", err)
	}
	return listener, nil
}

// serveConsole serves until stop is called, which waits for every handler.
func (d *demo) serveConsole(ctx context.Context, listener net.Listener) (stop func(), err error) {
	creds, err := credentials.Load(d.cluster.adminCreds())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	f := &front{demo: d, creds: creds, running: ctx}
	routes := http.NewServeMux()
	web.Routes(routes)
	routes.HandleFunc("GET "+wire.ClientRoute.Path, f.serveLink)
	// http.Server does not wait for a handler that holds a link. So each has a read lock while it runs, and stop takes
	// the write lock for good: that waits for those that are running, and turns away any that come late.
	var handlers sync.RWMutex
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := admit(r, listener.Addr()); err != nil {
				wire.Refuse(w, http.StatusForbidden, err)
			} else if handlers.TryRLock() {
				defer handlers.RUnlock()
				routes.ServeHTTP(w, r)
			}
		}),
		ConnContext: wire.ConnContext, ReadHeaderTimeout: loginPatience, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10,
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // it returns when it is closed
	return func() {
		cancel()
		_ = server.Close()
		serving.Wait()
		handlers.Lock()
	}, nil
}

// admit keeps other sites' pages away, including those whose name has been pointed at loopback.
func admit(r *http.Request, at net.Addr) error {
	if host, _, _ := strings.Cut(r.Host, ":"); host != "127.0.0.1" && host != "localhost" {
		return fault.Denied.Errorf("the demo is not %q; open http://%s", r.Host, at)
	}
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host {
		return fault.Denied.Errorf("pages from %q may not call the demo", origin)
	}
	return nil
}

func (f *front) serveLink(w http.ResponseWriter, r *http.Request) {
	conn, err := wire.Accept(w, r, wire.ClientRoute)
	if err != nil {
		return
	}
	browser := wire.NewPeer(conn, maxBrowserCalls)
	defer browser.Close()
	stop := context.AfterFunc(f.running, func() { browser.Fail(fault.Unavailable.Errorf("the demo has ended")) })
	defer stop()
	reason := f.relay(browser)
	browser.Fail(reason)
}

// relay joins a browser to a node until either link ends, and says why it did.
func (f *front) relay(browser *wire.Peer) error {
	flipped := f.cluster.flipped.Next()
	upstream, at, err := f.dial(browser.Context())
	if err != nil {
		return err
	}
	defer upstream.Close()
	stop := context.AfterFunc(browser.Context(), upstream.Close)
	defer stop()
	who, err := relayLogin(browser.Conn, upstream)
	if err != nil {
		return err
	}
	browser.Trust()
	// The node ends its link if the identity is revoked, and that ends the browser's.
	browser.Go(func(context.Context) {
		reason := upstream.Serve(func(f *proto.Frame) { browser.Send(f) })
		browser.Fail(reason)
	})
	if at.role != "hub" { // a station only stands in, so the browser dials again after the next repair
		browser.Go(func(ctx context.Context) {
			if bell.Wait(ctx, flipped) {
				browser.Fail(fault.Unavailable.Errorf("a hub may be back"))
			}
		})
	}
	return browser.Serve(func(frame *proto.Frame) {
		flip := frame.GetConsole().GetFlip()
		switch {
		case flip != nil:
			browser.Answer(frame, func(context.Context) (*proto.Frame, error) { return f.answer(who, flip) })
		case frame.GetConsole().GetLook() != nil:
			browser.Answer(frame, func(ctx context.Context) (*proto.Frame, error) { return f.look(ctx, upstream, frame) })
		case frame.Id != 0:
			f.noteForce(who, frame)
			browser.Answer(frame, func(ctx context.Context) (*proto.Frame, error) { return upstream.Call(ctx, frame) })
		default:
			upstream.Send(frame)
		}
	})
}

// dial prefers a hub. With all of them dead a station still checks logins, so that they can be brought back.
func (f *front) dial(ctx context.Context) (conn *wire.Conn, at *node, err error) {
	for _, at = range slices.Concat(f.cluster.hubs, f.cluster.stations) {
		conn, err = wire.Dial(ctx, at.address, wire.ClientRoute, credentials.DialConfig(f.creds.Pin, func(*proto.Identity) error { return nil }))
		if err == nil {
			break
		}
	}
	return conn, at, err
}

// relayLogin passes on the challenge, the answer and the welcome, and returns who the node says is there.
func relayLogin(browser, node *wire.Conn) (*proto.Identity, error) {
	overdue := time.AfterFunc(loginPatience, func() {
		browser.Fail(fault.Unavailable.Errorf("no login came within %v", loginPatience))
	})
	defer overdue.Stop()
	if _, err := relayFrame(node, browser); err != nil { // the challenge
		return nil, err
	}
	answer, err := relayFrame(browser, node)
	if err != nil {
		return nil, err
	}
	welcome, err := relayFrame(node, browser)
	if err != nil {
		return nil, err
	}
	who := welcome.GetIdentity().GetIdentity()
	if who == nil || answer.GetIdentity().GetLogin() == nil { // an enrolment is welcomed too, and proves no key
		return nil, fault.Unavailable.Errorf("connect again, and log in")
	}
	return who, nil
}

// relayFrame passes one frame on, and returns it.
func relayFrame(from, to *wire.Conn) (*proto.Frame, error) {
	frame, err := from.Receive()
	if err != nil {
		return nil, err
	}
	to.Send(frame)
	return frame, nil
}

// noteForce tells the checks of an order that would force the lift, before it can take effect.
func (f *front) noteForce(who *proto.Identity, frame *proto.Frame) {
	order := new(proto.Order)
	err := proto.Unmarshal(frame.GetCluster().GetOrder().GetPayload(), order)
	if force := order.GetForce(); err == nil && force.GetName() == lift && identity.AllowAdmin(who) == nil {
		f.checks.excuse(force.Fence)
	}
}

// answer works a switch, if the call names one, and returns the state of the demo.
func (f *front) answer(who *proto.Identity, flip *proto.ConsoleDemo_Switch) (*proto.Frame, error) {
	if err := identity.AllowAdmin(who); err != nil {
		return nil, err
	}
	if flip.Node != "" {
		ctx, cancel := context.WithTimeout(f.running, patience)
		defer cancel()
		if err := f.flip(ctx, flip.Node, flip.Broken); err != nil {
			return nil, err
		}
	}
	state := &proto.ConsoleDemo{Switches: f.cluster.switches(), Checks: f.checks.verdicts(false)}
	state.Sale, _ = f.sale.Load().(string) // there is none before the first bid
	return (&proto.ConsoleFrame{Body: &proto.ConsoleFrame_Demo{Demo: state}}).Frame(), nil
}
