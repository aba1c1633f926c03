package station

import (
	"context"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/stationside"
)

const (
	// renewalPatience is how long a hub may leave a renewal unanswered before the station tries another.
	// It is longer than an election, and leaves time to renew elsewhere before the run's lease lapses.
	renewalPatience = 2 * time.Second
	// proposalBytes is the size at which a frame of proposals takes no more.
	proposalBytes = 128 << 10
	// idleTick is the pause between ticks while there is only the run to renew. Waking is most of what an idle station costs.
	idleTick = 250 * time.Millisecond
)

// locks is the I/O around package stationside, for one log. Here "the hubs" are whoever keeps that log.
//
// A run is one spell of this station's dealings with the hubs over locks. It has a number, a lease and a feed of events,
// and outlasts a change of hub. If the hubs end it, or its feed breaks off, the station starts another.
type locks struct {
	station *Station
	wing    *wing
	started chan struct{} // closed when the first run has begun
	start   sync.Once
	// attached rings when a client attaches.
	attached bell.Bell

	mu       sync.Mutex
	clock    lock.Clock
	rules    *stationside.Station
	hub      *wire.Peer // the control link, or nil
	clients  map[stationside.Link]*wire.Conn
	lastLink stationside.Link
	callers  map[*lockClient]bool // every client, whether it has used locks or not
}

func newLocks(w *wing) *locks {
	l := &locks{
		station: w.station, wing: w, started: make(chan struct{}), rules: stationside.New(w.station.Slice),
		clients: map[stationside.Link]*wire.Conn{}, callers: map[*lockClient]bool{},
	}
	if w.remote() { // or a cut could leave a site waiting for a baton that nobody is using
		l.rules.BorrowNothing(true)
	}
	return l
}

func (l *locks) borrowNothing(nothing bool) {
	l.step(func(lock.Time) { l.rules.BorrowNothing(nothing) })
}

// inUse reports whether any client has a lease here, or is asking for one.
func (l *locks) inUse() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.rules.Census().Leases > 0
}

// leased reports whether the run has a link, and a valid lease.
func (l *locks) leased() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.hub != nil && l.rules.Leased(l.clock.At(time.Now()))
}

// step gives the rules some input, and carries out its effects.
//
// Most steps answer just one client. That frame is staged under the mutex, which fixes its place on the link, and this
// goroutine writes it once the mutex is free. So the answer need not wait for the link's own writer to wake.
func (l *locks) step(input func(now lock.Time)) {
	var staged *wire.Conn
	defer func() { staged.Flush() }()
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.clock.At(time.Now())
	input(now)
	staged = l.flush(now)
}

// flush returns the first link that it sent on, or nil. The caller flushes that once it has let go of the mutex.
func (l *locks) flush(now lock.Time) (staged *wire.Conn) {
	effects := l.rules.Flush(now)
	for _, send := range effects.Sends {
		conn := l.clients[send.Link]
		if conn == nil {
			continue
		}
		l.explainDenial(send.Down.GetDenial())
		if staged == nil {
			staged = conn
		}
		if conn == staged {
			conn.Stage(send.Down.Frame())
		} else {
			conn.Send(send.Down.Frame())
		}
		l.count(send)
	}
	// With no hub the proposals are dropped. The rules repeat them on the next link.
	rest := effects.Proposals
	for len(rest) > 0 && l.hub != nil {
		n := frameful(rest)
		proposals := &proto.FeedFrame_Proposals{Commands: rest[:n]}
		l.hub.Send((&proto.FeedFrame{Body: &proto.FeedFrame_Proposals_{Proposals: proposals}}).Frame())
		rest = rest[n:]
	}
	return staged
}

// frameful returns how many of some proposals go in the next frame. That is at least one.
func frameful(proposals []*proto.LockCommand) int {
	size := 0
	for i, p := range proposals {
		size += proto.Size(p)
		if i > 0 && size >= proposalBytes {
			return i
		}
	}
	return len(proposals)
}

// count notes a grant for the metrics.
func (l *locks) count(send stationside.Send) {
	grant := send.Down.GetGrant()
	if grant == nil {
		return
	}
	if l.rules.Lent(send.Link, grant.Request) {
		l.station.counters.lentGrants.Add(1)
	} else {
		l.station.counters.recordedGrants.Add(1)
	}
}

func (l *locks) run(ctx context.Context) error {
	for ctx.Err() == nil {
		var (
			pause    time.Duration
			attached <-chan struct{}
		)
		l.step(func(now lock.Time) { pause, attached = l.tick(now) })
		select {
		case <-time.After(pause):
		case <-attached:
		case <-ctx.Done():
		}
	}
	return nil
}

