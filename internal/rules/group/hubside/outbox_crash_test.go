package hubside

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/clientside"
)

// roamer is a sender with notes on disk, among stations whose spools fill and drain.
type roamer struct {
	*hubs
	outbox  *clientside.Outbox[int]
	notes   []*proto.GroupSend
	spools  [2][]*proto.GroupSend
	spells  [2]int // how many each spool has begun
	at      int
	up      []*proto.GroupSend // on the link, which keeps order
	down    []*proto.GroupSent
	offered map[*proto.GroupSend]bool // on this link
	seqs    map[int]uint64
	refused map[int]bool
}

func (r *roamer) relink(at int) {
	r.at, r.up, r.down, r.offered = at, nil, nil, map[*proto.GroupSend]bool{}
	r.outbox.Relink()
	r.look(false)
}

// spell returns that of the present station's spool, or "".
func (r *roamer) spell() string {
	if len(r.spools[r.at]) == 0 {
		return ""
	}
	return fmt.Sprint(r.at, "-", r.spells[r.at])
}

// look gives the outbox the present station's outlook.
func (r *roamer) look(stuck bool) {
	r.outbox.Learn([]*proto.GroupOutlook_Route{{Group: ops.Name, Spell: r.spell(), Stuck: stuck}})
}

// loseSpool gives the present station a new disk.
func (r *roamer) loseSpool() {
	r.spools[r.at] = nil
	r.relink(r.at)
}

func (r *roamer) restart() {
	r.outbox = &clientside.Outbox[int]{
		NewOrigin: func(ref group.Ref) *proto.GroupOrigin { return r.origin("ann", ref.Name) },
		Stored:    func(int, error) {},
		Finish: func(n int, seq uint64, err error) {
			if r.seqs[n], r.refused[n] = seq, err != nil; err != nil && fault.CodeOf(err) != fault.Full {
				r.t.Fatalf("message %d: %v", n, err)
			}
		},
	}
	for _, note := range r.notes {
		r.must(r.outbox.Load(note))
	}
	r.outbox.Note = func(note *proto.GroupSend) { r.notes = append(r.notes, note) }
	r.relink(r.at)
}

// step moves one frame on one part of the way, and reports whether there was one.
func (r *roamer) step(part int, full bool) bool {
	switch {
	case part == 0:
		send := r.outbox.Next()
		if send != nil {
			r.up = append(r.up, send)
		}
		return send != nil
	case part == 1 && len(r.up) > 0:
		send := r.up[0]
		sent := &proto.GroupSent{Ticket: send.Ticket, Unstored: fault.Encode(fault.Full)}
		if !send.Store {
			sent = r.writer().Send(send, nil)
		} else if !full {
			if len(r.spools[r.at]) == 0 {
				r.spells[r.at]++
			}
			r.spools[r.at] = append(r.spools[r.at], send)
			r.offered[send] = true
			sent = &proto.GroupSent{Ticket: send.Ticket, Stored: true, Spell: r.spell()}
		}
		r.up, r.down = r.up[1:], append(r.down, sent)
	case part == 2 && len(r.down) > 0:
		r.outbox.Answer(r.down[0])
		r.down = r.down[1:]
	case part > 2 && len(r.spools[part-3]) > 0:
		send := r.spools[part-3][0]
		r.spools[part-3], send.Oldest = r.spools[part-3][1:], true
		sent := r.writer().Send(send, nil)
		if sent.Error != nil {
			r.t.Fatalf("a spool has a hole: %v", sent.Error)
		}
		if sent.Ticket, sent.Origin = 0, send.Origin; r.offered[send] {
			r.down = append(r.down, sent)
		}
	default:
		return false
	}
	return true
}

// TestOnceThroughCrashesAndSpools checks that the group ends with exactly the messages that were not refused, in order.
func TestOnceThroughCrashesAndSpools(t *testing.T) {
	refusals := 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		r := &roamer{hubs: newHubs(t), seqs: map[int]uint64{}, refused: map[int]bool{}}
		r.create(nil, "ann", &proto.GroupChange_Create{})
		r.restart()
		added := 0
		for range 400 {
			switch dice := random.IntN(100); {
			case dice < 20:
				r.outbox.Add(r.now, ops, clientside.Message{Data: fmt.Append(nil, added), Store: random.IntN(2) == 0}, added)
				added++
			case dice < 23:
				r.relink(random.IntN(2))
			case dice < 25+int(seed%3)*3:
				r.restart()
			case dice < 26+int(seed%3)*3:
				r.notes = slices.Collect(r.outbox.Notes())
			case dice < 27+int(seed%3)*3:
				r.loseSpool()
			default:
				r.step(random.IntN(5), random.IntN(5) == 0)
			}
		}
		for slices.ContainsFunc([]int{0, 1, 2, 3, 4}, func(part int) bool { return r.step(part, false) }) {
		}

		want := []string{"+ann"}
		for n := range added {
			if r.refused[n] {
				refusals++
			} else if want = append(want, fmt.Sprint(n)); r.seqs[n] != 0 && r.seqs[n] != uint64(len(want)) {
				t.Fatalf("seed %d: message %d was given the number %d, not %d", seed, n, r.seqs[n], len(want))
			}
		}
		if _, log := r.entries("ann", "ops"); !slices.Equal(log, want) || r.outbox.Len() != 0 || r.outbox.Waiting() != 0 {
			t.Fatalf("seed %d: with %d messages left, the group has\n%v, not\n%v", seed, r.outbox.Len(), log, want)
		}
	}
	if refusals == 0 {
		t.Error("no spool was ever full")
	}
}
