// Package node is what every kind of server needs: one way to start and stop, an identity, a certificate, a port,
// the addresses of the hubs, and a mirror of the cluster's identities.
//
// It touches the node's data directory and its port, and dials only to enrol, to be certified and to find hubs.
// It knows no service, and no role's package. Start with [Run].
package node

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
)

// CredsFile is the name of a node's own credentials in its data directory.
const CredsFile = "node.creds"

// enrolPatience is how long a new node waits for the one that it joins, which may be starting too.
const enrolPatience = 10 * time.Second

// Self is this node's identity.
type Self struct {
	*identity.Creds
	// Hubs finds the nodes that this one dials. For a worker they are stations.
	Hubs        *Finder
	dir         *store.Dir
	log         *slog.Logger
	certificate atomic.Pointer[tls.Certificate]
	web         atomic.Pointer[webChain] // nil if it has none
	replacing   sync.Mutex               // is held to replace them
	// renewAgain renews them as Certify did.
	renewAgain func(context.Context) error
}

// Joining is how a node finds its cluster.
type Joining struct {
	// Addresses replace those that the node last used, if there are any.
	Addresses []string
	// Resolvers say where the hubs are.
	Resolvers []string
	// Token is not used once the node is enrolled, but must not be another cluster's.
	Token string
}

// Load returns the identity in a data directory, and enrols one first if there is none.
func Load(ctx context.Context, dir *store.Dir, role proto.Role, join Joining, log *slog.Logger) (*Self, error) {
	path := dir.Path(CredsFile)
	creds, err := credentials.Load(path)
	fresh := errors.Is(err, fs.ErrNotExist)
	if fresh {
		creds, err = enrol(ctx, path, role, join)
	} else if errors.Is(err, fault.Invalid) || errors.Is(err, fault.Damaged) {
		err = store.Repair(identity.RoleName(role), fault.Damaged.Errorf("%s is damaged, and no copy of the key is kept elsewhere", path))
	}
	if err != nil {
		return nil, err
	}
	if err := checkCluster(creds, path, join.Token); err != nil {
		return nil, err
	}
	if len(join.Addresses) > 0 {
		creds.Addresses = join.Addresses
	}
	s := &Self{Creds: creds, Hubs: newFinder(creds.Addresses, join.Resolvers), dir: dir, log: log}
	// A hub or station that is given only --join dials nothing else.
	onlyJoin := len(join.Addresses) > 0 && len(join.Resolvers) == 0
	if !onlyJoin || role == proto.Role_ROLE_RESOLVER {
		s.loadHubs()
	}
	if fresh {
		s.LearnHubs(ctx)
	}
	s.loadCertificate()
	return s, nil
}

// checkCluster refuses a token of another cluster than the node's. If that were ignored, the node would seem to have
// joined, while both clusters granted the same locks. Text that is no token says nothing, and may stand in for a spent one.
func checkCluster(creds *identity.Creds, path, text string) error {
	token, _ := identity.ParseToken(text)
	if token == nil || bytes.Equal(token.Pin, creds.Pin) {
		return nil
	}
	return fault.Invalid.Errorf("the token is for another cluster, %s, and %s already belongs to the cluster %s; "+
		"to join the other, start with an empty data directory, or to stay, leave out the token and the other's addresses",
		identity.ShortPin(token.Pin), filepath.Dir(path), identity.ShortPin(creds.Pin))
}

// Remember saves the node's addresses for a start without --join. Call it once they have worked.
func (s *Self) Remember() error { return credentials.Save(s.Creds, s.dir.Path(CredsFile)) }

