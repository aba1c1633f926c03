package httpapi

import (
	"net/http"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/rules/catalogue"
	"github.com/baton/baton/internal/rules/identity"
)

var auctionRoutes = []route{
	{method: http.MethodGet, path: "/v1/auctions", service: identity.Auction, quota: requests, handler: answers(listAuctions)},
	{method: http.MethodGet, path: "/v1/auctions/{name}", service: identity.Auction, quota: requests, handler: answers(showAuction)},
	{method: http.MethodPost, path: "/v1/auctions/{name}/join", service: identity.Auction, quota: requests, handler: answers(joinAuction)},
	{method: http.MethodGet, path: "/v1/auctions/{name}/lots", service: identity.Auction, quota: requests, handler: writes[lotList](listLots)},
	{method: http.MethodGet, path: "/v1/auctions/{name}/lots/{lot}", service: identity.Auction, quota: requests, handler: answers(showLot)},
	{method: http.MethodPost, path: "/v1/auctions/{name}/bids", service: identity.Auction, quota: requests, handler: answers(bid)},
	{method: http.MethodGet, path: "/v1/auctions/{name}/events", service: identity.Auction, quota: streams, query: streamQuery, handler: writes[shape.Event](watch)},
	{method: http.MethodGet, path: "/v1/auctions/{name}/results", service: identity.Auction, quota: requests, query: []string{"format"}, handler: writes[resultList](results)},
}

// sale is the auction in a request's path.
type sale struct {
	*baton.Auction
	info baton.AuctionInfo
}

func (c *call) sale() (sale, error) {
	auction := c.client.Auction(c.r.PathValue("name"))
	info, err := auction.Info(c.ctx)
	return sale{auction, info}, err
}

func (s sale) lot(l baton.LotView) shape.Lot { return shape.LotOf(l, s.info.Currency) }

type auctionList struct {
	Auctions []shape.Auction `json:"auctions"`
}

func listAuctions(c *call, _ none) (auctionList, error) {
	all, err := c.client.Auctions(c.ctx)
	return auctionList{shape.Each(all, shape.AuctionOf)}, err
}

func showAuction(c *call, _ none) (shape.Auction, error) {
	s, err := c.sale()
	return shape.AuctionOf(s.info), err
}

func joinAuction(c *call, _ none) (shape.Auction, error) {
	s, err := c.sale()
	if err != nil {
		return shape.Auction{}, err
	}
	if s.info.Paddle != 0 { // it is a member already
		return shape.AuctionOf(s.info), nil
	}
	if err := s.Join(c.ctx); err != nil {
		return shape.Auction{}, err
	}
	joined, err := s.Info(c.ctx)
	return shape.AuctionOf(joined), err
}

type lotList struct {
	Lots []shape.Lot `json:"lots"`
}

func listLots(c *call, _ none) error {
	s, err := c.sale()
	if err != nil {
		return err
	}
	return replyEach(c, "lots", s.Lots(c.ctx), s.lot)
}

func showLot(c *call, _ none) (shape.Lot, error) {
	s, err := c.sale()
	if err != nil {
		return shape.Lot{}, err
	}
	l, err := s.Lot(c.ctx, c.r.PathValue("lot"))
	return s.lot(l), err
}

type offer struct {
	Lot    string `json:"lot"`
	Amount string `json:"amount"`
	Exact  bool   `json:"exact"`
}

func bid(c *call, in offer) (shape.Verdict, error) {
	key, err := c.idempotencyKey()
	if err != nil {
		return shape.Verdict{}, err
	}
	s, err := c.sale()
	if err != nil {
		return shape.Verdict{}, err
	}
	amount, err := catalogue.ParseSentAmount(in.Amount, catalogue.Money(s.info.Currency))
	if err != nil {
		return shape.Verdict{}, fault.Invalid.Errorf(`in the field "amount": %w`, err)
	}
	offered := baton.Bid{Lot: in.Lot, Amount: amount, Exact: in.Exact, Key: key}
	verdict, err := s.Bid(c.ctx, offered)
	return shape.VerdictOf(verdict, offered, c.client.Name(), s.info.Currency), err
}

func watch(c *call, _ none) error {
	s, err := c.sale()
	if err != nil {
		return err
	}
	options, err := c.readOptions()
	if err != nil {
		return err
	}
	events := c.newStream()
	defer events.close()
	var place baton.Entry
	started := baton.Started(func(before baton.Entry) {
		place = before
		events.start(before)
	})
	for e, err := range s.Watch(events.ctx, append(options, started)...) {
		if err != nil {
			return err
		}
		place.Last = e.Seq
		events.send("", eventID(place), shape.EventOf(e, s.info.Currency))
	}
	return events.ctx.Err()
}

type resultList struct {
	Results []lotResult `json:"results"`
}

type lotResult struct {
	Lot    string          `json:"lot"`
	Title  string          `json:"title"`
	Status baton.LotStatus `json:"status"`
	Winner string          `json:"winner,omitempty"`
	Price  string          `json:"price,omitempty"`
	Bids   int             `json:"bids"`
}

func results(c *call, _ none) error {
	format, err := parameter(c, "format", "json or csv", func(text string) (string, bool) { return text, text == "json" || text == "csv" })
	if err != nil {
		return err
	}
	s, err := c.sale()
	if err != nil {
		return err
	}
	if format != nil && *format == "csv" {
		c.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		return s.WriteResults(c.ctx, c)
	}
	return replyEach(c, "results", s.Lots(c.ctx), func(l baton.LotView) lotResult {
		st := l.Standing
		result := lotResult{Lot: l.ID, Title: l.Title, Status: st.Status, Winner: st.Winner, Bids: st.Bids}
		if st.Status == baton.LotSold {
			result.Price = s.info.Currency.Format(st.Price)
		}
		return result
	})
}
