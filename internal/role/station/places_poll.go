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
	"github.com/baton/baton/internal/role/site"
	"github.com/baton/baton/internal/rules/place"
)

const (
	// reportPause spaces out a site's looks at whether its report has changed.
	reportPause = 20 * time.Millisecond
	// comparePause spaces out the raises of its tally, each of which makes a new report.
	comparePause = 10 * time.Second
)

// briefed is the placements' part of one pair of links to a hub.
type briefed struct {
	*places
	control, bulk *wire.Peer
	// known is the revision of the last table that this hub has sent, and followed that of the last which the site's log
	// has been given. On a new link the log goes through it afresh.
	known, followed uint64
	// compareAt is when the log may next raise its tally.
	compareAt time.Time
	// enlisting says that the hubs want the station to have a part in its site's log.
	enlisting bool
	// current says that the log has heard of every revocation that it missed. Until then it talks to nobody outside.
	current atomic.Bool
	// receiver takes what the hubs send to the site's log. It is for the bulk link's receiver alone.
	receiver wire.Handler
}

// poll asks the hub for each new table, and tells it of each change in the site's log, until ctx ends.
func (b *briefed) poll(ctx context.Context) {
	var (
		backoff bell.Backoff
		told    *proto.PlaceFrame_Poll // nil until the hub has answered
	)
	for ctx.Err() == nil {
		news, err := b.news(ctx)
		if err == nil {
			err = b.exchange(ctx, news, told != nil && proto.Equal(told, news))
		}
		switch {
		case err == nil:
			told = news
			backoff = bell.Backoff{}
		case errors.Is(err, errMoreNews):
		case errors.Is(err, fault.Protocol): // the hub is too old to place anything
			b.siblings.noteBriefing(false)
			return
		case errors.Is(err, fault.Exists): // the site has another log
			b.fail(err)
			return
		default:
			told = nil
			b.station.Log.Debug("could not follow the placements", "cause", err)
			backoff.Sleep(ctx)
		}
	}
}

var errMoreNews = errors.New("the station has more to tell")

// news returns what the hubs must know of this station and, if it speaks for its site, of that.
// It waits for a log that is still starting. The hubs would take an empty report to mean that this site has nothing.
func (b *briefed) news(ctx context.Context) (*proto.PlaceFrame_Poll, error) {
	own, err := b.awaitOwn(ctx)
	if err != nil {
		return nil, err
	}
	news := new(proto.PlaceFrame_Poll)
	if own == nil {
		news.Report = new(proto.SiteReport)
		if b.enlisting {
			news.Member = &proto.SiteMember{Seat: proto.Seat_SEAT_JOINING, Address: b.station.Address}
			news.Member.Id, err = site.MemberID(b.station.DB)
		}
		return news, err
	}
	news.Member, err = own.Member()
	if err == nil && news.Member.Seat == proto.Seat_SEAT_LEADER {
		news.Report, err = own.Report(ctx)
	}
	return news, err
}

// exchange sends news, and takes the briefing that answers it. With wait, that may be long in coming.
func (b *briefed) exchange(ctx context.Context, news *proto.PlaceFrame_Poll, wait bool) error {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	call, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if wait && news.Member != nil {
		watcher.Go(func() {
			b.awaitMore(call, news)
			cancel(errMoreNews)
		})
	}
	poll := &proto.PlaceFrame_Poll{Report: news.Report, Member: news.Member, Known: b.known, Wait: wait}
	if speaks(news) {
		poll.Known = b.followed
	}
	if poll.Report != nil && poll.Known == 0 { // restored hubs may not know of some site that the station has heard of
		poll.Report = proto.Clone(poll.Report)
		poll.Report.Seen = place.Seen(b.table())
	}
	reply, err := b.control.Call(call, (&proto.PlaceFrame{Body: &proto.PlaceFrame_Poll_{Poll: poll}}).Frame())
	if err != nil {
		return err
	}
	return b.take(ctx, news, reply.GetPlace().GetBriefing())
}

// speaks reports whether a poll has the report of the site's log.
func speaks(news *proto.PlaceFrame_Poll) bool { return news.Member.GetSeat() == proto.Seat_SEAT_LEADER }

