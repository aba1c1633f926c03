package hubside

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// maxMarks is how many named cursors one identity may have in one group.
const maxMarks = 1024

// marksOf returns the prefix of an identity's marks in a group. A mark is a named cursor, which the hubs keep.
// Marks outlast their group, so that one which is used on its successor is an error and not a fresh start.
func marksOf(who string, ref group.Ref) kv.Key { return marks.Text(who).Text(ref.Realm).Text(ref.Name) }

// Mark makes a named cursor or moves it on, never back, and returns where it stands.
//
// A reader opens a mark with no generation, and is told it. It then names that generation each time that it moves
// the mark, so that it cannot move one that has been reset meanwhile.
func (w *Writer) Mark(m *proto.GroupMark) (*proto.GroupMark, error) {
	if err := group.CheckMark(m); err != nil {
		return nil, err
	}
	c := m.Cursor
	ref := group.RefOf(m.Cursor)
	if err := w.enter(ref, traffic); err != nil {
		return nil, err
	}
	key := marksOf(c.Reader, ref).Text(m.Name)
	kept := kv.Load[proto.GroupMark](w.tx, key)
	switch {
	case m.Generation != 0 && m.Generation != kept.GetGeneration():
		return nil, fault.Conflict.Errorf("the cursor %q was reset while it was in use; give each reader a name of its own", m.Name)
	case m.Generation != 0:
		kept.Cursor.Next = max(kept.Cursor.Next, c.Next)
	case kept != nil:
		_, err := findFor(w.tx, c.Reader, ref, kept.Cursor.Incarnation)
		if fault.CodeOf(err) == fault.Conflict {
			err = fault.Conflict.Errorf("%v has been deleted, or restored from a backup, since the cursor %q was made; "+
				"add --reset to start afresh", ref, m.Name)
		}
		return kept, err
	default:
		var err error
		if kept, err = w.newMark(c); err != nil {
			return nil, err
		}
	}
	kv.Save(w.tx, key, kept)
	return kept, nil
}

func (w *Writer) newMark(c *proto.GroupCursor) (*proto.GroupMark, error) {
	w.Provide(c)
	start, err := Open(w.tx, c)
	if err != nil {
		return nil, err
	}
	table := marksOf(c.Reader, group.RefOf(c))
	n := 0
	for range w.tx.Scan(table, table.End()) {
		n++
		if n == maxMarks {
			return nil, fault.Full.Errorf("%s has %d cursors in %v, which is the limit; drop one with --reset --count 0", c.Reader, n, group.RefOf(c))
		}
	}
	return &proto.GroupMark{Generation: w.unique(), Cursor: &proto.GroupCursor{Incarnation: start.Incarnation, Next: start.Next}}, nil
}
