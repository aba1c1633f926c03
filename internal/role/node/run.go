package node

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
	"github.com/baton/baton/internal/rules/identity"
)

// firstLinkPatience is how long a starting node waits for a hub before it serves without one.
const firstLinkPatience = 3 * time.Second

// Config says what a node needs before its role can begin.
type Config struct {
	Role proto.Role
	// Data is the path of its data directory.
	Data string
	// Port is nil if it does not listen.
	Port *PortConfig
	// DNS says that the port takes DNS queries too.
	DNS bool
	// Database says that it keeps one. That is on Disk, where nil means the machine's own file system.
	Database bool
	Disk     vfs.FS
	Join     Joining
	// Identify, if set, replaces the usual way to get an identity and a certificate, which is to ask the cluster.
	// A hub needs this, since it may have to found the cluster first.
	Identify func(context.Context, *Node) (*Self, error)
	Log      *slog.Logger
}

// Node is what a role is given to work with. Port and DB are nil unless the Config asked for them.
type Node struct {
	Dir  *store.Dir
	Port *Port
	DB   *store.DB
	Self *Self

	config Config

	// These are set by Serve.
	tasks   *errgroup.Group
	running context.Context
}

// Run starts a node of any role, calls role with it, and closes it again when that has returned.
//
// It locks the data directory, binds the port and opens the database. Only then does it enrol, since a token works
// once, and must not be spent by a node that cannot start. Role builds its parts, and ends by calling [Node.Serve].
func Run(ctx context.Context, config Config, role func(context.Context, *Node) error) (err error) {
	n := &Node{config: config}
	n.Dir, err = store.OpenDir(config.Data, identity.RoleName(config.Role))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(unlessStopped(ctx, err), n.Dir.Close()) }()

	if config.Port != nil {
		n.Port, err = n.listen()
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, n.Port.Close()) }()
	}
	if config.Database {
		n.DB, err = n.Dir.ServeDB(ctx, config.Disk, config.Log)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, n.DB.Close()) }()
	}
	n.Self, err = n.identify(ctx)
	if err != nil {
		return err
	}
	return role(ctx, n)
}

func (n *Node) listen() (*Port, error) {
	if n.config.DNS {
		return listenWithDNS(*n.config.Port)
	}
	return Listen(*n.config.Port)
}

func (n *Node) identify(ctx context.Context) (*Self, error) {
	if n.config.Identify != nil {
		return n.config.Identify(ctx, n)
	}
	self, err := Load(ctx, n.Dir, n.config.Role, n.config.Join, n.config.Log)
	if err != nil {
		return nil, err
	}
	return self, self.Certify(ctx, n.hosts(), self.AskCluster)
}

// hosts returns the names that the node's certificate must carry.
// A worker's carries none: only other workers dial it, and they go by the cluster's pin.
func (n *Node) hosts() []string {
	if n.Port == nil || n.config.Role == proto.Role_ROLE_WORKER {
		return nil
	}
	return n.Port.Hosts
}

// Task is work that goes on until its context ends. It may finish sooner. An error stops the node.
type Task = func(context.Context) error

// Work is what a role does once it is built. Any part may be left out.
type Work struct {
	// Routes are served on the port.
	Routes *http.ServeMux
	// Unready says why the node cannot do its work now, or returns nil. It answers /readyz.
	Unready func() error
	// UnreadyPlaced does the same for the names that are placed at its site. It answers /readyz?placed.
	UnreadyPlaced func() error
	// Tasks all start at once.
	Tasks []Task
	// Prepare runs beside them. When it has returned nil, Ready is called with the address that the port is bound to.
	Prepare Task
	Ready   func(address string)
	// Certifier renews the certificate from then on. The default is to ask the cluster.
	Certifier Certifier
	// Leave is a clean stop. The tasks and the port go on until it has returned, or has had a few seconds.
	Leave func(context.Context)
}

// Serve does a role's work until ctx ends or a task fails. It returns when every task has.
func (n *Node) Serve(ctx context.Context, work Work) error {
	tasks := work.Tasks
	if work.Leave != nil {
		var awaitStop Task
		ctx, awaitStop = outlast(ctx, n.config.Log, work.Leave)
		tasks = append(tasks, awaitStop)
	}
	n.tasks, n.running = errgroup.WithContext(ctx)
	n.Go(tasks...)
	if work.Routes != nil {
		n.Port.unready = work.Unready
		n.Port.unreadyPlaced = work.UnreadyPlaced
		n.Go(func(ctx context.Context) error { return n.Port.Serve(ctx, n.Self, work.Routes) })
	}
	n.Go(func(ctx context.Context) error { return n.becomeReady(ctx, work) })
	return n.tasks.Wait()
}

// Go starts more tasks. It is for a task that Serve has started, such as Prepare.
func (n *Node) Go(tasks ...Task) {
	for _, task := range tasks {
		n.tasks.Go(func() error { return task(n.running) })
	}
}

// becomeReady prepares the node, says that it is ready, and then keeps its certificate fresh until ctx ends.
func (n *Node) becomeReady(ctx context.Context, work Work) error {
	if work.Prepare != nil {
		if err := work.Prepare(ctx); err != nil {
			return err
		}
	}
	if work.Ready != nil && ctx.Err() == nil {
		work.Ready(n.Port.Bound)
	}
	certifier := work.Certifier
	if certifier == nil {
		certifier = n.Self.AskCluster
	}
	n.Self.KeepCertified(ctx, n.hosts(), certifier)
	return nil
}

// FirstLink is how a node's first link to the hubs turned out. Make one with [NewFirstLink].
type FirstLink chan error

// NewFirstLink returns a FirstLink with no outcome yet.
func NewFirstLink() FirstLink { return make(FirstLink, 1) }

// Report gives the outcome of a try, which is nil if the hubs took the node. It never waits, and only the first outcome counts.
// Hubs that are out of reach have decided nothing, so that is no outcome.
func (f FirstLink) Report(outcome error) {
	if errors.Is(outcome, fault.Unavailable) {
		return
	}
	select {
	case f <- outcome:
	default:
	}
}

// Await waits a few seconds for the outcome, and fails only if the hubs have refused the node or ctx has ended.
// If they are merely out of reach, the node serves without them. Call it once.
func (f FirstLink) Await(ctx context.Context) (linked bool, err error) {
	select {
	case err := <-f:
		return err == nil, err
	case <-time.After(firstLinkPatience):
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}
