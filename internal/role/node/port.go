package node

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"syscall"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/wire"
)

// PortConfig describes a node's one port.
type PortConfig struct {
	Listen string
	// Advertise is the address at which others reach the node. It defaults to the one that it listens on.
	Advertise string
	// TLSCert and TLSKey name the operator's own certificate, for callers that are not Baton's.
	TLSCert, TLSKey string
	// BehindProxy allows plain HTTP from other machines, for a proxy that ends TLS.
	BehindProxy bool
	// PublicURL is where browsers reach the node.
	PublicURL string
	// AllowOrigins are the sites whose pages may call the HTTP API.
	AllowOrigins []string
	// Sides are further ports, for protocols that cannot share this one.
	Sides []Side
	// Serving, if set, is shown the routes once they are all there.
	Serving func(*http.ServeMux)
}

// Port is a bound port.
type Port struct {
	// Bound is the address that the port listens on, and Address the one to give to others.
	Bound, Address string
	// Hosts are the names by which the node is known.
	Hosts []string

	listener               net.Listener
	sides                  []boundSide
	packets                net.PacketConn // nil unless it takes DNS
	dns                    *diverted      // likewise
	operator               *operatorCertificate
	public                 *url.URL
	origins                []string // as browsers write them
	behindProxy            bool
	serving                func(*http.ServeMux)
	unready, unreadyPlaced func() error // as in Work
}

// Listen binds a port.
func Listen(config PortConfig) (*Port, error) {
	p := &Port{behindProxy: config.BehindProxy, serving: config.Serving, Hosts: []string{"localhost", "127.0.0.1", "::1"}}
	listen, err := wire.ParseAddress(config.Listen)
	if err != nil {
		return nil, err
	}
	if err := p.configure(config); err != nil {
		return nil, err
	}
	p.listener, err = net.Listen("tcp", listen)
	if err != nil {
		return nil, listenError(listen, "--listen", err)
	}
	if err := p.bindSides(config.Sides); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	p.Bound = p.listener.Addr().String()
	if p.Address == "" {
		host, _, _ := net.SplitHostPort(listen) // ParseAddress made it
		_, port, _ := net.SplitHostPort(p.Bound)
		if host == "" || net.ParseIP(host).IsUnspecified() {
			if host, err = os.Hostname(); err != nil {
				return nil, errors.Join(fault.Usage.Errorf("this machine has no name (%w); give --advertise", err), p.Close())
			}
		}
		p.Address = net.JoinHostPort(host, port)
	}
	host, _, _ := net.SplitHostPort(p.Address)
	p.addHost(host)
	return p, nil
}

// listenError tells what only the operator can put right from what may pass by itself, for which a supervisor should try again.
func listenError(address, flag string, cause error) error {
	switch {
	case errors.Is(cause, syscall.EADDRINUSE):
		return fault.Busy.Errorf("the address %s is already in use; stop what is listening there, or choose another with %s", address, flag)
	case errors.Is(cause, os.ErrPermission):
		return fault.Invalid.Errorf("cannot listen on %s: %w; on Linux, a port below 1024 needs CAP_NET_BIND_SERVICE", address, cause)
	default: // as at boot, before the interface has its address or names can be looked up
		return fault.Unavailable.Errorf("cannot listen on %s: %w; check that this machine has that address, or start again once it has", address, cause)
	}
}

func (p *Port) configure(config PortConfig) (err error) {
	if config.Advertise != "" {
		if p.Address, err = wire.ParseAddress(config.Advertise); err != nil {
			return err
		}
	}
	if config.PublicURL != "" {
		if p.public, err = ParsePublicURL(config.PublicURL); err != nil {
			return err
		}
		p.addHost(p.public.Hostname())
	}
	if config.BehindProxy && p.public == nil {
		return fault.Usage.Errorf("--behind-proxy needs --public-url, so that the server knows which Host and Origin to accept")
	}
	for _, text := range config.AllowOrigins {
		origin, err := parseOrigin(text)
		if err != nil {
			return err
		}
		p.origins = append(p.origins, origin)
	}
	if (config.TLSCert == "") != (config.TLSKey == "") {
		return fault.Usage.Errorf("give both --tls-cert and --tls-key, or neither")
	}
	if config.TLSCert != "" {
		p.operator, err = loadOperatorCertificate(config.TLSCert, config.TLSKey)
	}
	return err
}

func (p *Port) addHost(host string) {
	if host = hostName(host); host != "" && !slices.Contains(p.Hosts, host) {
		p.Hosts = append(p.Hosts, host)
	}
}

// LocalAddress returns an address at which this machine reaches the port.
func (p *Port) LocalAddress() string {
	if host, port, _ := net.SplitHostPort(p.Bound); net.ParseIP(host).IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return p.Bound
}

// Close frees the port. It may be called after Serve has done so.
func (p *Port) Close() error {
	for _, side := range p.sides {
		_ = side.listener.Close() // Serve may have done so
	}
	if p.dns != nil {
		_ = p.packets.Close() // the DNS server may have done so
		_ = p.dns.Close()
	}
	if err := p.listener.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
