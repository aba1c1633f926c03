package baton

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/cluster"
	"github.com/baton/baton/internal/rules/identity"
)

// Node is a server in the cluster.
type Node struct {
	Name string
	// Role is "hub", "station" or "worker".
	Role string
	// Address is where a hub or station is reached, and where a worker called from.
	Address string
	// Version is the build that the node runs.
	Version string
	// Site is a worker's station. For a station it is its site, unless that is only the station, by the same name.
	Site string
	// Seat is such a station's part in its site's log: "leader", "voter", "learner" or "joining".
	Seat string
	// Up says that the hubs have heard from the node within the last few seconds.
	Up bool
	// Leader and Voter are for hubs. One that is not a voter is still catching up.
	Leader, Voter bool
	// DiskLow says that a hub's disk is full, or so nearly full that it takes on no more.
	DiskLow bool
}

var seatNames = map[proto.Seat]string{
	proto.Seat_SEAT_JOINING: "joining",
	proto.Seat_SEAT_LEARNER: "learner",
	proto.Seat_SEAT_VOTER:   "voter",
	proto.Seat_SEAT_LEADER:  "leader",
}

// Status describes a cluster.
type Status struct {
	// Nodes are the hubs, then the stations, then, for an admin, the workers.
	Nodes []Node
	// Rules is the version of the rules in force.
	Rules int
	// LogEntries counts the entries that the hubs have ever committed.
	LogEntries uint64
	// LocksDelayedFor is how much longer no lock is granted after a restore, or 0.
	LocksDelayedFor time.Duration
	// Places says where names are placed. If it is cut off, Nodes has only its site's stations, and the workers of the client's.
	Places
}

// Status asks the hubs about the cluster. A station at which names are placed answers by itself while it is cut off.
func (c *Client) Status(ctx context.Context) (Status, error) {
	ask := &proto.ClusterFrame{Body: &proto.ClusterFrame_AskStatus_{AskStatus: &proto.ClusterFrame_AskStatus{}}}
	reply, err := c.call(ctx, ask.Frame())
	s := reply.GetCluster().GetStatus()
	status := Status{Rules: int(s.GetRules()), LogEntries: s.GetEntries(), LocksDelayedFor: time.Duration(s.GetQuietFor())}
	status.Places = placesOf(s.GetPlaces())
	for _, n := range s.GetNodes() {
		status.Nodes = append(status.Nodes, Node{
			Name:    n.Name,
			Role:    identity.RoleName(n.Role),
			Address: n.Address,
			Version: n.Version,
			Site:    n.Site,
			Seat:    seatNames[n.Seat],
			Up:      n.Up,
			Leader:  n.Leader,
			Voter:   n.Voter,
			DiskLow: n.DiskLow,
		})
	}
	return status, err
}

// Explain adds the cause to an error that says that the hubs have not answered, if the station has given one,
// such as a full disk. It asks nobody. It is for a wait that the caller's own context ended; other errors name their cause.
func (c *Client) Explain(err error) error { return c.session().Explain(err) }

// DefaultTokenLife is how long a token can be used, unless its maker says otherwise.
const DefaultTokenLife = 24 * time.Hour

// TokenConfig describes the identity that a token will enrol.
type TokenConfig struct {
	Name string
	// Role is "admin", "user", "hub", "station", "worker" or "resolver".
	Role string
	// Allow replaces a user's default rights with patterns such as "lock:lift/*". In each, {self} stands for the
	// identity's name.
	Allow []string
	// Expires defaults to DefaultTokenLife.
	Expires time.Duration
	// Uses, if it is not 0, makes a fleet token, which enrols up to that many users with [LoginAs].
	// Name is then a pattern that their names must fit, such as "robot-*".
	Uses int
	// Site makes a station a further one of that site. By default a new station is a site of its own, by the same name.
	Site string
}

// maxTokenAddresses keeps a token short enough to copy.
const maxTokenAddresses = 8

// CreateToken makes a token that enrols one identity, once. It needs an admin.
// A token for a name that exists replaces that identity's key when it is used, and its rights only if Allow lists some.
//
// With Uses it makes a fleet token, which enrols several, and never replaces an identity.
func (c *Client) CreateToken(ctx context.Context, config TokenConfig) (string, error) {
	role, err := identity.ParseRole(config.Role)
	if err != nil {
		return "", err
	}
	// The token holds a key that is used once, to sign the new identity's own. The hubs get only its public half,
	// in a voucher: their record of whom the token may enrol, with which rights, and for how long.
	once := identity.NewKey()
	voucher := &proto.Voucher{
		Name:     config.Name,
		Role:     role,
		Rights:   config.Allow,
		TokenKey: identity.Public(once),
		Lifetime: int64(cmp.Or(config.Expires, DefaultTokenLife)),
		Uses:     unsigned(config.Uses),
		Site:     config.Site,
	}
	if err := c.orderToken(ctx, voucher); err != nil {
		return "", err
	}
	token := &proto.Token{Name: config.Name, Role: role, Pin: c.creds().Pin, Secret: once.Seed(), Fleet: config.Uses != 0}
	if !identity.IsNode(role) { // a node dials only what --join gives it
		token.Addresses, err = c.addresses(ctx)
		if err != nil {
			return "", err
		}
	}
	return identity.FormatToken(token)
}

// addresses returns where a new client should look: at the stations, and then at the hubs.
// Room is left for the address by which this client is connected, since that one is known to work.
func (c *Client) addresses(ctx context.Context) ([]string, error) {
	status, err := c.Status(ctx)
	var addresses []string
	for _, role := range []string{"station", "hub"} {
		for _, n := range status.Nodes {
			if n.Role == role && len(addresses) < maxTokenAddresses-1 {
				addresses = append(addresses, n.Address)
			}
		}
	}
	_, here := c.Station()
	if !slices.Contains(addresses, here) {
		addresses = append(addresses, here)
	}
	return addresses, err
}

// seal signs an admin's command. The hubs carry it out once, however often it is sent.
func (c *Client) seal(order *proto.Order) (*proto.Frame, error) {
	order.Id = identity.Random(cluster.OrderIDBytes)
	order.Made = time.Now().UnixNano()
	signed, err := c.creds().Seal(identity.ForOrder, order)
	return (&proto.ClusterFrame{Body: &proto.ClusterFrame_Order{Order: signed}}).Frame(), err
}

// order signs an admin's command, and waits until the hubs have carried it out.
func (c *Client) order(ctx context.Context, order *proto.Order) error {
	f, err := c.seal(order)
	if err != nil {
		return err
	}
	_, err = c.call(ctx, f)
	return err
}

// isAdmin reports what the credentials say. It only chooses which request to make: the hubs check for themselves.
func (c *Client) isAdmin() bool { return c.creds().Role == identity.RoleName(proto.Role_ROLE_ADMIN) }
