// Package dock runs a site's agents: it puts the rules of package agent on a disk, between clients and workers.
//
// One goroutine applies the rules. It takes every waiting request into one transaction, and syncs that before
// any answer or order leaves, so nobody hears of anything that a crash could undo. Only agents that leave the site need the hubs.
//
// A dock touches its own space of the station's database and the links that it is given, and dials nothing. Its words:
//
//   - A leg is what travels and runs: a whole agent, or one clone of it. Its home is the dock that accepted the agent.
//     At any other dock it is a visitor.
//   - A parcel is one numbered item that a dock sends to another through the hubs, such as a leg that moves. Mail is
//     what the hubs have for this dock: parcels, and news of identities and sites.
//   - A parcel's luggage is the blobs that it names, such as a module and a state. They are copied before the parcel is.
//   - A sighting tells a visitor's home how it fares.
//   - An endorsement is an identity with the signature of the cluster's authority. An agent carries its owner's, so that
//     a worker can check the agent without trusting any station.
package dock

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/stationside"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/identity"
)

const (
	maxBatch      = 256
	sweepInterval = time.Minute
	// longestNap bounds the wait for a time of day, since a timer does not notice when the clock is set.
	longestNap = 5 * time.Second
	// passOnEvery is how often a dock that is cut off looks whether it can pass agents to its site's other stations.
	passOnEvery = time.Second
)

// Config is what a dock needs of its station.
type Config struct {
	Site  string
	Pin   []byte
	Space store.Space
	// Hubs makes a call that is safe to repeat, on one link after another until it is answered.
	Hubs blob.Call
	// CutOff, if set, reports whether the station has lost its link to the hubs.
	CutOff func() bool
	// Locks serves a lock link with an owner's rights, at the log that has a set of locks. Its handler sends on conn.
	Locks func(conn *wire.Conn, owner string, set []string) (wire.Handler, error)
	// Room, if set, returns an error while the disk is too full for new agents.
	Room func() error
	// Upgraded, if set, returns an error while an older program may still be started on the disk. Its argument is what is refused.
	Upgraded func(what string) error
	Log      *slog.Logger
}

// Dock is one station's dock.
type Dock struct {
	Config
	requests   chan request
	stopped    chan struct{}
	lastWorker atomic.Uint64
	// endorsements are those that have been read since mail last came, by name.
	endorsements atomic.Pointer[sync.Map]

	// These are for the goroutine that applies the rules, and so for requests.
	rules   *stationside.Dock
	cache   kv.Cache
	mailed  bool // in the transaction under way
	workers map[stationside.WorkerID]*workerLink
	// unreported are the visitors whose homes have news to hear.
	unreported map[string]struct{}
	// due is when the rules next want to advance by themselves, or 0.
	due      int64
	watchers *watchers

	followers bell.Board[string]
	// These wake the goroutines that send parcels and sightings. Each holds a value if there may be work.
	parcels, sightings chan struct{}
}

// request is work for the goroutine that applies the rules.
type request struct {
	apply func(tx kv.Txn, now int64)
	done  chan struct{} // closed once what it did is on disk
}

// New returns a dock. Requests wait until Run is called.
func New(config Config) *Dock {
	d := &Dock{
		Config: config, requests: make(chan request, maxBatch), stopped: make(chan struct{}),
		workers: map[stationside.WorkerID]*workerLink{}, unreported: map[string]struct{}{},
		parcels: make(chan struct{}, 1), sightings: make(chan struct{}, 1),
	}
	d.endorsements.Store(new(sync.Map))
	return d
}

// Run works until ctx ends or the disk fails.
func (d *Dock) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var couriers sync.WaitGroup
	defer couriers.Wait()
	defer stop()
	defer close(d.stopped)
	d.watchers = newWatchers(ctx, d, &couriers)
	couriers.Go(func() { d.keepTrying(ctx, "send agents to the hubs", d.sendParcels) })
	couriers.Go(func() { d.keepTrying(ctx, "collect agents from the hubs", d.collectParcels) })
	couriers.Go(func() { d.reportVisitors(ctx) })
	return d.applyRules(ctx)
}

