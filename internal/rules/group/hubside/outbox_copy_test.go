package hubside

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/clientside"
)

// process is an outbox of bob's that starts from notes, and talks straight to the hubs.
type process struct {
	clientside.Outbox[string]
	h     *hubs
	notes []*proto.GroupSend
	seqs  map[string]uint64
}

func startProcess(h *hubs, notes []*proto.GroupSend) *process {
	p := &process{h: h, notes: slices.Clone(notes), seqs: map[string]uint64{}}
	p.NewOrigin = func(ref group.Ref) *proto.GroupOrigin { return h.origin("bob", ref.Name) }
	p.Stored = func(string, error) {}
	p.Finish = func(text string, seq uint64, err error) {
		h.must(err)
		p.seqs[text] = seq
	}
	for _, note := range notes {
		h.must(p.Load(note))
	}
	p.Note = func(note *proto.GroupSend) { p.notes = append(p.notes, note) }
	p.Relink()
	return p
}

func (p *process) write(text string) {
	for word := range strings.FieldsSeq(text) {
		p.Add(p.h.now, ops, clientside.Message{Data: []byte(word)}, word)
	}
}

// step has one batch answered, and reports whether there was one.
func (p *process) step() bool {
	send := p.Next()
	if send != nil {
		p.Answer(p.h.writer().Send(send, nil))
	}
	return send != nil
}

func (p *process) drain() {
	for p.step() {
	}
}

// Under the first rules too, and even if the copies go on to send the same words.
func TestACopiedOutboxLosesNothing(t *testing.T) {
	h := newHubs(t)
	h.create(nil, "bob", &proto.GroupChange_Create{})
	image := startProcess(h, nil)
	image.write("pending")
	for range 3 {
		robot := startProcess(h, image.notes)
		robot.write("alive")
		robot.drain()
	}
	h.sees("bob", ops, "+bob pending alive alive alive")
}

// Here the copy is of a running process, so both go on with one instance.
func TestASenderThatHasDivergedTakesANewInstance(t *testing.T) {
	for seed := range uint64(100) {
		random, h := rand.New(rand.NewPCG(seed, 2)), hubsWithOps(t)
		shared := h.origin("bob", "ops")
		twins := []*process{startProcess(h, nil), startProcess(h, nil)}
		var want [2][]string
		for i, p := range twins {
			fresh := p.NewOrigin
			p.NewOrigin = func(group.Ref) *proto.GroupOrigin { return shared }
			p.write("common")
			p.NewOrigin = fresh
			for n := range 1 + random.IntN(5) {
				want[i] = append(want[i], fmt.Sprint(i, "-", n))
				p.write(want[i][n])
			}
		}
		twins[0].drain()
		twins[1].step()
		if seed%2 == 0 { // its notes must say the same
			twins[1] = startProcess(h, twins[1].notes)
		}
		twins[1].drain()
		h.sees("ann", ops, "+ann +bob common "+strings.Join(slices.Concat(want[0], want[1]), " "))
		_, log := h.entries("ann", "ops")
		for text, seq := range twins[1].seqs {
			if log[seq-1] != text {
				t.Fatalf("seed %d: %s was given the number of %s", seed, text, log[seq-1])
			}
		}
	}
}

func TestAdoptedMessagesKeepTheirOrder(t *testing.T) {
	h := hubsWithOps(t)
	var files [2][]*proto.GroupSend
	for i, word := range []string{"a", "b", "c", "d"} {
		h.now += 1e9
		p := startProcess(h, files[i%2])
		p.write(word)
		files[i%2] = p.notes
	}
	for range 2 { // the second time is after a crash that left both files
		p := startProcess(h, files[0])
		h.must(p.Adopt(&startProcess(h, files[1]).Outbox))
		files[0] = p.notes
	}
	h.now -= 60e9 // a clock that was set back
	p := startProcess(h, files[0])
	p.write("e")
	startProcess(h, p.notes).drain()
	h.sees("ann", ops, "+ann +bob a b c d e")
}

func TestEveryKeptMessageThatIsRefusedComesBack(t *testing.T) {
	h := hubsWithOps(t)
	p := startProcess(h, nil)
	const count = 2*group.MaxBatchCount + 1
	p.write(strings.Repeat("x ", count))
	h.now += 2 * streamLife
	p = startProcess(h, p.notes)
	p.write("fresh")
	p.drain()
	h.sees("bob", group.Inbox("bob"), strings.TrimSpace(strings.Repeat("!x ", count)))
	h.sees("ann", ops, "+ann +bob fresh")
}

// Otherwise each `pub --stored` in an outage would wait for one round trip for each before it.
func TestWhatTheSpoolHasAlreadyHoldsUpNoStoredMessage(t *testing.T) {
	h := hubsWithOps(t)
	var notes []*proto.GroupSend
	offers := func(spell string) (p *process, sends []*proto.GroupSend) {
		p = startProcess(h, notes)
		p.Relink()
		p.Learn([]*proto.GroupOutlook_Route{{Group: ops.Name, Spell: spell}})
		p.Add(h.now, ops, clientside.Message{Store: true}, "")
		for send := p.Next(); send != nil; send = p.Next() {
			if send.Store {
				sends = append(sends, send)
			}
		}
		return p, sends
	}
	for earlier := range 5 {
		p, sends := offers("first")
		if len(sends) != 1 || sends[0].Origin.Nonce != p.notes[len(p.notes)-1].Origin.Nonce {
			t.Fatalf("with %d earlier messages in the spool, it was offered %v", earlier, sends)
		}
		p.Answer(&proto.GroupSent{Ticket: sends[0].Ticket, Stored: true, Spell: "first"})
		notes = p.notes
	}
	for _, spell := range []string{"", "second"} {
		if _, sends := offers(spell); len(sends) != 1 || sends[0].Origin.Nonce != notes[0].Origin.Nonce {
			t.Errorf("in the spell %q, the spool was offered %v, and not the oldest message alone", spell, sends)
		}
	}
}

func TestAMessageThatStaysInTheNotesIsNotTakenBack(t *testing.T) {
	h := hubsWithOps(t)
	p := startProcess(h, nil)
	var answer error
	p.Stored = func(_ string, err error) { answer = err }
	p.Add(h.now, ops, clientside.Message{Data: []byte("a"), Store: true}, "a")
	p.StopNotes()
	p.Answer(&proto.GroupSent{Ticket: p.Next().Ticket, Unstored: fault.Encode(fault.Full)})
	if p.drain(); fault.CodeOf(answer) != fault.Unavailable || p.seqs["a"] != 3 {
		t.Errorf("the first answer is %v, and the number %d", answer, p.seqs["a"])
	}
}
