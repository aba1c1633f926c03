package placed

import (
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/place/logside"
)

// Each area has a group that lasts, and one that is trimmed, deleted and made again. Nobody makes the third.
const (
	lasting  = "ops"
	passing  = "temp"
	missing  = "none"
	attempts = 12
)

func (w *world) newOrigin(who, name string) *proto.GroupOrigin {
	return &proto.GroupOrigin{Group: name, Sender: who, Birth: origin, Nonce: w.Uint64()}
}

// writing wraps a command on a group, to check what it appends.
func (w *world) writing(l *log, name string, c command) command {
	return func(rules logside.Log) any {
		before := recordOf(l.state, name)
		result := c(rules)
		w.checkAppended(l, name, before)
		return result
	}
}

// send sends batches to all the groups. Each is repeated, wherever its group may be, until it is answered or the sender gives up.
func (p *process) send(home *log) {
	streams := map[string]*proto.GroupSend{} // by group, with the next counter
	var keyed *proto.GroupSend
	for ; ; p.pause(1500 * time.Millisecond) {
		kind := pick(p.world, lasting, lasting, lasting, lasting, passing, passing, missing)
		name := pick(p.world, areas...) + kind
		if streams[name] == nil {
			streams[name] = &proto.GroupSend{Origin: p.newOrigin(users[0], name), First: 1, Routed: true, Report: kind == missing}
		}
		batch := proto.Clone(streams[name])
		count := p.fill(batch)
		if batch.Key != "" {
			keyed = batch
		}
		if p.deliver(home, batch) {
			streams[name].First += count
			streams[name].Confirmed += count
		} else {
			delete(streams, name)
		}
		if keyed != nil && p.oneIn(6) { // another process tries it again
			again := &proto.GroupSend{Origin: p.newOrigin(users[0], keyed.Origin.Group), First: 1, Routed: true, Key: keyed.Key, Packed: keyed.Packed}
			p.deliver(home, again)
		}
	}
}

// fill gives a batch its messages, each unlike any other, and returns how many.
func (w *world) fill(batch *proto.GroupSend) (count uint64) {
	text := w.newName("message")
	batch.Packed = group.Pack(nil, []byte(text))
	switch w.IntN(6) {
	case 0:
		batch.Key = text
	case 1:
		batch.Labels = []*proto.GroupLabel{{Topic: pick(w, "left", "right"), Retain: true, Life: int64(pick(w, 0, 10*time.Second))}}
	case 2:
		batch.Packed = group.Pack(batch.Packed, []byte(w.newName("message")))
		return 2
	}
	return 1
}

// deliver reports whether a batch was ordered.
func (p *process) deliver(home *log, batch *proto.GroupSend) bool {
	name := batch.Origin.Group
	for range attempts {
		if l := p.route(home, name); p.reaches(home, l) {
			result, answered := p.commit(l, p.writing(l, name, func(rules logside.Log) any { return rules.Groups.Send(proto.Clone(batch), nil) }))
			if sent, _ := result.(*proto.GroupSent); answered && !sent.Resend {
				return p.checkAnswer(batch, sent)
			}
		}
		p.idle(500 * time.Millisecond)
	}
	return false
}

func (p *process) makeGroups() {
	for _, area := range areas {
		p.apply(p.hubs, p.change(p.hubs, &proto.GroupChange{Origin: p.newOrigin(users[0], area+lasting), Body: creation(0)}))
	}
}

// changeGroups makes the groups, and then changes members, retention and cursors.
func (p *process) changeGroups() {
	p.makeGroups()
	for ; ; p.pause(time.Second) {
		area := pick(p.world, areas...)
		l := p.route(p.hubs, area)
		if !p.reaches(p.hubs, l) {
			continue
		}
		owner := &proto.GroupChange{Origin: p.newOrigin(users[0], area+passing)}
		member := &proto.GroupChange{Origin: p.newOrigin(users[1], area+pick(p.world, lasting, passing))}
		c := member
		switch p.IntN(10) {
		case 0, 1:
			c, owner.Body = owner, creation(3)
		case 2:
			c, owner.Body = owner, &proto.GroupChange_Delete_{Delete: new(proto.GroupChange_Delete)}
		case 3:
			c, owner.Body = owner, &proto.GroupChange_Shrink{Shrink: &proto.GroupShrink{Age: new(int64(8 * time.Second))}}
		case 4, 5:
			member.Body = &proto.GroupChange_Join_{Join: new(proto.GroupChange_Join)}
		case 6:
			member.Body = &proto.GroupChange_Leave_{Leave: new(proto.GroupChange_Leave)}
		case 7:
			c = &proto.GroupChange{Origin: p.newOrigin(users[0], area+lasting), Body: &proto.GroupChange_Forget{Forget: "desk"}}
		default:
			p.moveCursor(l, area+lasting)
			continue
		}
		p.commit(l, p.change(l, c))
	}
}

func creation(keep uint64) *proto.GroupChange_Create_ {
	create := &proto.GroupChange_Create{Open: true, History: true}
	if keep > 0 {
		create.Retention = &proto.GroupRetention{Count: keep}
	}
	return &proto.GroupChange_Create_{Create: create}
}

func (w *world) change(l *log, c *proto.GroupChange) command {
	return w.writing(l, c.Origin.Group, func(rules logside.Log) any {
		err := rules.Groups.Change(proto.Clone(c))
		if fault.IsElsewhere(err) {
			w.took("change sent elsewhere")
		}
		return err
	})
}

// moveCursor opens a cursor, and moves it to the end of its group.
func (p *process) moveCursor(l *log, name string) {
	mark := &proto.GroupMark{Name: "desk", Cursor: &proto.GroupCursor{Group: name, Reader: users[0], Next: 1}}
	for range 2 {
		asked := proto.Clone(mark)
		result, _ := p.commit(l, func(rules logside.Log) any {
			kept, _ := rules.Groups.Mark(proto.Clone(asked)) // a refusal changes nothing
			return kept
		})
		kept, _ := result.(*proto.GroupMark)
		mark.Generation = kept.GetGeneration()
		mark.Cursor.Next = recordOf(l.state, name).GetLast() + 1
	}
}
