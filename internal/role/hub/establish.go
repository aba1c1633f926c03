package hub

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/role/peers"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/ruleset"
)

// adminName is the name of a cluster's first admin.
const adminName = "admin"

// memberKey holds this hub's id among the hubs.
var memberKey = kv.Table("hub/i")

// establish gives the hub an identity, a member id and a certificate, by founding a cluster or enrolling if need be.
func (h *hub) establish(ctx context.Context) error {
	if err := h.loadMemberID(); err != nil {
		return err
	}
	hasState, err := consensus.HasState(h.shard())
	if err != nil {
		return err
	}
	_, err = os.Stat(h.dir.Path(node.CredsFile))
	enrolled := !errors.Is(err, fs.ErrNotExist)
	toldToJoin := len(h.Join.Addresses) > 0 || h.Join.Token != ""
	if !hasState && !enrolled && !toldToJoin {
		if err := h.found(); err != nil {
			return err
		}
		hasState = true
	}
	if hasState {
		if err := errors.Join(login.Confirm(h.dir.Path(credentials.AdminFile)), login.Confirm(h.dir.Path(node.CredsFile))); err != nil {
			return err
		}
		if _, err := os.Stat(h.dir.Path(node.CredsFile)); errors.Is(err, fs.ErrNotExist) {
			return fault.Damaged.Errorf("this hub has lost its key: %w; put the file back, or rebuild the hub as a new member", err)
		}
		if err := h.checkRules(); err != nil {
			return err
		}
	}
	if h.self, err = node.Load(ctx, h.dir, proto.Role_ROLE_HUB, h.Join, h.Log); err != nil {
		return err
	}
	canFindHubs := len(h.self.Addresses) > 0 || (len(h.Join.Resolvers) > 0 && h.Join.Token != "")
	if !hasState && !canFindHubs {
		return fault.Damaged.Errorf("%s has the key of the hub %s but none of its state; rebuild it as a new member, in an empty directory", h.Data, h.self.Name)
	}
	h.member.Name = h.self.Name
	h.member.Address = h.port.Address
	return h.self.Certify(ctx, h.port.Hosts, h.certifySelf)
}

func (h *hub) loadMemberID() (err error) {
	h.member.ID, err = peers.LoadID(h.db, memberKey)
	return err
}

// found creates a cluster. The keys are on disk before the state, and get their final names after it,
// so a crash on the way leaves either a whole cluster or none.
func (h *hub) found() error {
	if err := names.Check("hub", h.Name); err != nil {
		return err
	}
	if h.Name == adminName {
		return fault.Invalid.Errorf("the name %s belongs to the first admin; choose another with --name", adminName)
	}
	authority, err := identity.NewAuthority(time.Now())
	if err != nil {
		return err
	}
	first := []*proto.Identity{{Name: adminName, Role: proto.Role_ROLE_ADMIN}, {Name: h.Name, Role: proto.Role_ROLE_HUB}}
	for i, file := range []string{credentials.AdminFile, node.CredsFile} {
		key := identity.NewKey()
		first[i].Key = identity.Public(key)
		creds := identity.Creds{Name: first[i].Name, Role: identity.RoleName(first[i].Role), Pin: identity.Pin(authority), Seed: key.Seed()}
		if err := credentials.Save(&creds, h.dir.Path(file)+login.PendingSuffix); err != nil {
			return err
		}
	}
	h.Log.Info("founding a cluster", "cluster", identity.ShortPin(identity.Pin(authority)), "admin", h.dir.Path(credentials.AdminFile))
	return consensus.Found(h.shard(), consensus.Member{ID: h.member.ID, Name: h.Name, Address: h.port.Address, Voter: true}, func(tx kv.Txn) error {
		identity.Found(tx, authority, first...)
		return ruleset.Raise(tx, ruleset.Latest)
	})
}

// pointAdminHere keeps the first admin's credentials working when the hub's address changes, and when it is down.
func (h *hub) pointAdminHere() error {
	path := h.dir.Path(credentials.AdminFile)
	creds, err := credentials.Load(path)
	if err != nil {
		return nil //nolint:nilerr // the file is the operator's, to move or delete
	}
	addresses := slices.Compact([]string{h.port.LocalAddress(), h.port.Address})
	for _, m := range h.replica.Status().Members {
		if m.Voter && m.ID != h.member.ID && !slices.Contains(addresses, m.Address) {
			addresses = append(addresses, m.Address)
		}
	}
	if slices.Equal(creds.Addresses, addresses) {
		return nil
	}
	creds.Addresses = addresses
	return credentials.Save(creds, path)
}

// keepAdminPointed repeats pointAdminHere as hubs come and go.
func (h *hub) keepAdminPointed(ctx context.Context) error {
	for {
		changed := h.replica.Changed()
		if err := h.pointAdminHere(); err != nil {
			h.Log.Warn("could not add the hubs' addresses to the admin's credentials", "cause", err)
		}
		if !bell.Wait(ctx, changed) {
			return nil
		}
	}
}

// certifySelf is the hub's node.Certifier. Once it has the state it needs nobody else.
func (h *hub) certifySelf(ctx context.Context, hosts []string) ([]byte, error) {
	chain, err := h.certifyWeb(h.self.Name, hosts, h.self.WebPublic())
	if errors.Is(err, fault.NotFound) {
		return h.self.AskCluster(ctx, hosts)
	}
	return chain, err
}

// becomeVoter asks to join, unless this hub votes already, and waits until it does.
func (h *hub) becomeVoter(ctx context.Context) error {
	var backoff bell.Backoff
	for !h.replica.Status().Voter {
		err := h.askToJoin(ctx)
		if err == nil {
			break
		}
		if !errors.Is(err, fault.Unavailable) {
			return err
		}
		if !backoff.Sleep(ctx) {
			return err
		}
		h.Log.Warn("waiting to join", "cause", err)
	}
	for {
		changed := h.replica.Changed()
		if h.replica.Status().Voter {
			return nil
		}
		patience, cancel := context.WithTimeout(ctx, 10*time.Second)
		heard := bell.Wait(patience, changed)
		cancel()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !heard && h.replica.Status().Leader == 0 {
			h.Log.Warn("the leader has not reached this hub; check that it can dial this address, or give --advertise", "address", h.port.Address)
		}
	}
}

func (h *hub) askToJoin(ctx context.Context) error {
	return h.self.Hubs.Try(ctx, "hub", func(address string) error {
		return h.peers.AskToJoin(ctx, address, h.self.DialConfig(node.AnyHub))
	})
}
