package outbox

// The hubs remember a stream for a month, in case a copy of this outbox's file sends its messages again. This file spares
// them that for a client that has written no file: one with no state directory, or one whose few messages were soon ordered.

import (
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group/clientside"
)

const (
	// solePatience is how long a client's first messages may do without the file, and maxSole is how many may.
	solePatience = 300 * time.Millisecond
	maxSole      = 256
)

// sole is a client's first messages, for as long as their notes are kept out of the file.
type sole struct {
	pendings []*Pending
	notes    []*proto.GroupSend
	until    time.Time
}

// reviewSole comes before a message is added. The mutex is held.
func (o *Outbox) reviewSole(m clientside.Message, p *Pending) {
	mayWait := m.Sole && !m.Store && o.file.usable()
	isFirst := o.sole == nil && !o.file.noted && o.left() == 0
	isEarly := o.sole != nil && len(o.sole.pendings) < maxSole && time.Now().Before(o.sole.until)
	switch {
	case mayWait && isFirst:
		o.sole = &sole{pendings: []*Pending{p}, until: time.Now().Add(solePatience)}
		time.AfterFunc(solePatience, o.nudge)
	case mayWait && isEarly:
		o.sole.pendings = append(o.sole.pendings, p)
	default:
		o.fileSole()
	}
}

// fileSoleIfLate gives up on the first messages, if one has had no answer in time. The mutex is held.
func (o *Outbox) fileSoleIfLate() {
	if o.sole != nil && o.left() > 0 && !time.Now().Before(o.sole.until) {
		o.fileSole()
	}
}

// fileSole writes the notes that were kept out of the file, if there are any. The mutex is held.
func (o *Outbox) fileSole() {
	if o.sole == nil {
		return
	}
	for _, note := range o.sole.notes {
		o.file.add(note)
	}
	for _, p := range o.sole.pendings {
		p.inFile = o.file.usable()
	}
	o.sole = nil
}

// SayFarewell follows Drain. It tells the hubs which streams they can forget, and waits for no answer.
func (o *Outbox) SayFarewell() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.conn == nil || o.file.noted {
		return
	}
	for _, farewell := range o.rules.Farewells() {
		o.conn.Send(farewell.Frame())
	}
}
