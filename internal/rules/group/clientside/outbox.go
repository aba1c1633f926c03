// Package clientside holds a sender's rules for groups: an outbox that gets each message ordered once.
// It touches only an Outbox, and does no I/O: its driver sends what Next returns, and stores what Note is given.
// Package group defines the words used here, such as stream, counter and spool.
package clientside

import (
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

const (
	// Window messages, or WindowBytes, may await their first answer.
	Window      = 4096
	WindowBytes = 8 << 20
	// KeptMessages, or KeptBytes, may be in an outbox, counting those that are stored and not yet ordered.
	KeptMessages = group.MaxUnconfirmed
	KeptBytes    = 64 << 20
	// keptStreams is how many streams an outbox has before it drops the idle ones.
	keptStreams = 2 * Window
)

// Message is what a sender hands in. Expect, Key and Store are those of proto.GroupSend.
type Message struct {
	Data   []byte
	Label  *proto.GroupLabel // nil if it needs none
	Expect *uint64
	Key    string
	Store  bool
	// AtOnce is for whoever calls Add: the message may go past the window.
	AtOnce bool
	// Sole is for whoever keeps the notes: the sender may well end soon after this message, and waits for its outcome.
	Sole bool
	// Unheeded goes with Store. It says that the sender can do without the outcome, so the message may go on a shelf.
	Unheeded bool
}

// Size is what a message counts as, in every bound on bytes.
func (m *Message) Size() int { return len(m.Data) + group.LabelSize(m.Label) }

// Outbox is a sender's messages that have no outcome yet. T is whatever waits for one.
type Outbox[T any] struct {
	// NewOrigin makes an instance. Finish is called once for each message that was added.
	NewOrigin func(group.Ref) *proto.GroupOrigin
	Finish    func(waiter T, seq uint64, err error)
	// Stored may be called before Finish, once, for a message that asked to be stored.
	// An error means that it is not known to be, but cannot be taken back.
	Stored func(waiter T, err error)
	// Note, if set, gets what Load needs. A note must be durable before any later batch is sent.
	Note func(*proto.GroupSend)
	// MoreKeys says that the link takes several messages with keys in one batch. Relink clears it.
	MoreKeys bool
	// NoLabels says that the link's station would drop labels. A message that has one waits for another link, and so
	// do the later ones to its group. Set it before Relink.
	NoLabels bool

	queues        map[group.Ref]*queue[T]
	streams       map[instance]*outStream[T]
	kept, waiting tally
	shelved       int         // messages
	known         []*queue[T] // those whose spell is known
	keyed         bool        // some message has had a key

	lanes      [2]lane[T]
	flights    map[uint64]flight[T] // by ticket
	lastTicket uint64
}

// tally counts messages or batches, and their bytes.
type tally struct{ count, bytes int }

// add counts one in, with a sign of 1, or out, with -1.
func (t *tally) add(sign, bytes int) {
	t.count += sign
	t.bytes += sign * bytes
}

// outStream is the sender's end of a stream: its messages to one group under one instance, and how far they have got.
type outStream[T any] struct {
	origin *proto.GroupOrigin
	queue  *queue[T]
	// A sealed stream takes no more messages.
	sealed bool
	// An inherited stream is from an earlier process, so its messages have no waiters.
	inherited bool
	// A heeded stream has had a message whose sender may wait for its outcome.
	heeded bool
	// A stream has strayed if a spool, or a station that it has left, may have a copy of some batch.
	strayed bool
	// shelf, unless it is nil, has the streams whose place this empty one keeps.
	shelf *Shelf

	used      int64        // when a message was last added
	confirmed uint64       // the last counter up to which every outcome has been heard
	messages  []message[T] // messages[i] has the counter confirmed+1+i
	// exposed is the last counter that may be at a station or a hub. Up to it, a counter's message can never change.
	exposed uint64
	// pinned is the last counter of a note that no other can replace any more. It counts as exposed.
	pinned uint64
	// diverged, unless it is 0, is a counter that a copy of this sender has used for another message.
	diverged uint64
	// spoolTo is the last counter that must go by the spool. Later ones wait for its outcome.
	spoolTo uint64
	// spell is the last in which a spool had taken all of the messages, or "".
	spell string
	// A parked stream is inherited, and the present station has said that its spell still lasts.
	parked bool
	// cleared says that the spool has the messages of all earlier streams in the queue.
	cleared bool
	// stored is the last counter that the spool has taken, on the present link.
	stored uint64

	round int // rises when sending starts again from the oldest
	lanes [2]progress
}

type message[T any] struct {
	Message
	waiter   T
	written  int64
	answered bool // it is stored or finished, or nobody is waiting for that
	finished bool
}

func (s *outStream[T]) last() uint64 { return s.confirmed + uint64(len(s.messages)) }

func (s *outStream[T]) at(counter uint64) *message[T] { return &s.messages[counter-s.confirmed-1] }

// Len returns the number of messages, apart from those on shelves.
func (o *Outbox[T]) Len() int { return o.kept.count }

// Waiting returns how many messages that were added have had no answer at all.
func (o *Outbox[T]) Waiting() int { return o.waiting.count }

// Bytes returns the size of the messages.
func (o *Outbox[T]) Bytes() int { return o.kept.bytes }

// WantsMoreKeys reports whether MoreKeys might save some batches.
func (o *Outbox[T]) WantsMoreKeys() bool { return o.keyed && !o.MoreKeys && o.kept.count > 1 }

// Held reports whether some message waits because of NoLabels.
func (o *Outbox[T]) Held() bool {
	labelled := func(s *outStream[T]) bool { return s.lastUnlabelled(s.confirmed+1, s.last()) < s.last() }
	return o.NoLabels && slices.ContainsFunc(o.sorted(), labelled)
}

// Full reports whether a sender should wait before Add.
func (o *Outbox[T]) Full() bool {
	return o.waiting.count >= Window || o.waiting.bytes >= WindowBytes || o.Crowded()
}

// Crowded reports whether only the hubs can make room: a station's answers would not.
func (o *Outbox[T]) Crowded() bool { return o.kept.count >= KeptMessages || o.kept.bytes >= KeptBytes }

// Add queues a message, and keeps its data. The outbox must not be crowded.
func (o *Outbox[T]) Add(now int64, ref group.Ref, m Message, waiter T) {
	s := o.newest(now, ref)
	s.used = now
	s.spell = ""
	o.push(s, message[T]{Message: m, waiter: waiter, written: now})
	if m.Store {
		if s.spoolTo <= s.confirmed {
			o.spoolEarlier(s)
		}
		s.spoolTo = s.last()
	}
	o.noteFrom(s, s.last())
	o.offerTurn(s)
}

func (o *Outbox[T]) push(s *outStream[T], m message[T]) {
	s.messages = append(s.messages, m)
	s.heeded = s.heeded || (!s.inherited && !m.Unheeded)
	o.keyed = o.keyed || m.Key != ""
	o.count(&m, 1)
}

func (o *Outbox[T]) count(m *message[T], sign int) {
	o.kept.add(sign, m.Size())
	if !m.answered {
		o.waiting.add(sign, m.Size())
	}
}

func (o *Outbox[T]) pop(s *outStream[T]) {
	o.count(&s.messages[0], -1)
	s.messages[0] = message[T]{}
	s.messages = s.messages[1:]
	s.confirmed++
}

// truncate removes and returns the messages from a counter onwards.
func (o *Outbox[T]) truncate(s *outStream[T], from uint64) []message[T] {
	n := min(from, s.last()+1) - s.confirmed - 1
	cut := slices.Clone(s.messages[n:])
	clear(s.messages[n:])
	s.messages = s.messages[:n]
	for i := range cut {
		o.count(&cut[i], -1)
	}
	return cut
}

// answer reports whether this is a message's first answer.
func (o *Outbox[T]) answer(m *message[T]) bool {
	if m.answered {
		return false
	}
	m.answered = true
	o.waiting.add(-1, m.Size())
	return true
}

// finish gives a message its outcome, unless it has had one.
func (o *Outbox[T]) finish(s *outStream[T], counter, seq uint64, err error) {
	m := s.at(counter)
	o.answer(m)
	if !m.finished && !s.inherited {
		o.Finish(m.waiter, seq, err)
	}
	m.finished = true
}

// settle takes outcomes from the hubs, and drops the finished messages at the front of the stream.
func (o *Outbox[T]) settle(s *outStream[T], outcomes []*proto.GroupOutcome) {
	var refusal error // the last outcome's
	for _, outcome := range outcomes {
		refusal = fault.Decode(outcome.Refusal)
		first := max(outcome.First, s.confirmed+1)
		for n := first; n <= min(outcome.Last, s.exposed, s.last()); n++ {
			if refusal != nil {
				o.finish(s, n, 0, refusal)
			} else {
				o.finish(s, n, group.SeqOf(outcome, n), nil)
			}
		}
	}
	before := s.confirmed
	for len(s.messages) > 0 && s.messages[0].finished {
		o.pop(s)
	}
	if s.confirmed > before {
		o.noteFrom(s, s.last()+1)
	}
	// A conflict may mean that the group's incarnation has ended. Then only a new stream can reach the next one.
	if fault.CodeOf(refusal) == fault.Conflict && len(s.messages) == 0 {
		s.sealed = true
	}
}

// end fails a stream's messages. The next one to its group starts a new instance.
func (o *Outbox[T]) end(s *outStream[T], reason error) {
	s.sealed = true
	if len(s.messages) == 0 {
		return
	}
	for len(s.messages) > 0 {
		o.finish(s, s.confirmed+1, 0, reason)
		o.pop(s)
	}
	o.noteFrom(s, s.last()+1)
}

// Abandon fails every message. It makes no notes, so those that are on disk stay there.
func (o *Outbox[T]) Abandon(reason error) {
	o.Note = nil
	for _, s := range o.sorted() {
		o.end(s, reason)
	}
}
