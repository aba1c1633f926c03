package node

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
)

const (
	maxConnections = 50_000
	greetTimeout   = 10 * time.Second // for a caller to finish TLS and its request's header
)

// Serve answers TLS and plain HTTP on the port until ctx ends, and then waits for every handler.
// Each request's context ends with ctx, and a handler that holds a link must watch it.
func (p *Port) Serve(ctx context.Context, self *Self, routes *http.ServeMux) error {
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", p.serveReady)
	var handlers sync.RWMutex // http.Server does not wait for handlers whose connections it has given up
	links := &detached{ctx: ctx}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			defer discardUnread(w, r)
			if !handlers.TryRLock() {
				wire.RefuseAny(w, r, http.StatusServiceUnavailable, fault.Unavailable.Errorf("%s is stopping", self.Name))
				return
			}
			defer handlers.RUnlock()
			if p.invited(r) && welcome(w, r) {
				return
			}
			if err := p.admit(r); err != nil {
				wire.RefuseAny(w, r, http.StatusForbidden, err)
				return
			}
			routes.ServeHTTP(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return context.WithValue(ctx, detachedKey{}, links) },
		ConnContext:       wire.ConnContext,
		ReadHeaderTimeout: greetTimeout,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    32 << 10, // the id of a hold on the largest set takes 22 KiB
		ErrorLog:          slog.NewLogLogger(self.log.Handler(), slog.LevelDebug),
	}
	if p.serving != nil {
		p.serving(routes)
	}
	open := make(chan struct{}, connectionLimit(fileHandles()))
	secure := p.tlsConfig(self)
	defer p.serveSides(self.log, secure, open)()
	listener := sortConnections(p.listener, secure, p.dns, open)
	stop := context.AfterFunc(ctx, func() { _ = listener.Close() })
	defer stop()
	err := server.Serve(listener)
	_ = server.Close() // it can only repeat that the listener is closed
	if ctx.Err() == nil {
		return fmt.Errorf("serving %s: %w", p.Bound, err)
	}
	handlers.Lock() // never unlocked: no handler may start from now on
	links.tasks.Wait()
	return nil
}

func (p *Port) serveReady(w http.ResponseWriter, r *http.Request) {
	unready := p.unready
	if r.URL.Query().Has("placed") && p.unreadyPlaced != nil {
		unready = p.unreadyPlaced
	}
	if unready != nil {
		if err := unready(); err != nil {
			wire.Refuse(w, http.StatusServiceUnavailable, err)
			return
		}
	}
	fmt.Fprintln(w, "ok")
}

// tlsConfig tells callers apart by the server name that they ask for. Baton's clients and nodes each use a fixed one,
// and get the node's own certificate over TLS 1.3. Nodes must show theirs too.
// Anyone else may use TLS 1.2, and gets the operator's certificate, or else the node's web chain.
func (p *Port) tlsConfig(self *Self) *tls.Config {
	ours := &tls.Config{
		MinVersion:             tls.VersionTLS13,
		SessionTicketsDisabled: true,
		GetCertificate:         func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return self.currentCertificate() },
	}
	mutual := ours.Clone()
	mutual.ClientAuth = tls.RequireAnyClientCert // Self.Caller checks it, and can tell the caller what is wrong

	outside := ours.Clone()
	outside.MinVersion = tls.VersionTLS12
	outside.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		if p.operator != nil && hello.ServerName != identity.WebServerName {
			return p.operator.current(self.log), nil
		}
		return self.outsideCertificate(hello)
	}
	ours.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		switch hello.ServerName {
		case credentials.ClientServerName:
			return nil, nil
		case credentials.NodeServerName:
			return mutual, nil
		default:
			return outside, nil
		}
	}
	return ours
}

// admit keeps plain HTTP off the network, and other sites' pages away from this server.
func (p *Port) admit(r *http.Request) error {
	if r.TLS == nil && r.URL.Path != "/healthz" && r.URL.Path != "/readyz" {
		remote, _, _ := net.SplitHostPort(r.RemoteAddr)
		if !p.behindProxy && !net.ParseIP(remote).IsLoopback() {
			return fault.Denied.Errorf("plain HTTP is served only on loopback or with --behind-proxy; use https")
		}
		if host := (&url.URL{Host: r.Host}).Hostname(); !slices.Contains(p.Hosts, hostName(host)) {
			return fault.Denied.Errorf("this server is not %q; start it with --public-url if it should be", host)
		}
	}
	if origin := r.Header.Get("Origin"); origin != "" && !p.ownOrigin(origin, r.Host) && !p.invited(r) {
		return fault.Denied.Errorf("pages from %q may not call this server; --allow-origin lets them use its HTTP API", origin)
	}
	return nil
}
