package node

import (
	"iter"
	"sync"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/rules/identity"
)

// Records is where a Mirror keeps its identities. A store.Space will do.
type Records interface {
	View(read func(kv.Reader) error) error
	Update(durability store.Durability, write func(kv.Txn) error) error
}

// Mirror is a node's copy of the hubs' identities, and the callers, of type C, that it has let in by that copy.
// With it a node admits callers while no hub is in reach, and shuts one out as soon as it hears that its key is void.
//
// Invariant: a caller hears of every change to its identity after the one that it was admitted by.
// One mutex covers both admitting and changing, so no change can pass between the look at the copy and the entry.
type Mirror[C comparable] struct {
	records Records
	changed func(C, *proto.Identity)

	mu      sync.Mutex
	callers map[string]map[C]struct{} // by the name of their identity
}

// NewMirror returns the mirror that is kept in records. It calls changed for each caller whose identity has changed.
// That function, like all that are given to a Mirror, must not call the Mirror's methods.
func NewMirror[C comparable](records Records, changed func(caller C, now *proto.Identity)) *Mirror[C] {
	return &Mirror[C]{records: records, changed: changed, callers: map[string]map[C]struct{}{}}
}

// Find returns the copy of an identity, or nil.
func (m *Mirror[C]) Find(name string) (id *proto.Identity, err error) {
	err = m.records.View(func(r kv.Reader) error {
		id = identity.Find(r, name)
		return nil
	})
	return id, err
}

// Take stores identities, and tells their callers. It passes over any that is no later than its copy,
// since the hub that speaks now may be behind the one that spoke last.
//
// Complete says that they are all the changes since the last complete ones, so that the node need not ask for them again.
func (m *Mirror[C]) Take(news []*proto.Identity, complete bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.records.Update(store.Sync, func(tx kv.Txn) error {
		for _, id := range news {
			if complete {
				identity.SetRevision(tx, id.Revision)
			}
			if !identity.Mirror(tx, id) {
				continue
			}
			for c := range m.callers[id.Name] {
				m.changed(c, id)
			}
		}
		return nil
	})
}

// TakeRestored is Take for the last of the complete changes from hubs that were restored from a backup, at the revision epoch.
// A copy that is still older than that was enrolled after the backup, and the hubs know nothing of it.
// It is revoked, and each of its callers is given to shutOut.
func (m *Mirror[C]) TakeRestored(news []*proto.Identity, epoch uint64, shutOut func(caller C, name string)) error {
	// The news counts as had only at the end, so that the hubs send it again after a crash on the way.
	if err := m.Take(news, false); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.records.Update(store.Sync, func(tx kv.Txn) error {
		for _, id := range identity.Undo(tx, epoch) {
			for c := range m.callers[id.Name] {
				shutOut(c, id.Name)
			}
		}
		for _, id := range news {
			identity.SetRevision(tx, id.Revision)
		}
		return nil
	})
}

// Admit shows judge the copy of an identity, which is nil if there is none. Unless judge fails,
// the caller that it returns hears of that identity's changes until Leave.
func (m *Mirror[C]) Admit(name string, judge func(*proto.Identity) (C, error)) (C, error) {
	var none C
	m.mu.Lock()
	defer m.mu.Unlock()
	id, err := m.Find(name)
	if err != nil {
		return none, err
	}
	c, err := judge(id)
	if err != nil {
		return none, err
	}
	if m.callers[name] == nil {
		m.callers[name] = map[C]struct{}{}
	}
	m.callers[name][c] = struct{}{}
	return c, nil
}

// Leave reverses Admit.
func (m *Mirror[C]) Leave(name string, c C) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.callers[name], c)
	if len(m.callers[name]) == 0 {
		delete(m.callers, name)
	}
}

// Present reports whether an identity has a caller here.
func (m *Mirror[C]) Present(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.callers[name]) > 0
}

// Callers yields each caller with the name of its identity, in no order. Nobody can come or go meanwhile.
func (m *Mirror[C]) Callers() iter.Seq2[string, C] {
	return func(yield func(string, C) bool) {
		m.mu.Lock()
		defer m.mu.Unlock()
		for name, callers := range m.callers {
			for c := range callers {
				if !yield(name, c) {
					return
				}
			}
		}
	}
}
