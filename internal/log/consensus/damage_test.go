package consensus

import (
	"errors"
	"net"
	"strings"
	"testing"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/test/memdisk"
)

const rebuild = "rebuild it as a new member"

func TestShortenedLogStopsTheHub(t *testing.T) {
	// The leader is the only one that remembers what was acknowledged, so the test must keep its term.
	for {
		c := newCluster(t, 3, realTick)
		leader, followers := c.roles()
		h, term := followers[0], leader.Status().Term
		old := h.disk(nil)
		c.isolate(followers[1])
		c.propose(leader, "needs both")
		c.heal()
		c.stop(h)
		h.fs = old
		c.start(h)
		c.await("the hub stops", func() bool { return h.Err() != nil || leader.Status().Term != term })
		if h.Err() != nil {
			wantError(t, h.Err(), fault.Damaged, rebuild)
			c.propose(leader, "the others carry on")
			return
		}
		c.close()
	}
}

func TestVoterWithEmptyDiskStops(t *testing.T) {
	for _, meets := range []string{"a candidate", "a new leader"} {
		t.Run(meets, func(t *testing.T) {
			c := newCluster(t, 3, nil)
			c.close()
			c.hubs[0].fs = memdisk.New()
			c.start(c.hubs[1])
			if meets == "a new leader" {
				c.start(c.hubs[2])
				c.roles()
			}
			c.start(c.hubs[0])
			c.stoppedWith(c.hubs[0], fault.Damaged, rebuild)
		})
	}
}

func TestDamagedRecordsStopTheHub(t *testing.T) {
	garble := func(key kv.Key) func(kv.Txn) { return func(tx kv.Txn) { tx.Set(key, []byte("\xff\xff")) } }
	remove := func(key kv.Key) func(kv.Txn) { return func(tx kv.Txn) { tx.Delete(key) } }
	inLog, inState := store.Shard.Log, store.Shard.State
	for name, test := range map[string]struct {
		space  func(store.Shard) store.Space
		damage func(kv.Txn)
	}{
		"entry":              {inLog, garble(entryTable.Number(3))},
		"missing entry":      {inLog, remove(entryTable.Number(3))},
		"missing last entry": {inLog, remove(entryTable.Number(5))},
		"hard state":         {inLog, garble(hardKey)},
		"missing hard state": {inLog, remove(hardKey)},
		"cut":                {inLog, garble(cutKey)},
		"progress":           {inState, garble(progressKey)},
		"roster":             {inState, garble(rosterKey)},
		"missing roster":     {inState, remove(rosterKey)},
		"machine's record":   {inState, garble(countKey)},
		"commands": {inLog, func(tx kv.Txn) {
			kv.Save(tx, entryTable.Number(6), &raftpb.Entry{Index: new(uint64(6)), Term: new(uint64(2)), Data: []byte{entryFormat, 0}})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 1, nil)
			h := c.hubs[0]
			c.roles()
			c.must(h.Read(c.ctx))
			c.fill(h, "x", 3, 10)
			c.stop(h)
			c.open(h)
			c.must(test.space(h.db.Shard(0)).Update(store.Sync, func(tx kv.Txn) error {
				test.damage(tx)
				return nil
			}))
			n, err := Start(c.config(h))
			if err == nil {
				_, _ = n.Propose(c.ctx, Urgent, []byte("y"))
				err = errors.Join(n.Err(), n.Close())
			}
			wantError(t, err, fault.Damaged, rebuild)
		})
	}
}

