package hub

import (
	"context"
	"fmt"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/hindrance"
	"github.com/baton/baton/internal/rules/lock/hubside"
)

// quietFor returns for how many more whole seconds no lock is granted after a restore, or 0.
func quietFor(r kv.Reader) time.Duration {
	until := hubside.QuietUntil(r)
	if until == 0 {
		return 0
	}
	// Grants begin at the first renewal after that time, so some wait is left until the log says otherwise.
	return max(0, time.Until(time.Unix(0, until))).Truncate(time.Second) + time.Second
}

// hindrance goes by this hub's own state, since a hindered cluster may answer no read.
func (h *hub) hindrance() (*proto.Hindrance, error) {
	report := new(proto.Hindrance)
	if short := h.consensus.Room(); short != nil {
		report.Full = short.Error()
	} else if h.db.Stalled() {
		report.Full = fmt.Sprintf("the disk of the hub %s is full; free some space there, or use another hub", h.self.Name)
	}
	err := h.db.State().View(func(r kv.Reader) error {
		report.QuietFor = int64(quietFor(r))
		return nil
	})
	return report, err
}

// reportHindrances tells a station what hinders the hubs now, and goes on doing so until the link ends.
// The first report is sent before it returns, so that it precedes the refusals in the feed that it explains.
func (h *hub) reportHindrances(link *stationLink) {
	mustTell := true // the station may have heard otherwise before
	tell := func() {
		report, err := h.hindrance()
		if err != nil {
			link.Fail(err)
			return
		}
		hindered := !hindrance.None(report)
		if hindered || mustTell {
			link.Send((&proto.FeedFrame{Body: &proto.FeedFrame_Hindrance{Hindrance: report}}).Frame())
		}
		mustTell = hindered
	}
	tell()
	link.Go(func(ctx context.Context) {
		for bell.Sleep(ctx, hindrance.RepeatEvery) {
			tell()
		}
	})
}
