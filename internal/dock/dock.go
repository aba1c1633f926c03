// Package dock runs a site's agents: it puts the rules of package agent on a disk, between clients and workers.
//
// One goroutine applies the rules. It takes every waiting request into one transaction, and syncs that before
// any answer or order leaves, so nobody hears of anything that a crash could undo. It never needs the hubs.
package dock

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/blob"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/kv"
	"github.com/baton/baton/internal/proto"
	"github.com/baton/baton/internal/store"
)

const (
	maxBatch      = 256
	sweepInterval = time.Minute
)

// Dock is one station's dock.
type Dock struct {
	site  string
	pin   []byte
	space store.Space

	requests   chan request
	stopped    chan struct{}
	lastWorker atomic.Uint64

	// These are for Run's goroutine, and so for requests.
	rules   *agent.Dock
	workers map[agent.WorkerID]*workerLink

	followers followers
}

type request struct {
	apply func(tx kv.Txn, now int64)
	done  chan struct{} // closed once what it did is on disk
}

// New returns the dock of a site in the cluster that has this pin. Requests wait until Run is called.
func New(site string, pin []byte, space store.Space) *Dock {
	return &Dock{
		site: site, pin: pin, space: space,
		requests: make(chan request, maxBatch), stopped: make(chan struct{}), workers: map[agent.WorkerID]*workerLink{},
	}
}

// Run works until ctx ends or the disk fails.
func (d *Dock) Run(ctx context.Context) error {
	defer close(d.stopped)
	sweeps := time.NewTimer(sweepInterval)
	defer sweeps.Stop()
	sweep := func(tx kv.Txn, now int64) {
		if sweeps.Reset(sweepInterval); agent.Sweep(tx, now) {
			sweeps.Reset(0)
		}
	}
	batch := []request{{apply: func(tx kv.Txn, now int64) { d.rules = agent.Recover(tx, now, d.site) }}}
	for {
		if err := d.commit(batch); err != nil {
			return err
		}
		clear(batch)
		select {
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

func (d *Dock) commit(batch []request) error {
	err := d.space.Update(store.Sync, func(tx kv.Txn) error {
		now := time.Now().UnixNano()
		for _, r := range batch {
			r.apply(tx, now)
		}
		return nil
	})
	if err != nil {
		return err
	}
	effects := d.rules.Flush()
	for _, order := range effects.Orders {
		if w := d.workers[order.Worker]; w != nil {
			w.post(order)
		}
	}
	d.followers.wake(effects.Changed)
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
	d.post(request{func(tx kv.Txn, now int64) { result, err = apply(tx, now) }, done})
	select {
	case <-done:
		return result, err
	case <-d.stopped:
		return none, fault.Unavailable.Errorf("the station %s is stopping", d.site)
	}
}

func (d *Dock) answerBlob(uploader string, f *proto.BlobFrame) (*proto.Frame, error) {
	read := func(c *proto.BlobChunk) (data []byte, err error) {
		err = d.space.View(func(r kv.Reader) error {
			data, err = blob.Get(r, c)
			return err
		})
		return data, err
	}
	return blob.Answer(uploader, f, read, func(c *proto.BlobCommand) (*proto.BlobProgress, error) {
		return do(d, func(tx kv.Txn, now int64) (*proto.BlobProgress, error) { return blob.Apply(tx, now, c) })
	})
}

// followers are the calls that wait for news of each agent.
type followers struct {
	mu   sync.Mutex
	byID map[string]map[chan struct{}]struct{}
}

// add returns a channel that has a value whenever the agent may have changed since it was last read.
func (f *followers) add(id string) (changed chan struct{}, remove func()) {
	changed = make(chan struct{}, 1)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byID == nil {
		f.byID = map[string]map[chan struct{}]struct{}{}
	}
	if f.byID[id] == nil {
		f.byID[id] = map[chan struct{}]struct{}{}
	}
	f.byID[id][changed] = struct{}{}
	return changed, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if delete(f.byID[id], changed); len(f.byID[id]) == 0 {
			delete(f.byID, id)
		}
	}
}

func (f *followers) wake(ids []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, id := range ids {
		for changed := range f.byID[id] {
			nudge(changed)
		}
	}
}

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
