package consensus

import (
	"errors"
	"net"
	"sync"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// Serve handles one connection that another hub opened with Dial, until it ends, and closes conn.
// peerName is the name that the other hub has proved.
func (n *Node) Serve(conn net.Conn, peerName string) {
	if !n.enter() {
		_ = conn.Close()
		return
	}
	defer n.wg.Done()
	in := &inbound{Node: n, connection: newConnection(n.ctx, conn, bufferBytes, maxGreeting)}
	err := in.serve(peerName)
	var code fault.Code
	isRefusal := errors.As(err, &code) && code != fault.Unavailable && code != fault.Closed
	running := n.ctx.Err() == nil
	switch {
	case errors.Is(err, errTaken):
		in.answer(takenFrame, "")
	case errors.Is(err, errRemoved) && running:
		if n.mayDismiss(in.from) {
			in.answer(removedFrame, "")
		}
	case isRefusal && running:
		n.cfg.Log.Warn("refused a stream from a hub", "hub", peerName, "cause", err)
		in.answer(refusedFrame, err.Error())
	}
	cause := in.connection.close(err)
	n.cfg.Log.Debug("a stream from a hub ended", "hub", peerName, "cause", cause)
}

// inbound is a connection from another hub.
type inbound struct {
	*Node
	connection *connection
	from       Member
	lane       lane
	peer       *peer

	answerMu sync.Mutex
}

func (in *inbound) answer(kind byte, text string) {
	in.answerMu.Lock()
	defer in.answerMu.Unlock()
	if err := in.connection.say(kind, []byte(text[:min(len(text), maxGreeting)])); err != nil {
		in.connection.cancel(err)
	}
}

func (in *inbound) serve(peerName string) error {
	hello, err := in.readHello(peerName)
	if err != nil {
		return err
	}
	if in.peer, err = in.peers.arrive(in.from, in.lane, in.connection); err != nil {
		return err
	}
	defer in.peers.leave(in.peer, in.lane, in.connection)
	in.noteClock(hello.Clock)
	in.connection.wg.Go(in.showLife)
	if in.lane == snapshotLane {
		return in.receiveSnapshot()
	}
	for {
		kind, data, err := in.connection.read(maxFrame)
		if err != nil {
			return err
		}
		if in.roster.Load().wasRemoved(in.from.ID) {
			return errRemoved
		}
		if err := in.handle(kind, data); err != nil {
			return err
		}
	}
}

func (in *inbound) readHello(peerName string) (*proto.RaftHello, error) {
	kind, data, err := in.connection.read(maxGreeting)
	if err != nil {
		return nil, err
	}
	hello := new(proto.RaftHello)
	if kind != helloFrame || proto.Unmarshal(data, hello) != nil {
		return nil, fault.Protocol.Errorf("the stream does not begin with a hello")
	}
	in.from = memberOf(hello.From)
	in.lane = lane(hello.Lane)
	self := in.cfg.Self
	switch {
	case hello.Version != protocolVersion:
		return nil, fault.Protocol.Errorf("the stream has version %d, and this hub speaks version %d; run the same baton on both", hello.Version, protocolVersion)
	case in.from.check() != nil || in.from.ID == self.ID || in.lane >= lanes:
		return nil, fault.Protocol.Errorf("the hello is malformed")
	case in.from.Name != peerName:
		return nil, fault.Denied.Errorf("hub %q claims to be hub %q", peerName, in.from.Name)
	case in.roster.Load().wasRemoved(in.from.ID):
		return nil, errRemoved
	case hello.To != self.ID:
		return nil, fault.NotFound.Errorf("the stream is meant for the hub with id %d, and this one has id %d; if that hub is gone, remove it", hello.To, self.ID)
	}
	return hello, nil
}

func (in *inbound) showLife() {
	ticker := time.NewTicker(keepAlive)
	defer ticker.Stop()
	for {
		in.answer(aliveFrame, "")
		select {
		case <-ticker.C:
		case <-in.connection.ctx.Done():
			return
		}
	}
}

// noteClock ignores the lanes on which a report can wait behind data.
func (in *inbound) noteClock(clock int64) {
	if in.lane == controlLane {
		in.peers.setClock(in.peer, clock)
	}
}

func (in *inbound) handle(kind byte, data []byte) error {
	switch kind {
	case clockFrame:
		if clock := uint64(0); parseNumbers(data, &clock) {
			in.noteClock(int64(clock))
			if in.lane == controlLane {
				in.answer(aliveFrame, string(data)) // by which the other hub measures the round trip
			}
			return nil
		}
	case roomFrame:
		if report := uint64(0); parseNumbers(data, &report) {
			in.peers.setRoom(in.peer, report)
			return nil
		}
	case raftFrame:
		if m := new(raftpb.Message); proto.Unmarshal(data, m) == nil && in.wellFormed(m) {
			return put(in.connection.ctx, in.inbox, m)
		}
	case batchFrame:
		if class, b, ok := in.decodeBatch(data); ok {
			err := put(in.connection.ctx, in.forwarded[class], b)
			signal(in.wake)
			return err
		}
	}
	return fault.Protocol.Errorf("a frame of kind %d is malformed", kind)
}

// decodeBatch checks a batch in full, since one that reached the log and did not decode would stop every hub.
func (in *inbound) decodeBatch(data []byte) (Class, batch, bool) {
	d := decoder{rest: data}
	b := batch{term: d.fixed()}
	b.data = d.rest
	var c contents
	d.batch(&c)
	whole := d.err == nil && len(d.rest) == 0 && len(c.spans) > 0
	tooLarge := len(b.data) > MaxSubmission+2*batchBytes
	if !whole || tooLarge || c.spans[0].origin.hub != in.from.ID {
		return 0, b, false
	}
	class := c.spans[0].class
	if class == membership {
		_, err := decodeChange(c)
		return class, b, err == nil
	}
	return class, b, true
}

// wellFormed refuses what Raft would panic on, or take for an order from this hub itself.
func (in *inbound) wellFormed(m *raftpb.Message) bool {
	if m.GetFrom() != in.from.ID || m.GetTo() != in.cfg.Self.ID {
		return false
	}
	hasTerm := m.GetTerm() != 0
	needsTerm := m.GetType() != raftpb.MsgReadIndex
	if hasTerm != needsTerm {
		return false
	}
	switch m.GetType() {
	case raftpb.MsgApp:
		for i, e := range m.Entries {
			if e.GetIndex() != m.GetIndex()+uint64(i)+1 || e.GetTerm() > m.GetTerm() {
				return false
			}
		}
		return true
	case raftpb.MsgHeartbeat, raftpb.MsgHeartbeatResp:
		return len(m.Context) == 0 || len(m.Context) == 8
	case raftpb.MsgReadIndex, raftpb.MsgReadIndexResp:
		return len(m.Entries) == 1
	case raftpb.MsgAppResp, raftpb.MsgVote, raftpb.MsgVoteResp, raftpb.MsgPreVote, raftpb.MsgPreVoteResp, raftpb.MsgTimeoutNow:
		return true
	}
	return false
}
