package locks

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/hindrance"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
)

// QuietFor returns for how many more whole seconds no lock is granted after a restore, or 0.
func QuietFor(r kv.Reader) time.Duration {
	if !hubside.Quiet(r) {
		return 0
	}
	// It may outlast its delay, so some wait is left until the log says otherwise.
	left := hubside.DelayLeft(r, time.Now().UnixNano())
	return max(left.Round(time.Second), time.Second)
}

// hindrance says what keeps the log from granting locks: full disks, or the quiet after a restore.
// It goes by this member's own state, since a hindered log may answer no read.
func (s *Service) hindrance() (*proto.Hindrance, error) {
	report := new(proto.Hindrance)
	full := s.replica.Room()
	if full == nil {
		full = s.replica.Stall()
	}
	if full != nil {
		report.Full = full.Error()
	}
	err := s.replica.View(func(r kv.Reader) error {
		report.QuietFor = int64(QuietFor(r))
		report.Unheard = place.Awaited(r)
		return nil
	})
	return report, err
}

// reportHindrances tells a station what hinders the log now, and goes on doing so until the link ends.
// The first report is sent before it returns, so that it precedes the refusals in the feed that it explains.
func (s *Service) reportHindrances(link *wire.Peer) {
	mustTell := true // the station may have heard otherwise before
	tell := func() {
		report, err := s.hindrance()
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