func enrol(ctx context.Context, path string, role proto.Role, join Joining) (*identity.Creds, error) {
	kind := identity.RoleName(role)
	if join.Token == "" || len(join.Addresses)+len(join.Resolvers) == 0 {
		needs := "--join and --token"
		if role == proto.Role_ROLE_HUB || role == proto.Role_ROLE_STATION {
			needs += ", or --resolver and --token"
		}
		return nil, fault.Usage.Errorf("a new %s needs %s; an admin makes the token with `baton token create NAME --role %s`", kind, needs, kind)
	}
	token, err := identity.ParseToken(join.Token)
	if err != nil {
		return nil, err
	}
	if token.Role != role {
		return nil, fault.Denied.Errorf("that token is for the role %s; make one with `baton token create NAME --role %s`", identity.RoleName(token.Role), kind)
	}
	var backoff bell.Backoff
	finder := newFinder(join.Addresses, join.Resolvers)
	start := time.Now()
	for {
		var creds *identity.Creds
		hubs, _, err := finder.find(ctx)
		if err == nil {
			creds, _, err = login.Enrol(ctx, token, hubs, path)
		}
		if err == nil {
			creds.Addresses = join.Addresses // what DNS said is for DNS to say again
			return creds, credentials.Save(creds, path)
		}
		worthRetrying := errors.Is(err, fault.Unavailable) && time.Since(start) <= enrolPatience
		if !worthRetrying || !backoff.Sleep(ctx) {
			return nil, err
		}
	}
}

// DialConfig returns TLS settings with which this node proves itself to a server that check accepts.
func (s *Self) DialConfig(check func(server *proto.Identity) error) *tls.Config {
	config := credentials.DialConfig(s.Pin, check)
	config.ServerName = credentials.NodeServerName
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return s.currentCertificate() }
	return config
}

// ResolverConfig is DialConfig for a resolver.
func (s *Self) ResolverConfig(check func(resolver *proto.Identity) error) *tls.Config {
	return s.roleConfig(proto.Role_ROLE_RESOLVER, check)
}

// WorkerConfig is DialConfig for any worker.
func (s *Self) WorkerConfig() *tls.Config {
	return s.roleConfig(proto.Role_ROLE_WORKER, func(*proto.Identity) error { return nil })
}

func (s *Self) roleConfig(role proto.Role, check func(server *proto.Identity) error) *tls.Config {
	config := s.DialConfig(nil)
	config.VerifyConnection = func(state tls.ConnectionState) error {
		server, err := identity.Certified(state.PeerCertificates, s.Pin, time.Now())
		if err != nil {
			return err
		}
		if server.Role != role {
			return fault.Invalid.Errorf("%s is a %s, not a %s; check the address", server.Name, identity.RoleName(server.Role), identity.RoleName(role))
		}
		return check(server)
	}
	return config
}

// AnyStation accepts any hub or station, since each hub has a station inside.
func AnyStation(*proto.Identity) error { return nil }

// AnyHub accepts any hub.
func AnyHub(server *proto.Identity) error {
	if server.Role != proto.Role_ROLE_HUB {
		return fault.Invalid.Errorf("%s is a %s; give --join the address of a hub", server.Name, identity.RoleName(server.Role))
	}
	return nil
}

// Caller returns what the certificate behind a request says. If it is not that of a node with this role,
// Caller refuses the request and returns nil. Whether the identity is still current is for the directory to say.
func (s *Self) Caller(w http.ResponseWriter, r *http.Request, role proto.Role) *proto.Identity {
	return s.callerAt(time.Now(), w, r, role)
}

// CallerEvenExpired is Caller for one that will check the key against its directory, which says more than a date does.
func (s *Self) CallerEvenExpired(w http.ResponseWriter, r *http.Request, role proto.Role) *proto.Identity {
	return s.callerAt(time.Time{}, w, r, role)
}

func (s *Self) callerAt(now time.Time, w http.ResponseWriter, r *http.Request, role proto.Role) *proto.Identity {
	if r.TLS == nil || len(r.TLS.PeerCertificates) == 0 {
		wire.Refuse(w, http.StatusUnauthorized, fault.Unidentified.Errorf("this route needs the certificate of a %s", identity.RoleName(role)))
		return nil
	}
	caller, err := identity.Certified(r.TLS.PeerCertificates, s.Pin, now)
	if err == nil && caller.Role != role {
		err = fault.Denied.Errorf("this route is for a %s, and %s is a %s", identity.RoleName(role), caller.Name, identity.RoleName(caller.Role))
	}
	if err != nil {
		wire.Refuse(w, http.StatusForbidden, err)
		return nil
	}
	return caller
}

// Site returns the site of a hub or station, which its certificate names.
func (s *Self) Site() string {
	if c := s.certificate.Load(); c != nil {
		return cmp.Or(identity.SiteIn(c.Leaf), s.Name)
	}
	return s.Name
}
