package station

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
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

// firstLinkPatience is how long a starting station waits for a hub before it serves without one.
const firstLinkPatience = 3 * time.Second

// Serve runs a station until ctx ends, and then stops it cleanly.
func Serve(ctx context.Context, config ServerConfig) (err error) {
	dir, err := store.OpenDir(config.Data, "station")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(node.Stopped(ctx, err), dir.Close()) }()
	port, err := node.Listen(config.Port)
	if err != nil {
		return err
	}
	defer port.Close()
	db, err := dir.ServeDB(ctx, config.Disk, config.Log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	self, err := node.Load(ctx, dir, proto.Role_ROLE_STATION, config.Join, config.Log)
	if err != nil {
		return err
	}
	if err := self.Certify(ctx, port.Hosts, self.AskCluster); err != nil {
		return err
	}
	var s *Station
	s, err = New(Config{
		Self: self, Address: port.Address, Dir: dir, DB: db, Slice: config.Slice, SpoolBytes: config.SpoolBytes, Log: config.Log,
		PagesURL: PagesURL(config.Port, port.Address), Doors: config.Doors,
		Dial: func(ctx context.Context, address string, route wire.Route) (*wire.Conn, error) {
			return wire.Dial(ctx, address, route, self.DialConfig(s.currentHub))
		},
	})
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	s.Routes(routes)
	port.Unready = s.Unready

	work, awaitStop := node.Outlast(ctx, config.Log, s.Leave)
	tasks, running := errgroup.WithContext(work)
	tasks.Go(func() error { return awaitStop(running) })
	tasks.Go(func() error { return s.Run(running) })
	tasks.Go(func() error { return port.Serve(running, self, routes) })
	tasks.Go(func() error {
		if err := s.awaitFirstLink(running); err != nil {
			return err
		}
		self.LearnHubs(running) // before it is ready, so that a ready station can do without its resolver
		tasks.Go(func() error {
			self.KeepLearningHubs(running)
			return nil
		})
		config.Ready(port.Bound)
		self.KeepCertified(running, port.Hosts, self.AskCluster)
		return nil
	})
	return tasks.Wait()
}

// awaitFirstLink fails only if the hubs refuse this station. If they are merely out of reach, it can serve without them.
func (s *Station) awaitFirstLink(ctx context.Context) error {
	patience, cancel := context.WithTimeout(ctx, firstLinkPatience)
	defer cancel()
	switch err := s.Linked(patience); {
	case err == nil:
		return s.Self.Remember()
	case errors.Is(err, fault.Unavailable):
		return ctx.Err()
	default:
		return err
	}
}
