package outbox

import (
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/group"
)

const (
	// outlookLife is how long a station's answer stands before it is asked again.
	outlookLife = time.Second
	// maxAsked bounds the groups in one question. The queues of any others do not rest.
	maxAsked = 4096
)

// outlook is what a link's station has been asked: whether its spool is stuck, and whether keys may go together.
// The rules do without either answer, only at a greater cost. So any failure, as at an older station, counts as a no.
type outlook struct {
	conn  *wire.Conn
	asked time.Time
}

// watching reports whether the spool may be stuck, so that the station must be asked until it is not.
func (o *Outbox) watching() bool { return o.file.Journal != nil && (o.cutOff || o.rules.Resting()) }

// look asks the station, if that is due. Only Run's goroutine calls it, with the mutex held, which it lets go of meanwhile.
func (o *Outbox) look() {
	conn := o.conn
	isNew := conn != o.outlook.conn
	if isNew {
		o.outlook = outlook{conn: conn}
	}
	if conn == nil || time.Since(o.outlook.asked) < outlookLife {
		return
	}
	question := new(proto.GroupOutlook)
	if isNew || o.watching() {
		refs := o.rules.Spooled()
		for _, ref := range refs[:min(len(refs), maxAsked)] {
			question.Stuck = append(question.Stuck, &proto.GroupCursor{Realm: ref.Realm, Group: ref.Name})
		}
	}
	if len(question.Stuck) == 0 && !o.rules.WantsMoreKeys() {
		o.rules.Rest(nil)
		return
	}

	o.mu.Unlock()
	reply, _ := conn.Call(o.life, (&proto.GroupFrame{Body: &proto.GroupFrame_Outlook{Outlook: question}}).Frame())
	o.mu.Lock()
	if o.conn != conn {
		o.look()
		return
	}
	answer := reply.GetGroup().GetOutlook()
	var stuck []group.Ref
	for _, c := range answer.GetStuck() {
		stuck = append(stuck, group.RefOf(c))
	}
	o.outlook.asked = time.Now()
	o.rules.Rest(stuck)
	o.rules.MoreKeys = answer.GetMoreKeys()
	o.file.noShelf = false
	o.room.Ring()
}

// awaitWork waits until there may be something to send or to ask, and reports whether the client goes on.
func (o *Outbox) awaitWork() bool {
	var due <-chan time.Time
	o.mu.Lock()
	if o.watching() {
		due = time.After(outlookLife)
	}
	o.mu.Unlock()
	select {
	case <-o.wake:
	case <-due:
	case <-o.life.Done():
	}
	return o.life.Err() == nil
}
