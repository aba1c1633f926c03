package consensus

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

// maxProbeBytes is the most that an append carries while it is not known where the follower's log ends.
const maxProbeBytes = 4 << 10

// lighten takes the entries out of a large append that is only a probe.
//
// Until a follower accepts an append, Raft sends it again at each answer to a heartbeat. On a slow link the copies
// would pile up behind the first. An empty append finds the place as well, and the entries then follow once.
func (l *loop) lighten(m *raftpb.Message) {
	var size int64
	for _, e := range m.Entries {
		size += entrySize(e)
	}
	if size <= maxProbeBytes {
		return
	}
	l.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if id == m.GetTo() && p.State == tracker.StateProbe {
			m.Entries = nil
		}
	})
}
