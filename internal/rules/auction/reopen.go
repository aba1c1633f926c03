package auction

import (
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// leastAfterReopening is the least time that a timed lot gets: its bidders think that it is over, and must hear otherwise.
const leastAfterReopening = int64(2 * time.Minute)

// reopen takes back a wrong hammer, or a withdrawal. The lot's bids stand.
func (s *sale) reopen(id string) error {
	l, err := s.lot(id)
	if err != nil {
		return err
	}
	switch {
	case l.Status == proto.AuctionStanding_OPEN:
		return fault.Conflict.Errorf("lot %q is open already", id)
	case bought(l):
		return fault.Conflict.Errorf("lot %q was bought at its buy-now price; to take that back, use `baton auction void` on the bid", id)
	case s.sealed(l) && l.Bids > 0 && l.Status != proto.AuctionStanding_WITHDRAWN:
		return fault.Conflict.Errorf("the sealed bids on lot %q have been opened, so new ones would not be fair; void them first, or add it again as a new lot", id)
	case s.Info.OpenLots >= MaxLots:
		return fault.TooLarge.Errorf("the auction %q has %d open lots, which is the limit; close one first", s.Info.Name, MaxLots)
	}
	s.catchUpWithMerges(l)
	switch l.Status {
	case proto.AuctionStanding_SOLD:
		s.tell(l.Leader, "lot %q has been reopened, so you have not won it yet; you lead at %s", id, s.money(l.Price))
	case proto.AuctionStanding_WITHDRAWN:
		s.tell(l.Leader, "lot %q is back in the sale; you lead at %s", id, s.money(l.Price))
	}
	due := l.Due
	if s.started() { // until then, the auction's clock does not run
		due = max(due, s.clock()+max(s.terms().SoftClose, leastAfterReopening))
	}
	l.Status = proto.AuctionStanding_OPEN
	s.Info.OpenLots++
	s.schedule(l, due)
	s.announce(proto.AuctionEvent_REOPENED, l)
	return nil
}
