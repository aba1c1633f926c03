// Package site is the part of a station that decides the names which are placed at it. It runs a replica of the
// site's own log, with the same services for locks and groups as the hubs', and needs no hub for any of it.
//
// It routes and does I/O. Its station hands it the links of the stations that use the log, its own among them, and
// the one to the hubs. It dials only the site's other stations, which are the log's other members (members.go).
package site

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/log/replica/groups"
	"github.com/baton/baton/internal/log/replica/locks"
	"github.com/baton/baton/internal/log/replica/places"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/role/peers"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/logside"
	"github.com/baton/baton/internal/rules/ruleset"
)

// shard is the part of the station's database that holds the log. In a hub's, shard 0 holds the hubs'.
const shard = 1

// Config describes a site's log.
type Config struct {
	Self *node.Self
	// Address is where the site's other stations reach this one.
	Address string
	DB      *store.DB
	// Mirrored returns the station's own copy of an identity, or nil.
	Mirrored func(name string) (*proto.Identity, error)
	// Survey returns what a console is shown of the station.
	Survey func(context.Context, *proto.ConsoleLook) (*proto.ConsoleView, error)
	// Present returns those of some members that are connected to the station.
	Present func(asked *proto.GroupListing) *proto.GroupListing
	Log     *slog.Logger
}

// Site is a site's log. Its methods may be called from any goroutine.
type Site struct {
	Config
	// Name is the site's.
	Name string

	clock   *Clock
	peers   peers.Peers
	replica *replica.Replica
	locks   *locks.Service
	groups  *groups.Service
	places  *places.Service

	hubs atomic.Pointer[wire.Conn] // the latest bulk link, once it may be used

	identitiesTouched bool          // by entries that are not yet committed; for the applying goroutine only
	identityChanges   atomic.Uint64 // counts the commits that had some
}

// Exists reports whether a database has a site's log.
func Exists(db *store.DB) (bool, error) { return consensus.HasState(db.Shard(shard)) }

// Start runs the log that is in the database. If there is none, it founds the site's log if that has this station's
// id, and otherwise must Join it. The caller must call Run, which closes it.
// Now is the hubs' time in Unix nanoseconds, or 0 if they have not said.
func Start(config Config, log uint64, now int64) (*Site, error) {
	id, err := MemberID(config.DB)
	if err != nil {
		return nil, err
	}
	s, services := build(config, id)
	exists, err := Exists(config.DB)
	if err == nil && !exists && log == id {
		err = consensus.Found(config.DB.Shard(shard), s.peers.Member, func(tx kv.Txn) error {
			place.Found(tx, s.Name)
			kv.SetNumber(tx, logKey, log)
			return ruleset.Raise(tx, ruleset.Placements)
		})
	}
	if err != nil {
		return nil, err
	}
	if err := errors.Join(replica.CheckRules(config.DB.Shard(shard)), s.loadClock()); err != nil {
		return nil, err
	}
	if now != 0 {
		if err := s.SetTime(now); err != nil {
			return nil, err
		}
	}
	return s, s.replica.Start(services...)
}

// build returns a site whose replica has not started, and the services that are its rules.
func build(config Config, id uint64) (*Site, []replica.Service) {
	s := &Site{Config: config, Name: config.Self.Site(), clock: new(Clock)}
	member := consensus.Member{ID: id, Name: s.Self.Name, Address: s.Address}
	s.replica = replica.New(replica.Config{
		Role: "station",
		Config: consensus.Config{
			Self: member, Shard: s.DB.Shard(shard), Dial: s.peers.Dial, MostVoters: mostVoters, Now: s.clock.Now, Log: quieter(s.Log),
		},
	})
	s.peers = peers.Peers{Self: s.Self, Member: member, Replica: s.replica, Role: proto.Role_ROLE_STATION, Check: s.checkSibling}
	s.locks = locks.New(s.replica, s.peers.AskAny)
	s.groups = groups.New(s.replica, s.Self.Pin, s.locate)
	s.places = places.New(s.replica, s.locks, s.groups)
	return s, []replica.Service{administration{s}, s.locks, s.groups, s.places}
}

// Run does the log's chores until ctx ends or the log fails, and then closes it.
func (s *Site) Run(ctx context.Context) error {
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		if !s.await(ctx, s.HasState) {
			return nil
		}
		return s.replica.RunChores(ctx)
	})
	tasks.Go(func() error {
		bell.Wait(ctx, s.replica.Done())
		if s.replica.WasRemoved() {
			return fault.Denied.Errorf("this station was removed from the site %s; to use it again, give it a new token and an empty data directory", s.Name)
		}
		return s.replica.Err()
	})
	return errors.Join(tasks.Wait(), s.replica.Close())
}

// Report returns what the hubs must know of the log.
// After a start, it waits until the log has applied all that it had committed.
func (s *Site) Report(ctx context.Context) (report *proto.SiteReport, err error) {
	err = s.replica.Read(ctx, func(r kv.Reader) error {
		report = logside.Report(r)
		return nil
	})
	return report, err
}

// NextCommit returns a channel that is closed when the report may next have changed.
func (s *Site) NextCommit() <-chan struct{} { return s.places.NextCommit() }

// Follow has the log do as the hubs' table says. The hubs must have had its report first.
func (s *Site) Follow(ctx context.Context, table *proto.Places) error {
	return s.propose(ctx, &proto.PlaceCommand{Body: &proto.PlaceCommand_Follow{Follow: table}})
}

// Learn gives the log identities that the hubs have sent.
func (s *Site) Learn(ctx context.Context, news *proto.IdentityFrame_Directory) error {
	return s.propose(ctx, &proto.PlaceCommand{Body: &proto.PlaceCommand_Identities{Identities: news}})
}

// Oust stops the log from serving its names, because the hubs no longer accept the site.
func (s *Site) Oust(ctx context.Context) error {
	var stakes []*proto.Stake
	err := s.View(func(r kv.Reader) error {
		stakes = slices.Collect(place.Stakes(r))
		return nil
	})
	if err != nil {
		return err
	}
	for _, stake := range stakes {
		if stake.State == proto.Stake_OPEN || stake.State == proto.Stake_DRAINING {
			s.Log.Error("the cluster no longer accepts this site, so it stops serving its placed names; " +
				"`baton salvage` prints the entries that the hubs never got")
			return s.propose(ctx, &proto.PlaceCommand{Body: &proto.PlaceCommand_Oust{Oust: true}})
		}
	}
	return nil
}

func (s *Site) propose(ctx context.Context, c *proto.PlaceCommand) error {
	return s.places.Propose(ctx, consensus.Urgent, c)
}

// View runs read on the log's state.
func (s *Site) View(read func(kv.Reader) error) error { return s.replica.View(read) }

// IdentityChanges returns a number that rises whenever the log's identities may have changed.
func (s *Site) IdentityChanges() uint64 { return s.identityChanges.Load() }
