package baton

import (
	"context"
	"io"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/link/wire"
)

// Backup writes a file for "baton restore", with all that the hubs had acknowledged before the call. It needs an admin.
// After an error, what was written is of no use.
//
// The file holds the key of the cluster's authority, which no station may see, so the client dials a hub itself.
func (c *Client) Backup(ctx context.Context, to io.Writer) error {
	hubs, err := c.hubAddresses(ctx)
	if err != nil {
		return err
	}
	var link *login.Link
	err = wire.First(ctx, "hub", hubs, func(address string) (err error) {
		link, err = login.DialBackup(ctx, address, c.creds())
		return err
	})
	if err != nil {
		return err
	}
	defer link.Close()
	stop := context.AfterFunc(ctx, link.Close)
	defer stop()
	return copyBackup(ctx, to, link)
}

// copyBackup writes out the pieces that a hub sends. An empty one says that the backup is whole.
func copyBackup(ctx context.Context, to io.Writer, link *login.Link) error {
	for {
		f, err := link.Receive()
		piece, ok := f.GetCluster().GetBody().(*proto.ClusterFrame_Backup)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return fault.CodeOf(err).Errorf("the backup from %s did not finish: %w; take it again", link.Station, err)
		case !ok:
			return wire.Unexpected()
		case len(piece.Backup) == 0:
			return nil
		}
		if _, err := to.Write(piece.Backup); err != nil {
			return err
		}
	}
}

// hubAddresses lists the hubs that are up. If the client is at one, that comes first, by the address that has worked.
func (c *Client) hubAddresses(ctx context.Context) (addresses []string, err error) {
	status, err := c.Status(ctx)
	here, address := c.Station()
	for _, n := range status.Nodes {
		switch {
		case n.Role != "hub":
		case n.Name == here:
			addresses = slices.Insert(addresses, 0, address)
		case n.Up:
			addresses = append(addresses, n.Address)
		}
	}
	return addresses, err
}
