package consensus

import (
	"time"

	"go.etcd.io/raft/v3/raftpb"
)

// timedJob tells observe, unless that is nil, how long a worker's job took.
func timedJob(observe func(time.Duration), job func() (func(), error)) func() (func(), error) {
	if observe == nil {
		return job
	}
	return func() (func(), error) {
		defer func(start time.Time) { observe(time.Since(start)) }(time.Now())
		return job()
	}
}

func (l *loop) noteCommitted(apply *raftpb.Message) {
	if n := len(apply.Entries); n > 0 {
		l.publish(func(s *Status) { s.Committed = apply.Entries[n-1].GetIndex() })
	}
}
