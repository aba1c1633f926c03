// Package baton is the client of Baton, a coordination server for clients that move between sites and drop off the network.
//
// A [Client] takes turns on fenced locks, sends to and reads totally ordered groups, and runs agents.
// When its link breaks it moves to another station by itself, with its holds, its places in queues and its unsent messages.
package baton

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
)

// Config says where to connect, and as whom. Empty fields are filled in as on the command line.
type Config struct {
	// Stations are HOST:PORT addresses, in order of preference.
	// The default is BATON_STATION, or else the addresses saved with the credentials.
	Stations []string
	// Creds is the path of a credentials file.
	// The default is BATON_CREDS, or else this user's login, or else the admin of their own "baton serve".
	Creds string
	// TTL is how long the client's holds and waits outlast its silence: 2 s to 1 h, by default 15 s.
	TTL time.Duration
	// StateDir is where the client keeps each message until it is ordered, so that the next client with that
	// directory sends what this one could not. One client at a time may use it. The default is none.
	StateDir string
	// StateIfPossible lets clients share a StateDir, and lets one do without it if it cannot be written.
	// It also makes the default the path of the credentials with ".state" added.
	StateIfPossible bool
	// Offline lets Dial succeed when no station answers. The client goes on trying, and queues messages meanwhile.
	Offline bool
}

// Client is a connection to a cluster. It is safe for concurrent use.
type Client struct {
	creds     *identity.Creds
	credsPath string
	inside    *login.Inside // nil unless the client runs within a station

	// ctx ends when the client is closed, or when the cluster stops accepting its identity. Its cause says which.
	ctx   context.Context
	stop  context.CancelCauseFunc
	tasks sync.WaitGroup // each ends with ctx

	roamer roamer
	link   wire.Current
	locks  *locks
	groups *groups

	// uploads has a channel for each blob that is on its way to a dock, which is closed when that ends.
	uploads sync.Map

	closing sync.Once
}

// Dial connects to the first station that answers. It fails if none does, unless the client may start offline.
// After that, the client reconnects by itself. The context bounds only the call.
func Dial(ctx context.Context, config Config) (*Client, error) {
	c := &Client{credsPath: config.Creds, inside: login.InsideOf(ctx)}
	if err := c.configure(config); err != nil {
		return nil, err
	}
	c.ctx, c.stop = context.WithCancelCause(context.Background())
	if err := c.start(ctx, config); err != nil {
		c.end(err)
		c.tasks.Wait()
		return nil, err
	}
	return c, nil
}

func (c *Client) configure(config Config) (err error) {
	if c.inside != nil {
		c.creds = c.inside.Creds
		return nil
	}
	if c.credsPath == "" {
		if c.credsPath, err = credentials.Find(); err != nil {
			return err
		}
	}
	if c.creds, err = credentials.Load(c.credsPath); err != nil {
		return err
	}
	c.roamer.stations, err = stations(config.Stations, c.creds.Addresses)
	return err
}

func (c *Client) start(ctx context.Context, config Config) (err error) {
	if c.locks, err = newLocks(c, config); err != nil {
		return err
	}
	if c.groups, err = newGroups(c, config); err != nil {
		return err
	}
	link, err := c.dialAny(ctx)
	switch {
	case err == nil:
		c.adopt(link)
	case config.Offline && fault.CodeOf(err) == fault.Unavailable && ctx.Err() == nil:
		c.roamer.current = brokenLink(err)
	default:
		return err
	}
	c.tasks.Go(c.roam)
	c.tasks.Go(c.locks.run)
	return nil
}

// brokenLink stands for a first link that could not be made, so that the client roams as after any other break.
func brokenLink(reason error) *login.Link {
	near, far := wire.Pipe()
	near.Fail(reason)
	far.Close()
	near.Close()
	return &login.Link{Conn: near}
}

// stations returns the addresses that were given, or else those in the environment, or else the saved ones.
func stations(given, saved []string) ([]string, error) {
	for _, list := range [][]string{given, {os.Getenv("BATON_STATION")}, saved} {
		if addresses, err := wire.ParseAddresses(list...); err != nil || len(addresses) > 0 {
			return addresses, err
		}
	}
	return []string{"127.0.0.1:" + wire.DefaultPort}, nil
}

// Name returns the name of the client's identity.
func (c *Client) Name() string { return c.creds.Name }

var errClosed = fault.Closed.Errorf("the client is closed")

// closePatience is how long Close waits for a station to confirm the client's last words.
const closePatience = 5 * time.Second

// Close releases the client's holds, waits up to five seconds for what it has sent to be confirmed, and disconnects.
// It returns an error if some message may not have been ordered.
func (c *Client) Close() (err error) {
	c.closing.Do(func() {
		ctx, cancel := context.WithTimeout(c.ctx, closePatience)
		defer cancel()
		err = c.Explain(c.groups.drain(ctx)) // first, since a message may have been sent under a hold
		c.locks.leave(ctx)
		c.end(errClosed)
	})
	c.tasks.Wait()
	return err
}

func (c *Client) end(reason error) {
	c.roamer.mu.Lock() // so that no link is adopted after this
	defer c.roamer.mu.Unlock()
	c.link.End(reason)
	c.stop(reason)
}

// call makes a request that is safe to repeat, at one station after another until it is answered.
func (c *Client) call(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	return c.link.Call(ctx, f)
}
