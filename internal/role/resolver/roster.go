package resolver

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"sync"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/files"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/identity"
)

const rosterFile = "roster"

// roster is what the hubs last said of hubs and resolvers. It is on disk, so it holds while they are down.
type roster struct {
	path    string
	changed bell.Bell
	mu      sync.Mutex
	known   *proto.Roster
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
	return r, nil
}

// update keeps the later of two records, since the hub that speaks may be behind the last one.
func (r *roster) update(news *proto.Roster) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.known
	r.known = &proto.Roster{Identities: slices.Clone(old.Identities), Peers: news.Peers}
	for _, id := range news.Identities {
		if i := r.index(id.Name); i < 0 {
			r.known.Identities = append(r.known.Identities, id)
		} else if id.Revision > r.known.Identities[i].Revision {
			r.known.Identities[i] = id
		}
	}
	if proto.Equal(old, r.known) {
		return nil
	}
	r.changed.Ring()
	data, err := proto.Marshal(r.known)
	if err != nil {
		return err
	}
	return files.Replace(r.path, data)
}

func (r *roster) index(name string) int {
	return slices.IndexFunc(r.known.Identities, func(id *proto.Identity) bool { return id.Name == name })
}

func (r *roster) peers() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.known.Peers)
}

// check refuses a certified node that has been revoked, or given a new key.
// One that the roster lacks is newer than the roster, so its certificate is enough.
func (r *roster) check(certified *proto.Identity) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := r.index(certified.Name); i >= 0 {
		return identity.Current(r.known.Identities[i], certified.Name, certified.Key)
	}
	return nil
}

// admit serves only this cluster's nodes of one role, and ends a request's context if its node is revoked.
func (r *roster) admit(self *node.Self, role proto.Role, serve func(w http.ResponseWriter, r *http.Request, name string)) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		caller := self.Caller(w, request, role)
		if caller == nil {
			return
		}
		changed := r.changed.Next()
		if err := r.check(caller); err != nil {
			wire.Refuse(w, http.StatusForbidden, err)
			return
		}
		wire.Vouch(request)
		var guard sync.WaitGroup
		defer guard.Wait()
		ctx, cancel := context.WithCancel(request.Context())
		defer cancel()
		guard.Go(func() {
			for bell.Wait(ctx, changed) {
				if changed = r.changed.Next(); r.check(caller) != nil {
					cancel()
				}
			}
		})
		serve(w, request.WithContext(ctx), caller.Name)
	}
}
