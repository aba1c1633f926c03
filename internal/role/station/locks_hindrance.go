package station

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
)

// hindered takes a hub's report, and passes it on to the clients.
func (l *locks) hindered(report *proto.Hindrance) {
	l.step(func(now lock.Time) {
		l.wing.hindrance.Set(report)
		for c := range l.callers {
			c.tellHindrance(now)
		}
	})
}

// tellHindrance sends the hubs' report to a client that it may keep waiting, and later an empty one. The mutex is held.
// A restore holds back only locks, unless it waits for sites. A disk that is nearly full keeps nobody waiting, since the hubs can still refuse.
func (c *lockClient) tellHindrance(now lock.Time) {
	report := c.wing.hindrance.Get()
	doubt := len(report.GetUnheard()) > 0 && identity.RefuseGuest(c.client.identity(), "list sites") == nil
	quiet := report.GetQuietFor() != 0 && c.link != 0
	stalled := report.GetFull() != "" && !c.rules.Leased(now)
	switch {
	case doubt || quiet || stalled:
		c.hindered = true
	case c.hindered:
		c.hindered = false
		report = new(proto.Hindrance)
	default:
		return
	}
	c.client.Send((&proto.ClusterFrame{Body: &proto.ClusterFrame_Hindrance{Hindrance: report}}).Frame())
}

// explainDenial corrects the answer to a try after a restore. The rules say of any try that must wait that its lock is held.
func (l *locks) explainDenial(denial *proto.LockDenial) {
	if denial.GetError().GetCode() != string(fault.Busy) || denial.Error.Elsewhere { // the latter has its cause, and is asked again
		return
	}
	if quiet := l.wing.hindrance.Quiet(); quiet != nil {
		denial.Error = fault.Encode(quiet)
	}
}
