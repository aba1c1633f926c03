// Package baton is the client of Baton, a coordination server for clients that move between sites and drop off the network.
//
// A [Client] takes turns on fenced locks, sends to and reads totally ordered groups, and runs agents.
// When its link breaks it moves to another station by itself, with its holds, its places in queues and its unsent messages.
package baton

import (
	"context"
	"os"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/session"
	"github.com/baton/baton/internal/session/lease"
	"github.com/baton/baton/internal/session/outbox"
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
type Client session.Client

// router returns the client as what it is. The conversion keeps that type's own methods out of the public API.
func (c *Client) router() *session.Client { return (*session.Client)(c) }

// session returns the one with the hubs, which is for all that is not placed.
func (c *Client) session() *session.Session { return c.router().Hubs() }

// Dial connects to the first station that answers. It fails if none does, unless the client may start offline.
// After that, the client reconnects by itself. The context bounds only the call.
func Dial(ctx context.Context, config Config) (*Client, error) {
	filled, err := config.fill()
	if err != nil {
		return nil, err
	}
	s, err := session.Open(ctx, filled)
	return (*Client)(s), err
}

// fill reads the credentials, and puts defaults in place of empty fields.
func (config Config) fill() (session.Config, error) {
	var err error
	path := config.Creds
	if path == "" {
		path, err = credentials.Find()
		if err != nil {
			return session.Config{}, err
		}
	}
	creds, err := credentials.Load(path)
	if err != nil {
		return session.Config{}, err
	}
	addresses, err := stations(config.Stations, creds.Addresses)
	if err != nil {
		return session.Config{}, err
	}
	state := outbox.State{Dir: config.StateDir, IfPossible: config.StateIfPossible}
	if state.Dir == "" && state.IfPossible {
		state.Dir = path + ".state"
	}
	return session.Config{
		Creds:   creds,
		Dialer:  session.NewStations(addresses, creds, path),
		TTL:     config.TTL,
		State:   state,
		Offline: config.Offline,
	}, nil
}

// stations returns the addresses that were given, or else those in the environment, or else the saved ones.
func stations(given, saved []string) ([]string, error) {
	for _, list := range [][]string{given, {os.Getenv("BATON_STATION")}, saved} {
		addresses, err := wire.ParseAddresses(list...)
		if err != nil || len(addresses) > 0 {
			return addresses, err
		}
	}
	return []string{"127.0.0.1:" + wire.DefaultPort}, nil
}

// Name returns the name of the client's identity.
func (c *Client) Name() string { return c.creds().Name }

// Station returns the name and address of the station that the client is at, or was at last.
func (c *Client) Station() (name, address string) { return c.session().Station() }

// MoveTo moves the client to the station at address, with its holds, its waits, its messages and its readers.
// If that station cannot be reached, the client stays where it is.
func (c *Client) MoveTo(ctx context.Context, address string) error {
	address, err := wire.ParseAddress(address)
	if err != nil {
		return err
	}
	return c.router().MoveTo(ctx, address)
}

// Close releases the client's holds, waits up to five seconds for what it has sent to be confirmed, and disconnects.
// It returns an error if some message may not have been ordered.
func (c *Client) Close() (err error) { return c.router().Close() }

// closePatience bounds a request that tidies up after its caller's context has ended.
const closePatience = lease.Patience

func (c *Client) creds() *identity.Creds { return c.session().Creds() }

// call makes a request that is safe to repeat, at one station after another until it is answered.
func (c *Client) call(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	return c.session().Call(ctx, f)
}

// callFor is call for a request about one group.
func (c *Client) callFor(ctx context.Context, ref group.Ref, f *proto.Frame) (*proto.Frame, error) {
	s, err := c.router().For(ref)
	if err != nil {
		return nil, err
	}
	return s.Call(ctx, f)
}