// applyRules commits one batch of requests after another. A batch is all that came while the last was being synced.
func (d *Dock) applyRules(ctx context.Context) error {
	sweeps := time.NewTimer(sweepInterval)
	defer sweeps.Stop()
	sweep := func(tx kv.Txn, now int64) {
		sweeps.Reset(sweepInterval)
		more := stationside.Sweep(tx, now)
		if more {
			sweeps.Reset(0)
		}
	}
	load := func(tx kv.Txn, now int64) {
		d.rules = stationside.Recover(tx, now, d.Site, d.Pin, identity.RandomNumber()|1)
	}
	alarm := time.NewTimer(longestNap)
	defer alarm.Stop()
	batch := []request{{apply: load}}
	for {
		if err := d.commit(batch); err != nil {
			return err
		}
		clear(batch)
		alarm.Stop()
		if d.due != 0 {
			alarm.Reset(min(time.Until(time.Unix(0, d.due)), longestNap))
		}
		select {
		case <-alarm.C:
			batch = batch[:0]
		case <-ctx.Done():
			return nil
		case <-sweeps.C:
			batch = append(batch[:0], request{apply: sweep})
		case r := <-d.requests:
			batch = append(batch[:0], r)
		}
		for len(batch) < maxBatch && len(d.requests) > 0 {
			batch = append(batch, <-d.requests)
		}
	}
}

// commit applies some requests in one transaction, and lets their effects out once that is on the disk.
func (d *Dock) commit(batch []request) error {
	var effects stationside.Effects
	err := d.Space.Update(store.Sync, func(tx kv.Txn) error {
		tx = d.cache.Through(tx)
		now := time.Now().UnixNano()
		for _, r := range batch {
			r.apply(tx, now)
		}
		d.due = d.rules.Advance(tx, now, d.room())
		if again := d.rules.PassOn(tx, now, d.CutOff == nil || !d.CutOff()); again {
			soon := now + int64(passOnEvery)
			d.due = min(cmp.Or(d.due, soon), soon)
		}
		effects = d.rules.Flush()
		for _, id := range effects.Changed {
			if !d.rules.IsHome(tx, id) {
				d.unreported[id] = struct{}{}
				nudge(d.sightings)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if d.mailed { // it may have brought newer endorsements
		d.mailed = false
		d.endorsements.Store(new(sync.Map))
	}
	for _, order := range effects.Orders {
		if w := d.workers[order.Worker]; w != nil {
			w.post(order)
		}
	}
	d.followers.Ring(effects.Changed...)
	for _, id := range effects.Changed {
		if root := agent.Root(id); root != id {
			d.followers.Ring(root)
		}
		if batch, _ := agent.Member(id); batch != "" {
			d.followers.Ring(batch)
		}
	}
	for _, change := range effects.Waits {
		d.watchers.heed(change)
	}
	if effects.Post {
		nudge(d.parcels)
	}
	for _, r := range batch {
		if r.done != nil {
			close(r.done)
		}
	}
	return nil
}

// post queues a request behind all earlier ones. It waits while the queue is full.
func (d *Dock) post(r request) {
	select {
	case d.requests <- r:
	case <-d.stopped:
	}
}

// do applies a request, and returns its error once what it did is on disk.
func do[T any](d *Dock, apply func(tx kv.Txn, now int64) (T, error)) (T, error) {
	var (
		result, none T
		err          error
	)
	done := make(chan struct{})
	d.post(request{apply: func(tx kv.Txn, now int64) { result, err = apply(tx, now) }, done: done})
	select {
	case <-done:
		return result, err
	case <-d.stopped:
		return none, fault.Unavailable.Errorf("the station %s is stopping", d.Site)
	}
}

func (d *Dock) answerBlob(uploader string, f *proto.BlobFrame) (*proto.Frame, error) {
	read := func(c *proto.BlobChunk) (data []byte, err error) {
		err = d.Space.View(func(r kv.Reader) error {
			data, err = blob.Get(r, c)
			return err
		})
		return data, err
	}
	return blob.Answer(uploader, f, read, func(c *proto.BlobCommand) (*proto.BlobProgress, error) {
		return do(d, func(tx kv.Txn, now int64) (*proto.BlobProgress, error) { return blob.Apply(tx, now, c) })
	})
}

// ownBlobs is a blob.Call to this dock's own store.
func (d *Dock) ownBlobs(_ context.Context, f *proto.Frame) (*proto.Frame, error) {
	return d.answerBlob(d.Site, f.GetBlob())
}

// look reads the disk, beside the goroutine that writes it.
func look[T any](d *Dock, read func(kv.Reader) T) (result T, err error) {
	err = d.Space.View(func(r kv.Reader) error {
		result = read(r)
		return nil
	})
	return result, err
}

func (d *Dock) room() error {
	if d.Room == nil {
		return nil
	}
	return d.Room()
}

// upgraded returns an error if the dock may not yet store something that the last release would misread.
func (d *Dock) upgraded(what string) error {
	if d.Upgraded == nil {
		return nil
	}
	return d.Upgraded(what)
}

// nudge wakes the goroutine that waits on c, or will next. It never blocks.
func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
