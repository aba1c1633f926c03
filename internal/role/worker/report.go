package worker

import (
	"sync"
	"time"

	"github.com/baton/baton/internal/base/proto"
)

// reportDelay is how long the report of a batch's member may wait for others to go with it.
const reportDelay = 10 * time.Millisecond

// reports are those that are being kept back. The dock syncs its disk for each lot that it gets, which for a short step
// costs more than the step.
type reports struct {
	mu     sync.Mutex
	frames []*proto.Frame
	timer  *time.Timer // runs while there are frames
}

// report tells the dock something at once, after all that was kept back.
func (l *link) report(f *proto.AgentFrame) { l.flushReports(f.Frame()) }

// flushReports sends the reports that were kept back, and then any more.
func (l *link) flushReports(more ...*proto.Frame) {
	r := &l.reports
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.frames) > 0 {
		r.timer.Stop()
	}
	if frames := append(r.frames, more...); len(frames) > 0 {
		l.Send(frames...)
	}
	r.frames = nil
}

// reportSoon is report for an attempt's start or end. It keeps that back for a moment if no slot will go idle for it,
// and the attempt is one of a batch that could run again. The caller holds the link's mutex.
func (a *attempt) reportSoon(f *proto.AgentFrame) {
	l := a.link
	if a.plan.Batch == nil || a.step.Once || a.hold != nil || l.desk.Waiting() < l.desk.Slots {
		l.report(f)
		return
	}
	r := &l.reports
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.frames) == 0 {
		r.timer = time.AfterFunc(reportDelay, func() { l.flushReports() })
	}
	r.frames = append(r.frames, f.Frame())
}