// tick returns the pause before the next one. If that is long, it also returns a channel that cuts it short. The mutex is held.
func (l *locks) tick(now lock.Time) (pause time.Duration, attached <-chan struct{}) {
	l.rules.Tick(now)
	// A site has only one log to try, and so has the station inside a hub.
	hasChoice := l.wing == l.station.hubs && !l.station.Inside
	if l.hub != nil && hasChoice && l.rules.Unanswered(now) > renewalPatience {
		l.hub.Fail(fault.Unavailable.Errorf("the hub has not renewed this station's lease for %v", renewalPatience))
	}
	switch {
	case l.hub == nil && l.wing.remote(): // there may be many, with nothing to do
		return time.Second, nil
	case l.rules.Idle():
		return idleTick, l.attached.Next()
	}
	return stationside.TickEvery, nil
}

// feed is the locks' part of one control link.
type feed struct {
	*locks
	link  *wire.Peer
	parts []byte // of a batch of events that has not all come
}

func (l *locks) hubLinked(link *wire.Peer) wire.Handler {
	f := &feed{locks: l, link: link}
	if l.wing == l.station.hubs {
		l.station.counters.hubLinks.Add(1)
	}
	l.step(func(now lock.Time) {
		l.hub = link
		f.follow()
		l.rules.Repeat(now)
	})
	return f
}

func (f *feed) Close() { f.step(func(lock.Time) { f.hub = nil }) }

// follow resumes the current run's feed, or starts a run. The lock is held.
func (f *feed) follow() {
	run, fed := f.rules.Position()
	follow := &proto.FeedFrame_Follow{Run: run, After: fed, Hindrances: true, Rests: true}
	ask := (&proto.FeedFrame{Body: &proto.FeedFrame_Follow_{Follow: follow}}).Frame()
	if run != 0 {
		f.link.Send(ask)
		return
	}
	f.link.Go(func(ctx context.Context) {
		reply, err := f.link.Call(ctx, ask)
		run := reply.GetFeed().GetFollow().GetRun()
		if err == nil && run == 0 {
			err = wire.Unexpected()
		}
		if err != nil {
			f.link.Fail(err)
			return
		}
		f.step(func(now lock.Time) { // no other link can have started one: the next waits for this task
			f.rules.Start(now, run)
			f.follow()
		})
		f.start.Do(func() { close(f.started) })
	})
}

func (f *feed) Handle(frame *proto.Frame) {
	if survey := frame.GetLockQuery().GetSurvey(); survey != nil {
		report := new(proto.LockQuery_Report_)
		f.step(func(now lock.Time) { report.Report = f.rules.Survey(now, survey) })
		if report.Report == nil {
			f.link.Reply(frame, nil, fault.NotFound.Errorf("that run is over"))
		} else {
			f.link.Reply(frame, (&proto.LockQuery{Body: report}).Frame(), nil)
		}
		return
	}
	switch body := frame.GetFeed().GetBody().(type) {
	case *proto.FeedFrame_Part_:
		f.parts = append(f.parts, body.Part.Data...)
		if !body.Part.More {
			f.apply(f.parts)
			f.parts = nil
		}
	case *proto.FeedFrame_Rested_:
		f.step(func(now lock.Time) { f.rules.Rested(now, body.Rested) })
	case *proto.FeedFrame_Hindrance:
		f.hindered(body.Hindrance)
	case *proto.FeedFrame_Ended:
		f.step(func(lock.Time) { f.restart(body.Ended, fault.NotFound.Errorf("the hubs have ended it")) })
	default:
		f.link.Reply(frame, nil, wire.Unexpected())
	}
}

func (f *feed) apply(data []byte) {
	batch := new(proto.FeedBatch)
	if err := proto.Unmarshal(data, batch); err != nil {
		f.link.Fail(fault.Protocol.Errorf("malformed batch in the feed: %w", err))
		return
	}
	f.step(func(now lock.Time) {
		if err := f.rules.Feed(now, batch); err != nil {
			f.restart(batch.Run, err)
		}
	})
}

// restart replaces a run whose feed cannot go on. The lock is held.
func (f *feed) restart(run uint64, cause error) {
	current, _ := f.rules.Position()
	if run == current && run != 0 {
		f.station.Log.Warn("starting a new run of locks", "cause", cause)
		f.rules.Stop()
		f.follow()
	}
}
