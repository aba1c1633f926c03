package outbox

// The hubs remember a stream for a month, in case a copy of this outbox's file sends its messages again. This file spares
// them that for a client that has written no file: one with no state directory, or one whose only message was soon ordered.

import (
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group/clientside"
)

// solePatience is how long a sole message may do without the file.
const solePatience = 300 * time.Millisecond

// sole is a client's first message, for as long as its notes are kept out of the file.
type sole struct {
	pending *Pending
	notes   []*proto.GroupSend
	until   time.Time
}

// reviewSole comes before a message is added. The mutex is held.
func (o *Outbox) reviewSole(m clientside.Message, p *Pending) {
	isFirst := o.sole == nil && !o.file.noted && o.left() == 0
	if !isFirst || !m.Sole || m.Store || !o.file.usable() {
		o.fileSole()
		return
	}
	o.sole = &sole{pending: p, until: time.Now().Add(solePatience)}
	time.AfterFunc(solePatience, o.nudge)
}

// fileSoleIfLate gives up on a sole message that has had no answer in time. The mutex is held.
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
	o.sole.pending.inFile = o.file.usable()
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