func TestMalformedStreamIsDropped(t *testing.T) {
	c := newCluster(t, 3, nil)
	c.stop(c.hubs[2])
	h, from := c.hubs[0], c.hubs[2].self
	hello := func(edit func(*proto.RaftHello)) func(*connection) error {
		return func(s *connection) error {
			m := &proto.RaftHello{Version: protocolVersion, From: from.record(), To: h.self.ID}
			edit(m)
			return s.writeMessage(helloFrame, m)
		}
	}
	on := func(l lane, kind byte, parts ...[]byte) func(*connection) error {
		return func(s *connection) error {
			return errors.Join(hello(func(m *proto.RaftHello) { m.Lane = uint32(l) })(s), s.write(kind, parts...))
		}
	}
	message := func(kind raftpb.MessageType, edit func(*raftpb.Message)) func(*connection) error {
		m := &raftpb.Message{Type: kind.Enum(), From: new(from.ID), To: new(h.self.ID), Term: new(uint64(99))}
		edit(m)
		data, err := proto.Marshal(m)
		c.must(err)
		return on(controlLane, raftFrame, data)
	}
	same := func(*raftpb.Message) {}
	header := func(class Class) []byte { return appendBatchHeader(numbers(2), origin{hub: from.ID}, class, 1) }
	for name, test := range map[string]struct {
		send func(*connection) error
		want string
	}{
		"no hello":          {func(s *connection) error { return s.write(raftFrame) }, "hello"},
		"long hello":        {func(s *connection) error { return s.write(helloFrame, make([]byte, maxGreeting+1)) }, "limit"},
		"version":           {hello(func(m *proto.RaftHello) { m.Version++ }), "version"},
		"lane":              {hello(func(m *proto.RaftHello) { m.Lane = uint32(lanes) }), "malformed"},
		"another's name":    {hello(func(m *proto.RaftHello) { m.From.Name = "hub2" }), "claims to be"},
		"another's id":      {hello(func(m *proto.RaftHello) { m.From.Id = 2 }), "claims the id"},
		"meant for another": {hello(func(m *proto.RaftHello) { m.To = 9 }), "meant for"},
		"kind":              {on(controlLane, 200), "malformed"},
		"clock":             {on(controlLane, clockFrame, []byte{1}), "malformed"},
		"not a message":     {on(controlLane, raftFrame, []byte{0xff}), "malformed"},
		"another's message": {message(raftpb.MsgHeartbeat, func(m *raftpb.Message) { m.From = new(uint64(2)) }), "malformed"},
		"no term":           {message(raftpb.MsgVote, func(m *raftpb.Message) { m.Term = nil }), "malformed"},
		"proposal":          {message(raftpb.MsgProp, same), "malformed"},
		"bare snapshot":     {message(raftpb.MsgSnap, same), "malformed"},
		"empty read":        {message(raftpb.MsgReadIndex, func(m *raftpb.Message) { m.Term = nil }), "malformed"},
		"short context":     {message(raftpb.MsgHeartbeatResp, func(m *raftpb.Message) { m.Context = []byte{1} }), "malformed"},
		"gap in entries":    {message(raftpb.MsgApp, func(m *raftpb.Message) { m.Entries = []*raftpb.Entry{{}} }), "malformed"},
		"short batch":       {on(entryLane, batchFrame, header(Urgent), []byte{0, 1, 9}), "malformed"},
		"class":             {on(entryLane, batchFrame, header(classes), []byte{0, 0}), "malformed"},
		"change":            {on(bulkLane, batchFrame, header(membership), []byte{0, 1, 0}), "malformed"},
		"pair":              {on(snapshotLane, pairFrame, []byte{9}), "malformed"},
		"empty snapshot":    {on(snapshotLane, snapshotFrame, numbers(99, 0)), "no valid index"},
	} {
		near, far := net.Pipe()
		c.serves.Go(func() { h.Serve(far, from.Name) })
		s := newConnection(c.ctx, near, bufferBytes, bufferBytes)
		c.must(errors.Join(test.send(s), s.w.Flush()))
		var err error
		for err == nil {
			err = h.readAnswer(s)
		}
		if err := s.close(err); !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: the stream ended with %q; want %q", name, err, test.want)
		}
	}
	c.propose(h, "unharmed")
	if term := h.Status().Term; term >= 99 {
		t.Errorf("a malformed message raised the term to %d", term)
	}
}
