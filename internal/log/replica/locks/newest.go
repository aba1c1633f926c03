package locks

import (
	"sync"

	"github.com/baton/baton/internal/base/proto"
)

// newest has the last batch that was committed to each feed, so a station that keeps up is fed without a read of the store.
type newest struct {
	mu    sync.Mutex
	byRun map[uint64]*proto.FeedBatch
}

// add takes the batches of a commit, in order. One with no number is for a run that has ended.
func (n *newest) add(batches []*proto.FeedBatch) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.byRun == nil {
		n.byRun = map[uint64]*proto.FeedBatch{}
	}
	for _, batch := range batches {
		if batch.Number == 0 {
			delete(n.byRun, batch.Run)
		} else {
			n.byRun[batch.Run] = batch
		}
	}
}

// of returns a run's newest batch, or nil if only the store knows it.
func (n *newest) of(run uint64) *proto.FeedBatch {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.byRun[run]
}

// forget is for when a snapshot has replaced the feeds.
func (n *newest) forget() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.byRun)
}
