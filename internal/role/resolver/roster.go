package resolver

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"sync"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/files"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/identity"
)

const rosterFile = "roster"

// roster is what the hubs last said of hubs and resolvers: who they are, and where the other resolvers listen.
// A resolver has no database, so the roster is in memory. It is saved whole in one file, to hold while the hubs are down.
type roster struct {
	path    string
	records memory
	mirror  *node.Mirror[*caller]

	mu    sync.Mutex
	known *proto.Roster // as of the last update
}

// caller is a request from a node that has shown its certificate.
type caller struct {
	certified *proto.Identity
	end       context.CancelFunc
}

func loadRoster(path string) (*roster, error) {
	r := &roster{path: path, known: new(proto.Roster)}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := proto.Unmarshal(data, r.known); err != nil {
		return nil, fault.Damaged.Errorf("cannot read %s: %w; delete it, and the hubs will send it again", path, err)
	}
	r.mirror = node.NewMirror(&r.records, func(c *caller, now *proto.Identity) {
		if stillCurrent(now, c.certified) != nil {
			c.end()
		}
	})
	return r, r.mirror.Take(r.known.Identities, false)
}

// update takes a hub's news, and saves the roster if that has changed it.
func (r *roster) update(news *proto.Roster) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.mirror.Take(news.Identities, false); err != nil {
		return err
	}
	old := r.known
	r.known = &proto.Roster{Identities: r.records.identities(), Peers: news.Peers}
	if proto.Equal(old, r.known) {
		return nil
	}
	data, err := proto.Marshal(r.known)
	if err != nil {
		return err
	}
	return files.Replace(r.path, data)
}

func (r *roster) peers() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.known.Peers)
}

// stillCurrent refuses a certified node if the roster's copy shows that it has been revoked, or given a new key.
// A node that has no copy is newer than the roster, so its certificate is enough.
func stillCurrent(copied, certified *proto.Identity) error {
	if copied == nil {
		return nil
	}
	return identity.Current(copied, certified.Name, certified.Key)
}

// check is stillCurrent for a node that this resolver has dialled.
func (r *roster) check(certified *proto.Identity) error {
	copied, err := r.mirror.Find(certified.Name)
	if err != nil {
		return err
	}
	return stillCurrent(copied, certified)
}

// admit serves only this cluster's nodes of one role, and ends a request's context if its node is revoked.
func (r *roster) admit(self *node.Self, role proto.Role, serve func(w http.ResponseWriter, r *http.Request, name string)) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		certified := self.Caller(w, request, role)
		if certified == nil {
			return
		}
		ctx, end := context.WithCancel(request.Context())
		defer end()
		c, err := r.mirror.Admit(certified.Name, func(copied *proto.Identity) (*caller, error) {
			return &caller{certified, end}, stillCurrent(copied, certified)
		})
		if err != nil {
			wire.Refuse(w, http.StatusForbidden, err)
			return
		}
		defer r.mirror.Leave(certified.Name, c)
		wire.Vouch(request)
		serve(w, request.WithContext(ctx), certified.Name)
	}
}

// memory is node.Records with no disk behind it.
type memory struct {
	mu    sync.Mutex
	pairs kv.Memory
}

func (m *memory) View(read func(kv.Reader) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return read(&m.pairs)
}

func (m *memory) Update(_ store.Durability, write func(kv.Txn) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return write(&m.pairs)
}

func (m *memory) identities() []*proto.Identity {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(identity.All(&m.pairs))
}
