package groups

// This file has named cursors, and their check.

import (
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/place/logside"
)

const markName = "desk"

// mark is what a reader knows of its named cursor.
type mark struct {
	generation uint64
	// made says that the log must have that generation: the reader has not reset it, and no restore has lost it.
	made bool
	// It stands between the furthest move that was answered, and the furthest that was asked for.
	answered, asked uint64
}

// marking returns the command whose result is a mark, or an error.
func (w *world) marking(r *reader, generation, next uint64) command {
	return func(rules logside.Log) any {
		asked := &proto.GroupMark{Name: markName, Generation: generation, Cursor: &proto.GroupCursor{Group: r.group, Reader: r.who, Next: next}}
		kept, err := rules.Groups.Mark(asked)
		w.Say("%v, marks %d in generation %d: %v, %v", r, next, generation, kept, err)
		if err != nil {
			return err
		}
		if generation == 0 && w.lives[kept.Cursor.Incarnation].ended {
			w.Fail("cursor", "%v, may resume in a group that has ended", r)
		}
		return kept
	}
}

// openMark puts a reader where its cursor stands, and reports whether it did. It resets one whose group has ended.
func (w *world) openMark(r *reader, st *station) bool {
	result, answered := w.call(st.owner(r.group), w.marking(r, 0, 1))
	if !answered {
		return false
	}
	if err, refused := result.(error); refused {
		if fault.CodeOf(err) == fault.Conflict && !fault.IsElsewhere(err) {
			w.resetMark(r)
		}
		return false
	}
	kept := result.(*proto.GroupMark)
	switch {
	case kept.Generation == r.mark.generation:
		w.Took("cursor resumed")
		w.checkMark(r, kept)
	case r.mark.made:
		w.Fail("cursor", "the cursor of %v, has been lost", r)
	default:
		*r.mark = mark{generation: kept.Generation, answered: kept.Cursor.Next, asked: kept.Cursor.Next}
	}
	r.mark.made = true
	r.life = w.lives[kept.Cursor.Incarnation]
	r.next = kept.Cursor.Next
	return true
}

func (w *world) resetMark(r *reader) {
	if r.mark.made && r.life != nil && !r.life.ended {
		w.Fail("cursor", "the cursor of %v, is refused, though its group goes on", r)
	}
	w.Took("cursor reset")
	r.mark.made = false
	forget := w.newChange(r.who, r.group)
	forget.Body = &proto.GroupChange_Forget{Forget: markName}
	for !w.change(forget) {
		w.Idle(time.Second)
	}
}

func (w *world) moveMark(r *reader, st *station) {
	r.mark.asked = max(r.mark.asked, r.next)
	result, answered := w.call(st.owner(r.group), w.marking(r, r.mark.generation, r.next))
	if kept, moved := result.(*proto.GroupMark); moved && answered {
		r.mark.answered = max(r.mark.answered, r.next)
		w.checkMark(r, kept)
	}
}

func (w *world) checkMark(r *reader, kept *proto.GroupMark) {
	if at := kept.Cursor.Next; at < r.mark.answered || at > r.mark.asked {
		w.Fail("cursor", "the cursor of %v, is at %d, and not from %d to %d", r, at, r.mark.answered, r.mark.asked)
	}
}
