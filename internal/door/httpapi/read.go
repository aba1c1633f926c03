package httpapi

import (
	"strings"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/rules/group"
)

var entriesQuery = []string{"from", "count", "follow", "topic", "retained"}

// repeatable is the one parameter that may be given several times.
const repeatable = "topic"

func readGroup(c *call, _ none) error {
	options, err := c.readOptions()
	if err != nil {
		return err
	}
	retained, err := c.flag("retained")
	if err != nil {
		return err
	}
	options = append(options, baton.Topics(c.r.URL.Query()[repeatable]...))

	s := c.newStream()
	defer s.close()
	resumed := c.r.Header.Get("Last-Event-ID")
	if retained != nil && *retained && (resumed == "" || strings.HasSuffix(resumed, retainedDue)) {
		started := func(before baton.Entry) { s.send("start", c.retainedStartID(before), startEvent{before.Last + 1}) }
		synced := func(before baton.Entry) { s.send("synced", eventID(before), startEvent{before.Last + 1}) }
		options = append(options, baton.Retained(), baton.Started(started), baton.Synced(synced))
	} else {
		options = append(options, baton.Started(s.start))
	}
	for entry, err := range c.group().Entries(s.ctx, options...) {
		if err != nil {
			return err
		}
		id := eventID(entry)
		if entry.Initial {
			id = ""
		}
		s.send("", id, shape.EntryOf(entry))
	}
	return s.ctx.Err()
}

// retainedStartID returns the id by which a read that breaks among its retained messages starts again at the same place.
// From a later one it would miss the entries between. A read of the retained messages alone has no place, and gets no id.
func (c *call) retainedStartID(before baton.Entry) string {
	follow, _ := c.flag("follow") // readOptions has checked it
	if follow != nil && !*follow && !c.r.URL.Query().Has("from") {
		return ""
	}
	return eventID(before) + retainedDue
}

type cursorMove struct {
	From       uint64 `json:"from"`
	After      string `json:"after"`
	Generation uint64 `json:"generation,string"`
}

type cursorJSON struct {
	After      string `json:"after"`
	Next       uint64 `json:"next"`
	Generation uint64 `json:"generation,string"`
}

// moveCursor makes a named cursor if there is none, moves it on if asked, and says where it stands.
// Reading never moves one: only the caller knows which entries it has dealt with.
func moveCursor(c *call, in cursorMove) (cursorJSON, error) {
	ref := c.ref()
	mark := &proto.GroupMark{Name: c.r.PathValue("cursor"), Generation: in.Generation, Cursor: &proto.GroupCursor{Realm: ref.Realm, Group: ref.Name, Next: in.From}}
	if err := group.CheckMark(mark); err != nil {
		return cursorJSON{}, err
	}
	if in.After != "" {
		seen, err := parseEventID(in.After)
		if err != nil {
			return cursorJSON{}, err
		}
		mark.Cursor.Incarnation = seen.Incarnation
		mark.Cursor.Next = seen.Last + 1
	} else {
		mark.Generation = 0
	}

	saved, err := c.saveMark(mark)
	if err == nil && in.After != "" && saved.GetCursor().GetIncarnation() != mark.Cursor.Incarnation {
		err = fault.Conflict.Errorf("that event is from another group of this name than the cursor; read from where the cursor stands")
	}
	if err == nil && in.After != "" && saved.Cursor.Next < mark.Cursor.Next { // that only opened it
		mark.Generation = saved.Generation
		saved, err = c.saveMark(mark)
	}
	if err != nil {
		return cursorJSON{}, err
	}
	next := saved.GetCursor().GetNext()
	return cursorJSON{After: eventID(baton.Entry{Incarnation: saved.GetCursor().GetIncarnation(), Last: next - 1}), Next: next, Generation: saved.GetGeneration()}, nil
}

func (c *call) saveMark(mark *proto.GroupMark) (*proto.GroupMark, error) {
	link, err := c.api.openLink(c.key.Creds, "")
	if err != nil {
		return nil, err
	}
	reply, err := link.CallOnce(c.ctx, (&proto.GroupFrame{Body: &proto.GroupFrame_Mark{Mark: mark}}).Frame())
	return reply.GetGroup().GetMark(), err
}

func resetCursor(c *call, _ none) (none, error) {
	return none{}, c.group().ResetCursor(c.ctx, c.r.PathValue("cursor"))
}
