package station

// This file keeps the station's table and its site's log in step with the hubs, while it has a link to one.

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/place"
)

// reportPause spaces out a site's looks at whether its report has changed.
const reportPause = 20 * time.Millisecond

// briefed is the placements' part of one pair of links to a hub.
type briefed struct {
	*places
	control, bulk *wire.Peer
	// known is the revision of the last table that this hub has sent. On a new link the site's log goes through it afresh.
	known uint64
	// current says that the station has heard of every revocation that it missed. Until then the log talks to nobody outside.
	current atomic.Bool
	sending bool
	// receiver takes what the hubs send to the site's log. It is for the bulk link's receiver alone.
	receiver wire.Handler
}

// poll asks the hub for each new table, and tells it of each change in the site's log, until ctx ends.
func (b *briefed) poll(ctx context.Context) {
	var (
		backoff bell.Backoff
		told    *proto.SiteReport // nil until the hub has answered
	)
	for ctx.Err() == nil {
		report, err := b.report(ctx)
		if err == nil {
			err = b.exchange(ctx, report, told != nil && proto.Equal(told, report))
		}
		switch {
		case err == nil:
			told = report
			backoff = bell.Backoff{}
		case errors.Is(err, errReportChanged):
		case errors.Is(err, fault.Protocol): // the hub is too old to place anything
			return
		default:
			told = nil
			b.station.Log.Debug("could not follow the placements", "cause", err)
			backoff.Sleep(ctx)
		}
	}
}

var errReportChanged = errors.New("the site has more to report")

// report waits for a log that is still starting. The hubs would take an empty report to mean that this site has nothing.
func (b *briefed) report(ctx context.Context) (*proto.SiteReport, error) {
	own, err := b.awaitOwn(ctx)
	if own == nil {
		return new(proto.SiteReport), err
	}
	return own.Report(ctx)
}

// exchange sends a report, and takes the briefing that answers it. With wait, that may be long in coming.
func (b *briefed) exchange(ctx context.Context, report *proto.SiteReport, wait bool) error {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	call, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if own := b.own.Load(); wait && own != nil {
		watcher.Go(func() {
			for {
				committed := own.NextCommit()
				if now, _ := own.Report(call); !proto.Equal(now, report) {
					cancel(errReportChanged)
				}
				if !bell.Wait(call, committed) || !bell.Sleep(call, reportPause) {
					return
				}
			}
		})
	}
	poll := &proto.PlaceFrame_Poll{Report: report, Known: b.known, Wait: wait}
	reply, err := b.control.Call(call, (&proto.PlaceFrame{Body: &proto.PlaceFrame_Poll_{Poll: poll}}).Frame())
	if err != nil {
		return err
	}
	return b.take(ctx, reply.GetPlace().GetBriefing())
}

func (b *briefed) take(ctx context.Context, briefing *proto.PlaceFrame_Briefing) error {
	s := b.station
	table := briefing.GetPlaces()
	if place.Concerns(table, s.Self.Name) {
		if err := b.start(ctx, briefing.Time); err != nil {
			return err
		}
	}
	own := b.own.Load()
	if own != nil {
		if err := own.SetTime(briefing.GetTime()); err != nil {
			return err
		}
	}
	if table != nil {
		if err := b.adopt(table); err != nil {
			return err
		}
	}
	if own == nil {
		b.known = max(b.known, table.GetRevision())
		return nil
	}

	if err := s.directory.await(ctx, briefing.GetIdentities()); err != nil {
		return err
	}
	if table != nil {
		// Nobody can renew a certificate at a site that is cut off, so it gets one that lasts before it takes any name.
		if place.Concerns(table, s.Self.Name) {
			if err := s.Self.MakeLasting(ctx); err != nil {
				return err
			}
		}
		if err := own.Follow(ctx, table); err != nil {
			return err
		}
		b.known = table.Revision
	}
	b.current.Store(true)
	if !b.sending {
		b.sending = true
		b.control.Go(func(ctx context.Context) { b.fail(own.Send(ctx, b.bulk.Conn)) })
	}
	return nil
}

// fail stops the station, unless err is nil.
func (p *places) fail(err error) {
	if err == nil {
		return
	}
	select {
	case p.failure <- err:
	default: // it is stopping already
	}
}

// refused takes the reason that a link to the hubs ended, or could not be made.
// If they no longer accept this station, they may have given its names to another log.
func (p *places) refused(ctx context.Context, reason error) {
	if !errors.Is(reason, fault.Unidentified) {
		return
	}
	own, err := p.awaitOwn(ctx)
	if own != nil {
		err = own.Oust(ctx)
	}
	if ctx.Err() == nil {
		p.fail(err)
	}
}

// handleControl opens the site's half of a tunnel that the hub has asked for.
func (b *briefed) handleControl(f *proto.Frame) {
	t := f.GetPlace().GetTunnel()
	if t == nil {
		b.control.Reply(f, nil, wire.Unexpected())
		return
	}
	if !b.current.Load() {
		b.control.Reply(f, nil, fault.Unavailable.Errorf("the site's log is not ready"))
		return
	}
	b.control.Go(func(ctx context.Context) {
		conn, err := b.station.dialTunnel(ctx)
		b.control.Reply(f, nil, err)
		if err != nil {
			return
		}
		stop := context.AfterFunc(ctx, func() { conn.Fail(b.control.Err()) })
		defer stop()
		conn.Send((&proto.PlaceFrame{Body: &proto.PlaceFrame_Tunnel_{Tunnel: &proto.PlaceFrame_Tunnel{Ticket: t.Ticket}}}).Frame())
		b.own.Load().Serve(conn, t.From, t.Bulk)
	})
}

// handleBulk takes a shipment for the site's log, or says how far the hubs' copy is behind.
func (b *briefed) handleBulk(f *proto.Frame) {
	if _, asks := f.GetPlace().Body.(*proto.PlaceFrame_Ask); asks {
		b.bulk.Answer(f, func(context.Context) (*proto.Frame, error) {
			views, err := b.ownViews()
			return listFrame(&proto.PlaceList{Views: views}), err
		})
		return
	}
	own := b.own.Load()
	if own == nil {
		b.bulk.Reply(f, nil, fault.Unavailable.Errorf("the site has no log yet"))
		return
	}
	if b.receiver == nil {
		b.receiver = own.Receive(b.bulk)
	}
	b.receiver.Handle(f)
}