// awaitMore returns once a member has other news than this, or ctx ends.
func (b *briefed) awaitMore(ctx context.Context, told *proto.PlaceFrame_Poll) {
	if !bell.Wait(ctx, b.founded) {
		return
	}
	own := b.own.Load()
	for ctx.Err() == nil {
		changed := own.Changed()
		var committed <-chan struct{}
		if speaks(told) {
			committed = own.NextCommit()
		}
		if now, _ := b.news(ctx); !proto.Equal(now, told) {
			return
		}
		select {
		case <-changed:
		case <-committed:
			bell.Sleep(ctx, reportPause)
		case <-ctx.Done():
		}
	}
}

// take acts on the briefing that has answered some news.
func (b *briefed) take(ctx context.Context, news *proto.PlaceFrame_Poll, briefing *proto.PlaceFrame_Briefing) error {
	if briefing == nil {
		return wire.Unexpected()
	}
	s := b.station
	b.enlisting = b.enlisting || briefing.Enlist
	b.siblings.noteBriefing(briefing.Enlist)
	if news.Member != nil && briefing.Log != 0 {
		b.siblings.enlisted.Store(&briefing.Members)
		if err := b.start(ctx, briefing.Log, briefing.Time); err != nil {
			return err
		}
		if err := b.running.Load().SetTime(briefing.Time); err != nil {
			return err
		}
	}
	table := briefing.Places
	if table != nil {
		if err := b.adopt(table); err != nil {
			return err
		}
		// Nobody can renew a certificate at a site that is cut off, so it gets one that lasts before it takes any name.
		if place.Concerns(table, b.site) {
			if err := s.Self.MakeLasting(ctx); err != nil {
				return err
			}
		}
		b.known = max(b.known, table.Revision)
	}
	if news.Member.GetLog() == 0 {
		return nil
	}

	own := b.own.Load()
	if err := s.directory.await(ctx, briefing.Identities); err != nil {
		return err
	}
	if !speaks(news) {
		own.UseHubs(b.bulk.Conn)
		return nil
	}
	if !b.settle(ctx, own) {
		return s.noMajority()
	}
	if err := b.compare(ctx, own, briefing.Tally); err != nil {
		return err
	}
	if table != nil {
		if err := own.Follow(ctx, table); err != nil {
			return err
		}
		b.followed = table.Revision
	}
	own.UseHubs(b.bulk.Conn)
	if !b.current.Swap(true) {
		b.control.Go(func(ctx context.Context) { b.fail(own.Send(ctx, b.bulk.Conn)) })
	}
	return nil
}

// compare has the site's log find out whether it is an old copy. That comes before it follows any table.
func (b *briefed) compare(ctx context.Context, own *site.Site, tally uint64) error {
	due := !time.Now().Before(b.compareAt)
	if err := own.Compare(ctx, tally, due); err != nil {
		return err
	}
	if due {
		b.compareAt = time.Now().Add(comparePause)
	}
	b.endProbation()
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
// If they no longer accept this site, they may have given its names to another log.
func (p *places) refused(ctx context.Context, reason error) {
	defer p.endProbation()
	if !errors.Is(reason, fault.Unidentified) {
		return
	}
	own, err := p.awaitOwn(ctx)
	if own != nil {
		err = own.Oust(ctx)
	}
	if ctx.Err() == nil && !errors.Is(err, fault.Unavailable) { // with no majority it grants nothing, and the next refusal tries again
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
	if !b.current.Load() || !b.own.Load().Leads() {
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
		b.own.Load().ServeTunnel(ctx, conn, t.From, t.Bulk)
	})
}

// handleBulk takes a shipment for the site's log, or says how far the hubs' copy is behind.
func (b *briefed) handleBulk(f *proto.Frame) {
	if _, asks := f.GetPlace().Body.(*proto.PlaceFrame_Ask); asks {
		b.bulk.Answer(f, func(context.Context) (*proto.Frame, error) {
			if own := b.own.Load(); own == nil || !own.Leads() {
				return listFrame(new(proto.PlaceList)), nil
			}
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
	if !own.Leads() { // the hubs try each of the site's links, and two senders would spoil each other's rounds
		b.bulk.Reply(f, nil, own.NotLeading())
		return
	}
	if b.receiver == nil {
		b.receiver = own.Receive(b.bulk)
	}
	b.receiver.Handle(f)
}
