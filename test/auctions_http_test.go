package test

import (
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestTheAPITakesBackTheAmountsThatItWrites(t *testing.T) {
	t.Parallel()
	s := newHTTPSite(t, rig.Layout{Hubs: 1, Stations: 1})
	s.Run("auction", "create", "souk", "--currency", "TND")
	s.Run("auction", "add", "souk", "1", "Rug", "--start", "12.3450")
	s.Run("auction", "start", "souk")
	ann := s.user("ann")
	ann.want(200, "POST /v1/auctions/souk/join", "")
	ann.want(200, "GET /v1/auctions/souk/lots/1", "", `"next_bid":"12.345"`)
	ann.want(200, "POST /v1/auctions/souk/bids", `{"lot": "1", "amount": "12.345"}`, `"outcome":"leading"`, `"amount":"12.345"`)
}
