package dock

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/stationside"
	"github.com/baton/baton/internal/rules/blob"
)

// refreshPatience is how long a caller waits for the hubs before the dock goes by what it last heard.
const refreshPatience = 3 * time.Second

// keepTrying runs a task again whenever it fails, until ctx ends.
func (d *Dock) keepTrying(ctx context.Context, what string, task func(context.Context) error) {
	_ = bell.Reconnect{ // no cause is fatal
		Hold: func(ctx context.Context, up func()) error {
			up() // there is nothing to dial: the link is the station's
			return task(ctx)
		},
		Warn: func(cause error) {
			if !errors.Is(cause, fault.Unavailable) { // the station reports outages itself
				d.Log.Warn("could not "+what+", and will try again", "cause", cause)
			}
		},
	}.Run(ctx)
}

// carry copies the luggage of some parcels, each blob once.
func carry(ctx context.Context, to, from blob.Call, parcels []*proto.AgentParcel) error {
	copied := map[string]bool{}
	for _, p := range parcels {
		for _, b := range agent.Luggage(p) {
			if copied[string(b.Hash)] {
				continue
			}
			if err := blob.Copy(ctx, to, from, b); err != nil {
				return err
			}
			copied[string(b.Hash)] = true
		}
	}
	return nil
}

// sendParcels keeps the hubs told of the outbox, the mail that has been taken and what the site offers, until it fails.
func (d *Dock) sendParcels(ctx context.Context) error {
	told := new(proto.AgentCommand)
	for {
		c, err := do(d, func(tx kv.Txn, _ int64) (*proto.AgentCommand, error) { return d.rules.Outgoing(tx), nil })
		if err != nil {
			return err
		}
		if !isNews(c, told) {
			if !bell.Wait(ctx, d.parcels) {
				return context.Cause(ctx)
			}
			continue
		}
		if err := d.tell(ctx, c); err != nil {
			return err
		}
		told = c
	}
}

// isNews reports whether a command says anything that the last one did not.
func isNews(c, last *proto.AgentCommand) bool {
	tookMail := c.Dock != last.Dock || c.Taken != last.Taken
	offersOther := c.Publish != nil && !proto.Equal(c.Publish, last.Publish)
	return len(c.Parcels) > 0 || tookMail || offersOther
}

// tell gives the hubs a command, luggage first. Its parcels leave the outbox only once the hubs have committed it.
func (d *Dock) tell(ctx context.Context, c *proto.AgentCommand) error {
	if err := carry(ctx, d.Hubs, d.ownBlobs, c.Parcels); err != nil {
		return err
	}
	// A command that waits out an outage is made afresh, since an agent in it may have been cancelled meanwhile.
	patience, cancel := context.WithTimeoutCause(ctx, relayPatience, fault.Unavailable)
	defer cancel()
	if _, err := d.Hubs(patience, (&proto.AgentFrame{Body: &proto.AgentFrame_Command{Command: c}}).Frame()); err != nil {
		return err
	}
	_, err := do(d, func(tx kv.Txn, now int64) (any, error) {
		d.rules.Confirmed(tx, now, c)
		return nil, nil
	})
	return err
}

// collectParcels takes in what the hubs have for this dock, until it fails.
func (d *Dock) collectParcels(ctx context.Context) error {
	for {
		if _, err := d.collect(ctx, false); err != nil {
			return err
		}
	}
}

// refresh brings the dock's copies of identities and of other sites up to date.
func (d *Dock) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, refreshPatience)
	defer cancel()
	for {
		mail, err := d.collect(ctx, true)
		if err != nil || len(mail.GetIdentities()) == 0 {
			return err
		}
	}
}

// collect takes in the next mail, luggage first, and returns it.
// The hubs hold the call until they have some, unless it is only a glance, which they answer at once.
func (d *Dock) collect(ctx context.Context, glance bool) (*proto.AgentMail, error) {
	at, err := whileOpen(d, func(tx kv.Txn, _ int64) (*proto.AgentCursor, error) { return stationside.Cursor(tx), nil })
	if err != nil {
		return nil, err
	}
	at.Glance = glance
	at.WantsPast = at.Past == nil
	at.Past = nil
	reply, err := d.Hubs(ctx, (&proto.AgentFrame{Body: &proto.AgentFrame_Cursor{Cursor: at}}).Frame())
	if err != nil {
		return nil, err
	}
	mail := reply.GetAgent().GetMail()
	if proto.Size(mail) == 0 {
		return mail, nil
	}
	if err := carry(ctx, d.ownBlobs, d.Hubs, mail.Parcels); err != nil {
		return nil, err
	}
	return do(d, func(tx kv.Txn, now int64) (*proto.AgentMail, error) {
		d.rules.Receive(tx, now, mail)
		d.mailed = true
		return mail, nil
	})
}
