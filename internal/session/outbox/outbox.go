// Package outbox keeps a client's messages until the hubs have ordered them. It drives the rules in package clientside,
// which decide what is sent and when: it makes senders wait for room, writes the messages to disk, and sends the batches.
//
// It opens no link and starts no goroutine. The only files that it touches are its own, in the state directory.
package outbox

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/steady"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/clientside"
	"github.com/baton/baton/internal/rules/identity"
)

// stallPatience is how long the hubs may be silent before a client stops waiting for them on behalf of stored messages.
const stallPatience = 2 * time.Second

var errOldStation = fault.Conflict.Errorf("the station is too old for messages with a topic, properties or an expiry; upgrade baton there")

// State says where an outbox keeps its messages on disk.
type State struct {
	// Dir is the state directory. With "", the messages are in memory only.
	Dir string
	// IfPossible lets clients share Dir, and lets one do without it if it cannot be written.
	IfPossible bool
	// Further says that the client has an outbox in Dir already, which has taken over what earlier clients left.
	Further bool
}

// Outbox is one client's messages that have no outcome yet. It is safe for concurrent use.
type Outbox struct {
	life  context.Context // ends with the client
	creds *identity.Creds
	wake  chan struct{} // tells Run that there may be something to send
	clock *steady.Clock // by which messages age
	// station is what Run knows of the station's clock.
	station stationClock

	mu       sync.Mutex
	conn     *wire.Conn // the newest link, or nil if there has been none
	rules    clientside.Outbox[*Pending]
	file     file
	sole     *sole // nil unless they are being kept out of the file
	outlook  outlook
	added    time.Time // when the outbox last took a message
	answered time.Time // when one was last stored, ordered or refused
	cutOff   bool      // the station has said that no outcome will follow soon
	rewound  bool      // a batch was not taken, and is to be sent again
	closing  error     // why the outbox takes nothing more, or nil
	room     bell.Bell // rings at each answer

	// unsettled are the groups whose messages Settle has waited for in vain.
	unsettled map[group.Ref]bool

	// These count what was abandoned when the client ended.
	unanswered int // the messages that had had no answer at all
	unordered  int // those, and the ones that were only stored, or were left by an earlier client
}

// Open returns an outbox that has whatever earlier clients of this identity left in the state directory.
// It lasts until life ends. The caller must call [Outbox.Run], which closes the file then.
func Open(life context.Context, creds *identity.Creds, state State) (*Outbox, error) {
	o := &Outbox{life: life, creds: creds, wake: make(chan struct{}, 1), added: time.Now(), clock: steady.New()}
	o.unsettled = map[group.Ref]bool{}
	o.rules.NewOrigin = NewOrigin
	o.rules.Finish = (*Pending).finish
	o.rules.Stored = (*Pending).stored
	if err := o.openFile(state); err != nil {
		return nil, err
	}
	return o, nil
}

// NewOrigin names a new run of messages to a group, or one change to it, so that the hubs can recognise a repeat.
// Its nonce is no secret: the station says who the sender is.
func NewOrigin(ref group.Ref) *proto.GroupOrigin {
	return &proto.GroupOrigin{Realm: ref.Realm, Group: ref.Name, Birth: time.Now().UnixNano(), Nonce: rand.Uint64()}
}

// Add queues a message once there is room, and keeps its data. If it returns an error, the message was not queued.
func (o *Outbox) Add(ctx context.Context, ref group.Ref, m clientside.Message) (*Pending, error) {
	p := newPending(m.Store)
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.awaitRoom(ctx, m); err != nil {
		return nil, err
	}
	if m.Label != nil && o.rules.NoLabels && o.conn.Err() == nil {
		return nil, errOldStation
	}
	o.added = time.Now()
	o.reviewSole(m, p)
	o.rules.Add(o.clock.Now(), ref, m, p)
	p.inFile = o.file.usable()
	o.nudge()
	return p, nil
}

