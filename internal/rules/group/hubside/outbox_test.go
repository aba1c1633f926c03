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

var ops = group.Ref{Name: "ops"}

// sender is an outbox, and the answers that it gave.
type sender struct {
	clientside.Outbox[string]
	texts []string
	seqs  map[string]uint64 // 0 for a refusal
}

func newSender(h *hubs, who string) *sender {
	s := &sender{seqs: map[string]uint64{}}
	s.NewOrigin = func(ref group.Ref) *proto.GroupOrigin { return h.origin(who, ref.Name) }
	s.Finish = func(text string, seq uint64, err error) {
		if _, twice := s.seqs[text]; twice || (err == nil) == (seq == 0) || (err != nil && fault.CodeOf(err) != fault.Denied) {
			h.t.Fatalf("%s got %d, %v; a second answer: %v", text, seq, err, twice)
		}
		s.seqs[text] = seq
	}
	return s
}

func (s *sender) add(now int64, text string) {
	s.texts = append(s.texts, text)
	s.Add(now, ops, clientside.Message{Data: []byte(text)}, text)
}

// TestOnceInOrder loses, repeats and reorders batches and answers, while one sender's right comes and goes.
func TestOnceInOrder(t *testing.T) {
	type packet struct {
		from *sender
		send *proto.GroupSend
		sent *proto.GroupSent
	}
	refusals := 0
	for seed := range uint64(200) {
		random, h := rand.New(rand.NewPCG(seed, 0)), newHubs(t)
		h.create(nil, "ann", &proto.GroupChange_Create{Open: true})
		h.join(nil, "bob")
		senders := []*sender{newSender(h, "ann"), newSender(h, "ann"), newSender(h, "bob")}
		var network []packet
		transmit := func(s *sender) {
			for send := s.Next(); send != nil; send = s.Next() {
				network = append(network, packet{from: s, send: send})
			}
		}
		deliver := func(p packet) {
			if p.sent != nil {
				p.from.Answer(p.sent)
			} else {
				p.sent = Begin(h, h.now).Send(p.send, nil)
				network = append(network, p)
			}
		}
		take := func(i int) packet {
			p := network[i]
			network = slices.Delete(network, i, i+1)
			return p
		}
		for step := range 600 {
			h.now += random.Int64N(1e9)
			switch s, dice := senders[random.IntN(len(senders))], random.IntN(100); {
			case dice < 25:
				s.add(h.now, fmt.Sprint("m", step))
			case dice < 45:
				transmit(s)
			case dice < 47:
				s.Relink()
			case dice < 49:
				h.setRight("bob", []string{"group:*", "lock:*"}[random.IntN(2)])
			case len(network) == 0:
			case dice < 52: // only a link that ends loses anything
				take(random.IntN(len(network))).from.Relink()
			case dice < 62:
				deliver(network[random.IntN(len(network))])
			default:
				deliver(take(random.IntN(len(network))))
			}
		}
		for {
			for _, s := range senders {
				transmit(s)
			}
			if len(network) == 0 {
				break
			}
			deliver(take(0))
		}

		_, log := h.entries("ann", "ops")
		ordered := 0
		for _, s := range senders {
			var last uint64
			for _, text := range s.texts {
				switch seq, answered := s.seqs[text]; {
				case !answered:
					t.Fatalf("seed %d: %s has no answer", seed, text)
				case seq == 0:
					refusals++
				case seq <= last || log[seq-1] != text:
					t.Fatalf("seed %d: %s was given %d, after %d; the log is %v", seed, text, seq, last, log)
				default:
					last = seq
					ordered++
				}
			}
		}
		if len(log) != 2+ordered {
			t.Fatalf("seed %d: %d messages were acknowledged, and the log has %d", seed, ordered, len(log)-2)
		}
	}
	if refusals == 0 {
		t.Error("no run had a refusal")
	}
}

func TestAnOutboxBatchesAndPushesBack(t *testing.T) {
	for _, size := range []int{0, 100, clientside.BatchBytes, group.MaxMessage} {
		s, batches, bytes := newSender(newHubs(t), "ann"), 0, 0
		for !s.Full() {
			s.Add(0, ops, clientside.Message{Data: make([]byte, size)}, "")
		}
		for send := s.Next(); send != nil; send = s.Next() {
			if _, err := group.CheckSend(send); err != nil || bytes >= group.LinkBytes {
				t.Fatalf("size %d: a batch after %d bytes: %v", size, bytes, err)
			}
			batches, bytes = batches+1, bytes+len(send.Packed)
		}
		if s.Len() > clientside.Window || s.Len()*size > clientside.WindowBytes || batches == 0 || batches > clientside.StreamBatches || (size <= 100 && 5*bytes < 4*s.Len()*(size+1)) {
			t.Errorf("size %d: it took %d messages, and sent %d bytes in %d batches", size, s.Len(), bytes, batches)
		}
	}
}

func TestOnlyABusySenderWaitsToFillABatch(t *testing.T) {
	s := newSender(newHubs(t), "ann")
	sends := func(messages int) bool {
		for range messages {
			s.Add(0, ops, clientside.Message{}, "")
		}
		return s.Next() != nil
	}
	for i := range 10 {
		if !sends(1) {
			t.Fatalf("message %d of a short burst was held back", i+1)
		}
	}
	if !sends(390) || sends(99) || !sends(1) {
		t.Error("with 400 messages on their way, the next batch must go at 100 and no sooner")
	}
}

func TestASenderThatWasIdleForMonthsGoesOn(t *testing.T) {
	h := newHubs(t)
	h.create(nil, "ann", &proto.GroupChange_Create{})
	s := newSender(h, "ann")
	for _, text := range []string{"a", "b"} {
		s.add(h.now, text)
		sent := Begin(h, h.now).Send(s.Next(), nil)
		s.Answer(sent)
		h.now += 60 * day
	}
	h.reads("ann", 1, "+ann a b")
}
