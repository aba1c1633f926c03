package station

import (
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/lock"
	"github.com/baton/baton/internal/proto"
	"github.com/baton/baton/internal/wire"
)

// hindered takes a hub's report, and passes it on to the clients that use locks.
func (l *locks) hindered(report *proto.Hindrance) {
	l.step(func(now lock.Time) {
		l.station.hindrance.Set(report)
		news := l.lockHindrance(now)
		if news == nil && !l.clientsHindered {
			return
		}
		l.clientsHindered = news != nil
		for _, conn := range l.clients {
			tellHindrance(conn, news)
		}
	})
}

// lockHindrance returns the hubs' report if it keeps locks from being granted, or nil. A disk that is only nearly full does not.
func (l *locks) lockHindrance(now lock.Time) *proto.Hindrance {
	report := l.station.hindrance.Get()
	if report.GetQuietFor() == 0 && l.rules.Leased(now) {
		return nil
	}
	return report
}

// tellHindrance sends a client a report. With nil, it says that there is no hindrance any more.
func tellHindrance(client *wire.Conn, report *proto.Hindrance) {
	if report == nil {
		report = new(proto.Hindrance)
	}
	client.Send((&proto.ClusterFrame{Body: &proto.ClusterFrame_Hindrance{Hindrance: report}}).Frame())
}

// explainDenial corrects the answer to a try after a restore. The rules say of any try that must wait that its lock is held.
func (l *locks) explainDenial(denial *proto.LockDenial) {
	if denial.GetError().GetCode() != string(fault.Busy) {
		return
	}
	if quiet := l.station.hindrance.Quiet(); quiet != nil {
		denial.Error = fault.Encode(quiet)
	}
}