// awaitRoom returns nil once the outbox can take m. The mutex is held, and is let go of while it waits.
//
// There are two bounds. The outbox is full when a window of messages awaits a first answer, which a station alone can give.
// It is crowded when so many are not yet ordered that only the hubs can make room. An ordinary message waits at either.
// One that goes at once may pass the first, and is refused at the second. One that is to be stored is meant to get through
// an outage, so it is refused rather than left to wait for hubs that have stopped.
func (o *Outbox) awaitRoom(ctx context.Context, m clientside.Message) error {
	for {
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case o.life.Err() != nil:
			return context.Cause(o.life)
		case o.closing != nil:
			return o.closing
		case !o.rules.Full():
			return nil
		}
		crowded := o.rules.Crowded()
		if m.AtOnce && !crowded {
			return nil
		}
		stalled := crowded && time.Since(o.added) >= stallPatience
		if m.AtOnce || (m.Store && stalled) {
			return fault.Full.Errorf("the client's outbox is full, with %d messages in %d MiB that the hubs have not ordered; "+
				"send this one again when they are back", o.rules.Len(), o.rules.Bytes()>>20)
		}
		o.awaitAnswer(ctx)
	}
}

// awaitAnswer lets go of the mutex until an answer comes, and reports false if none has within stallPatience.
func (o *Outbox) awaitAnswer(ctx context.Context) bool {
	room := o.room.Next()
	o.mu.Unlock()
	defer o.mu.Lock()
	ctx, cancel := context.WithTimeout(ctx, stallPatience)
	defer cancel()
	return bell.Wait(ctx, room)
}

// Backlog is the state of an outbox.
type Backlog struct {
	// Messages is how many are not yet ordered or refused, counting those that earlier clients left.
	Messages int
	// Answered is when one was last stored, ordered or refused. It is zero if none has been.
	Answered time.Time
	// Kept says that the file has every message. Unkept is why it takes no more, or nil.
	Kept   bool
	Unkept error
}

// Backlog describes the outbox as it is now.
func (o *Outbox) Backlog() Backlog {
	o.mu.Lock()
	defer o.mu.Unlock()
	return Backlog{Messages: o.left() + o.unordered, Answered: o.answered, Kept: o.file.usable(), Unkept: o.file.failure}
}

// Obstacle returns why some message cannot go by the present link, or nil.
func (o *Outbox) Obstacle() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.rules.Held() {
		return errOldStation
	}
	return nil
}

// left returns the number of messages, with those on shelves. The mutex is held.
func (o *Outbox) left() int { return o.rules.Len() + o.rules.Shelved() }

// Drain refuses further messages with reason, and waits for the answers to those that it has, while the client is still linked.
// It returns an error if some message has had none.
func (o *Outbox) Drain(ctx context.Context, reason error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closing = reason
	o.room.Ring()
	if o.left() > 0 { // what follows tells the caller whether the messages are on disk
		o.fileSole()
		o.nudge()
	}

	// A client that never had a link has nothing on its way, and leaves its messages to the next if it can.
	worthWaiting := o.conn != nil || !o.file.usable()
	for worthWaiting && o.rules.Waiting() > 0 && ctx.Err() == nil {
		o.awaitAnswer(ctx)
	}
	unanswered := o.rules.Waiting() + o.unanswered
	if unanswered > 0 {
		advice := "read the group to see which were ordered"
		if o.file.usable() {
			advice = "they are kept on disk, for the next client with this state directory to send"
		}
		return fault.Unavailable.Errorf("the client closed with no answer for %d of its messages; %s", unanswered, advice)
	}

	// What remains is stored at a station, or was left by an earlier client. Nobody here waits for it, but its outcomes
	// are worth a short wait, since the next client would find it in the file and send it again.
	if !worthWaiting || o.file.Journal == nil {
		return nil
	}
	for o.left() > 0 && !o.stuck() && !o.rules.Held() {
		if !o.awaitAnswer(ctx) {
			break
		}
	}
	return nil
}
