package outbox

import (
	"time"

	"github.com/baton/baton/internal/base/proto"
)

const (
	// outlookLife is how long a station's answer stands before it is asked again.
	outlookLife = time.Second
	// maxAsked bounds the groups in one question. The stored messages of any others are offered again.
	maxAsked = 4096
)

// outlook is what a link's station is asked: how its spool stands, and whether keys may go together.
// The rules do without either answer, only at a greater cost. So any failure, as at an older station, counts as a no.
type outlook struct {
	asked time.Time
	// due is when to ask about the spool. It is zero while that has nothing of this outbox's.
	due time.Time
}

// stuck reports whether the station has said that some stored messages will have no outcome soon.
func (o *Outbox) stuck() bool { return o.cutOff || o.rules.Resting() }

// lookBy has the station asked about its spool, no later than a time. With no file, the answer would spare nothing.
func (o *Outbox) lookBy(due time.Time) {
	if o.file.Journal != nil && (o.outlook.due.IsZero() || due.Before(o.outlook.due)) {
		o.outlook.due = due
	}
}

// noteStored takes the station's word that it has stored a batch, and whether outcomes should follow.
func (o *Outbox) noteStored(linked bool) {
	if !linked && !o.stuck() {
		o.lookBy(time.Now())
	}
	o.cutOff = !linked
	o.lookBy(time.Now().Add(outlookLife)) // a station finds out only by waiting that its hub has no majority
}

// look asks the station, if that is due. Only Run's goroutine calls it, with the mutex held, which it lets go of meanwhile.
func (o *Outbox) look() {
	conn := o.conn
	forSpool := !o.outlook.due.IsZero() && time.Until(o.outlook.due) <= 0
	forKeys := o.rules.WantsMoreKeys() && time.Since(o.outlook.asked) >= outlookLife
	if conn == nil || (!forSpool && !forKeys) {
		return
	}
	o.outlook.due = time.Time{}
	routes := o.rules.Spooled()
	if len(routes) == 0 && !forKeys {
		o.rules.Learn(nil)
		return
	}
	question := &proto.GroupOutlook{Routes: routes[:min(len(routes), maxAsked)]}

	o.mu.Unlock()
	reply, _ := conn.Call(o.life, (&proto.GroupFrame{Body: &proto.GroupFrame_Outlook{Outlook: question}}).Frame())
	o.mu.Lock()
	if o.conn != conn {
		o.look()
		return
	}
	o.outlook.asked = time.Now()
	if len(routes) > 0 {
		o.lookBy(time.Now().Add(outlookLife))
	}
	answer := reply.GetGroup().GetOutlook()
	o.rules.Learn(answer.GetRoutes())
	o.rules.MoreKeys = answer.GetMoreKeys()
	o.file.noShelf = false
	o.room.Ring()
}

// awaitWork waits until there may be something to send or to ask, and reports whether the client goes on.
func (o *Outbox) awaitWork() bool {
	var due <-chan time.Time
	o.mu.Lock()
	if !o.outlook.due.IsZero() {
		due = time.After(time.Until(o.outlook.due))
	}
	o.mu.Unlock()
	select {
	case <-o.wake:
	case <-due:
	case <-o.life.Done():
	}
	return o.life.Err() == nil
}
