// Package hindrance carries the reason that hubs which are within reach do not serve: a restore, or full disks.
// A hub tells its stations, and they their clients, so that a failure names its cause and is not taken for an outage.
package hindrance

import (
	"sync"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/place"
)

const (
	// RepeatEvery is how often a hub reports a hindrance that lasts.
	RepeatEvery = time.Second
	// life is how long a report is believed. It outlasts a move to another link, but not a hub that has gone.
	life = 5 * time.Second
)

// None reports whether nothing hinders the hubs.
func None(h *proto.Hindrance) bool { return h.GetQuietFor() == 0 && h.GetFull() == "" }

// Latest is the last report that was heard. The zero value has none. It is safe for concurrent use.
type Latest struct {
	mu     sync.Mutex
	report *proto.Hindrance
	heard  time.Time
}

// Set takes a report, and keeps it.
func (l *Latest) Set(h *proto.Hindrance) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.report = h
	l.heard = time.Now()
}

// Get returns the report, or nil if it is too old. The caller must not change it.
func (l *Latest) Get() *proto.Hindrance {
	l.mu.Lock()
	defer l.mu.Unlock()
	if None(l.report) || time.Since(l.heard) > life {
		return nil
	}
	return l.report
}

// Doubt returns which sites restored hubs wait for, or nil. The hubs report a quiet for as long as they do.
func Doubt(h *proto.Hindrance) error {
	if doubt := place.Doubt(h.GetUnheard()); doubt != nil {
		return fault.Busy.Errorf("%s", doubt.Error()) // it is the last word, and no hint to ask elsewhere
	}
	return nil
}

// Quiet returns why no lock is granted after a restore, and for how long, or nil.
func (l *Latest) Quiet() error {
	if doubt := Doubt(l.Get()); doubt != nil {
		return doubt
	}
	left := time.Duration(l.Get().GetQuietFor())
	if left == 0 {
		return nil
	}
	return fault.Busy.Errorf("the cluster was restored from a backup, and grants no lock for another %v, "+
		"until the leases from before must have ended; try again then", left)
}

// Explain returns err, which says that the hubs did not answer, or else an error that blames their disks.
func (l *Latest) Explain(err error) error {
	if full := l.Get().GetFull(); full != "" {
		return fault.Unavailable.Errorf("the hubs did not answer, and %s", full)
	}
	return err
}
