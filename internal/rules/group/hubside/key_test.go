package hubside

import (
	"bytes"
	"crypto/sha256"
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

// sendKeyed sends messages to ops as a new process of bob's. It returns each one's answer, and the number of batches.
func (h *hubs) sendKeyed(messages []clientside.Message, together bool) (answers []string, batches int) {
	answers = make([]string, len(messages))
	o := clientside.Outbox[int]{
		NewOrigin: func(ref group.Ref) *proto.GroupOrigin { return h.origin("bob", ref.Name) },
		Finish:    func(i int, seq uint64, err error) { answers[i] = fmt.Sprint(seq, err) },
		MoreKeys:  together,
	}
	for i, m := range messages {
		o.Add(h.now, ops, m, i)
	}
	for send := o.Next(); send != nil; send = o.Next() {
		batches++
		if batches > len(messages) {
			h.t.Fatalf("the answers are %q, and the outbox still sends %v", answers, send)
		}
		h.writer().Send(proto.Clone(send), nil) // a command may be committed twice
		o.Answer(h.writer().Send(send, nil))
	}
	return answers, batches
}

func TestKeysInOneBatchDoWhatTheyDoOneByOne(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 4))
		together, apart := hubsWithOps(t), hubsWithOps(t)
		for range 4 {
			messages := make([]clientside.Message, 1+random.IntN(20))
			for i := range messages {
				m := &messages[i]
				m.Data = fmt.Append(nil, random.IntN(2))
				if random.IntN(5) > 0 {
					m.Key = fmt.Sprint("k", random.IntN(30))
				}
				if seed%2 == 0 && random.IntN(3) == 0 {
					m.Label = &proto.GroupLabel{Topic: "t", Life: -random.Int64N(2)} // half have expired
				}
			}
			got, _ := together.sendKeyed(messages, true)
			want, _ := apart.sendKeyed(messages, false)
			_, gotLog := together.entries("ann", "ops")
			_, wantLog := apart.entries("ann", "ops")
			if !slices.Equal(got, want) || !slices.Equal(gotLog, wantLog) {
				t.Fatalf("seed %d: together the answers are\n%q, and apart\n%q", seed, got, want)
			}
			pause := random.Int64N(keyLife)
			together.now += pause
			apart.now += pause
		}
	}
}

func TestAKeyStandsForAllOfAMessageButItsExpiry(t *testing.T) {
	first := &proto.GroupLabel{Topic: "s", Properties: []byte("p"), Life: day}
	for _, c := range []struct {
		label  *proto.GroupLabel
		repeat bool
	}{
		{&proto.GroupLabel{Topic: "s", Properties: []byte("p")}, true},
		{&proto.GroupLabel{Topic: "s", Properties: []byte("p"), Retain: true}, false},
		{&proto.GroupLabel{Topic: "s", Properties: []byte("q")}, false},
		{&proto.GroupLabel{Topic: "sp"}, false},
		{nil, false},
	} {
		messages := []clientside.Message{{Data: []byte("on"), Key: "k", Label: first}, {Data: []byte("on"), Key: "k", Label: c.label}}
		answers, _ := hubsWithOps(t).sendKeyed(messages, true)
		if repeat := answers[1] == answers[0]; repeat != c.repeat || (!repeat && !strings.Contains(answers[1], "different message")) {
			t.Errorf("with the label %v, the answers are %q", c.label, answers)
		}
	}
}

func TestAMessageWithNoLabelHasTheFirstReleasesDigest(t *testing.T) {
	packed := group.Pack(nil, []byte("on"))
	want := sha256.Sum256(packed)
	for _, labels := range [][]*proto.GroupLabel{nil, {{Life: day}}} {
		if got := digest(group.Messages{Packed: packed, Labels: labels}); !bytes.Equal(got, want[:]) {
			t.Errorf("with the labels %v, the digest is %x", labels, got)
		}
	}
}

func TestMessagesWithKeysTakeNoMoreBatchesThanOthers(t *testing.T) {
	h := hubsWithOps(t)
	messages := make([]clientside.Message, 2*group.MaxBatchCount)
	_, plain := h.sendKeyed(messages, true)
	for i := range messages {
		messages[i].Key = fmt.Sprint("orders#", i)
	}
	first, keyed := h.sendKeyed(messages, true)
	again, _ := h.sendKeyed(messages, true)
	if keyed != plain || !slices.Equal(first, again) {
		t.Errorf("they took %d batches, against %d; the last was answered %s, and then %s", keyed, plain, first[len(first)-1], again[len(again)-1])
	}
}

func TestABatchNeverLosesItsKeys(t *testing.T) {
	two := group.Pack(group.Pack(nil, nil), nil)
	for name, c := range map[string]struct {
		h     *hubs
		group string
		key   string
		more  []string
	}{
		"the first rules": {newHubs(t), "ops", "a", []string{"b"}},
		"too few":         {hubsWithOps(t), "ops", "a", nil},
		"too many":        {hubsWithOps(t), "ops", "a", []string{"b", "c"}},
		"no first":        {hubsWithOps(t), "ops", "", []string{"b"}},
		"unsigned":        {hubsWithOps(t), "all", "a", []string{"b"}},
	} {
		send := &proto.GroupSend{Origin: c.h.origin("bob", c.group), First: 1, Packed: two, Key: c.key, MoreKeys: c.more}
		if sent := c.h.writer().Send(send, nil); sent.Error.GetCode() != string(fault.Protocol) {
			t.Errorf("%s: got %v", name, sent)
		}
	}
}
