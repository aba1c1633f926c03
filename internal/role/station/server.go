package station

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
)

// ServerConfig describes a station that has a process to itself.
type ServerConfig struct {
	Data  string
	Port  node.PortConfig
	Join  node.Joining
	Slice time.Duration
	Log   *slog.Logger
	// Disk holds the database; nil means the machine's own file system.
	Disk vfs.FS
	// SpoolBytes and Doors are as in Config.
	SpoolBytes int64
	Doors      Doors
	// Ready is called once the station serves.
	Ready func(address string)
}

// Serve runs a station until ctx ends, and then stops it cleanly.
func Serve(ctx context.Context, config ServerConfig) error {
	return node.Run(ctx, node.Config{
		Role: proto.Role_ROLE_STATION, Data: config.Data, Port: &config.Port, Database: true, Disk: config.Disk,
		Join: config.Join, Log: config.Log,
	}, config.serve)
}

func (config ServerConfig) serve(ctx context.Context, n *node.Node) error {
	// A hub has no need of this: an older program is kept out of its directory by the version of the rules.
	if err := n.Dir.Raise(); err != nil {
		return err
	}
	var s *Station // Dial is not called until it runs
	s, err := New(Config{
		Self: n.Self, Address: n.Port.Address, Dir: n.Dir, DB: n.DB, Slice: config.Slice, SpoolBytes: config.SpoolBytes, Log: config.Log,
		PagesURL: PagesURL(config.Port, n.Port.Address), Doors: config.Doors,
		Dial: func(ctx context.Context, address string, route wire.Route) (*wire.Conn, error) {
			return wire.Dial(ctx, address, route, n.Self.DialConfig(s.currentHub))
		},
	})
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	s.Routes(routes)
	s.places.routeSiblings(routes)
	return n.Serve(ctx, node.Work{
		Routes:        routes,
		Unready:       s.Unready,
		UnreadyPlaced: s.UnreadyPlaced,
		Tasks:         []node.Task{s.Run},
		Prepare:       func(ctx context.Context) error { return s.prepare(ctx, n) },
		Ready:         config.Ready,
		Leave:         s.Leave,
	})
}

// prepare gives the hubs a moment to take or refuse the station, and saves what it will need to find them again.
func (s *Station) prepare(ctx context.Context, n *node.Node) error {
	linked, err := s.uplink.first.Await(ctx)
	if err != nil {
		return err
	}
	if linked {
		if err := s.Self.Remember(); err != nil {
			return err
		}
		s.places.awaitSeat(ctx)
	}
	s.Self.LearnHubs(ctx) // before it is ready, so that a ready station can do without its resolver
	n.Go(s.Self.KeepLearningHubs)
	return nil
}
