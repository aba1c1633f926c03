// Package login is the caller's side of opening a client's link: answering the challenge, or spending a token.
// It dials stations, and touches no file but the credentials that an enrolment saves.
package login

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
)

// exchangeTimeout is longer than a station waits for the hubs, so that its own answer comes first.
const exchangeTimeout = 15 * time.Second

// Link is an open client's link. Its owner must receive from it, and close it.
type Link struct {
	*wire.Conn
	Address  string
	Station  string
	Identity *proto.Identity
	// Places is the station's table of placements, if it was asked for one and is not too old.
	Places *proto.Places
}

// Dial connects to a station and proves who is calling.
func Dial(ctx context.Context, address string, creds *identity.Creds) (*Link, error) {
	return open(ctx, address, wire.ClientRoute, creds.Pin, prove(creds, identity.ForLogin))
}

// DialSite is Dial for a client that follows the table of placements. The link is for the locks of one site's log.
func DialSite(ctx context.Context, address string, creds *identity.Creds, site string) (*Link, error) {
	return open(ctx, address, wire.ClientRoute, creds.Pin, func(station string, nonce []byte) *proto.IdentityFrame {
		answer := prove(creds, identity.ForLogin)(station, nonce)
		answer.GetLogin().Routes = true
		answer.GetLogin().Site = site
		return answer
	})
}

// DialBackup asks a hub for a backup, which then arrives on the link.
func DialBackup(ctx context.Context, address string, creds *identity.Creds) (*Link, error) {
	return open(ctx, address, wire.BackupRoute, creds.Pin, prove(creds, identity.ForBackup))
}

// answerer makes the frame that answers a station's challenge.
type answerer func(station string, nonce []byte) *proto.IdentityFrame

// prove answers a challenge by signing it.
func prove(creds *identity.Creds, purpose identity.Purpose) answerer {
	return func(station string, nonce []byte) *proto.IdentityFrame {
		// Signing the station's name keeps one station from passing on another's challenge.
		signature := identity.Sign(creds.Key(), purpose, creds.Pin, []byte(creds.Name), []byte(station), nonce)
		return &proto.IdentityFrame{Body: &proto.IdentityFrame_Login_{
			Login: &proto.IdentityFrame_Login{Name: creds.Name, Signature: signature},
		}}
	}
}

// open dials a server of the cluster that pin names, and answers its challenge.
func open(ctx context.Context, address string, route wire.Route, pin []byte, answer answerer) (*Link, error) {
	link := &Link{Address: address}
	checkServer := func(server *proto.Identity) error {
		if route == wire.BackupRoute && server.Role != proto.Role_ROLE_HUB {
			return fault.Unavailable.Errorf("%s is a station, and only a hub gives backups", server.Name)
		}
		link.Station = server.Name
		return nil
	}
	conn, err := wire.Dial(ctx, address, route, credentials.DialConfig(pin, checkServer))
	if err != nil {
		return nil, err
	}
	link.Conn = conn
	if err := link.exchange(ctx, answer); err != nil {
		conn.Close()
		return nil, fault.CodeOf(err).Errorf("%s: %w", address, err)
	}
	return link, nil
}

// exchange receives the challenge and answers it. The station replies with the caller's identity, or ends the link.
func (l *Link) exchange(ctx context.Context, answer answerer) error {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { l.Fail(fault.Unavailable.Errorf("it did not finish the login")) })
	defer stop()

	challenge, err := l.Receive()
	if err != nil {
		return err
	}
	nonce := challenge.GetIdentity().GetChallenge().GetNonce()
	l.Send(answer(l.Station, nonce).Frame())
	reply, err := l.Receive()
	if err != nil {
		return err
	}
	l.Places = reply.Places
	l.Identity = reply.GetIdentity().GetIdentity()
	if l.Identity == nil {
		return wire.Unexpected()
	}
	return nil
}
