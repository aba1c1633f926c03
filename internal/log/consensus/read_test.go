package consensus

import (
	"testing"

	"go.etcd.io/raft/v3/raftpb"
)

func TestAFormerLeaderPassesOnNoReadOfAnother(t *testing.T) {
	const self, leader, other = 1, 2, 3
	n, toLeader := &Node{cfg: Config{Self: Member{ID: self}}}, new(peer)
	toLeader.senders[controlLane] = newSender(n, toLeader, leader, controlLane)
	n.peers.byID = map[uint64]*peer{leader: toLeader}
	for _, from := range []uint64{other, self} {
		(&loop{Node: n}).route(&raftpb.Message{Type: raftpb.MsgReadIndex.Enum(), From: new(from), To: new(uint64(leader))})
	}
	if sent := toLeader.senders[controlLane].take(true); len(sent) != 1 || sent[0].GetFrom() != self {
		t.Errorf("the leader is sent %v", sent)
	}
}
