package consensus

import "go.etcd.io/raft/v3/raftpb"

const (
	// marksPerLog is how many places to cut are remembered in a log of full size.
	marksPerLog = 32
	// A cut keeps one part in keptParts of a full log, for followers that lag a little.
	keptParts = 4
)

// cutter measures the applied part of the log, and chooses where to cut it.
type cutter struct {
	limit int64
	bytes int64 // of the applied entries in the log
	marks []mark
	loose int64 // bytes since the last mark
}

// mark is a place to cut, with the bytes since the mark before it.
type mark struct {
	index uint64
	bytes int64
}

func (c *cutter) applied(e *raftpb.Entry) {
	c.bytes += entrySize(e)
	c.loose += entrySize(e)
	if c.loose >= c.limit/marksPerLog {
		c.marks = append(c.marks, mark{e.GetIndex(), c.loose})
		c.loose = 0
	}
}

// next returns the last index to cut, which is at most bound, or 0 if it is not time to cut.
func (c *cutter) next(bound func() uint64) (index uint64) {
	if c.bytes <= c.limit {
		return 0
	}
	most := bound()
	for len(c.marks) > 0 {
		m := c.marks[0]
		if m.index > most || c.bytes-m.bytes < c.limit/keptParts {
			break
		}
		index = m.index
		c.bytes -= m.bytes
		c.marks = c.marks[1:]
	}
	return index
}
