package httpapi

import (
	"net/http"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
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
	{method: http.MethodGet, path: "/v1/auctions/{name}/events", service: identity.Auction, quota: streams, query: streamQuery, handler: writes[eventJSON](watch)},
	{method: http.MethodGet, path: "/v1/auctions/{name}/results", service: identity.Auction, quota: requests, query: []string{"format"}, handler: writes[resultList](results)},
}

// sale is the auction in a request's path.
type sale struct {
	*baton.Auction
	info baton.AuctionInfo
}

func (c *call) sale() (s sale, err error) {
	name := c.r.PathValue("name")
	if err := c.allow(identity.Auction, name); err != nil {
		return s, err
	}
	s.Auction = c.client.Auction(name)
	s.info, err = s.Info(c.ctx)
	return s, err
}

// amount writes one that is there, and nothing otherwise.
func (s sale) amount(n int64, there bool) string {
	if !there {
		return ""
	}
	return s.info.Currency.Format(n)
}

func (s sale) optional(n int64) string { return s.amount(n, n != 0) }

type auctionList struct {
	Auctions []auctionJSON `json:"auctions"`
}

type auctionJSON struct {
	Name       string            `json:"name"`
	Owner      string            `json:"owner"`
	Kind       baton.AuctionKind `json:"kind"`
	Currency   string            `json:"currency"`
	State      string            `json:"state"`
	Lots       int               `json:"lots"`
	OpenLots   int               `json:"open_lots"`
	SignedOnly bool              `json:"signed_only"`
	Paddle     uint64            `json:"paddle,omitempty"`
	NextSeq    uint64            `json:"next_seq,omitempty"`
	Bytes      uint64            `json:"bytes,omitempty"`
}

func auctionOf(i baton.AuctionInfo) auctionJSON {
	return auctionJSON{i.Name, i.Owner, i.Kind, i.Currency.Code, i.State, i.Lots, i.OpenLots, i.SignedOnly, i.Paddle, i.NextSeq, i.Bytes}
}

func listAuctions(c *call, _ none) (auctionList, error) {
	all, err := c.client.Auctions(c.ctx)
	out := auctionList{[]auctionJSON{}}
	for _, info := range all {
		if c.allow(identity.Auction, info.Name) == nil {
			out.Auctions = append(out.Auctions, auctionOf(info))
		}
	}
	return out, err
}

func showAuction(c *call, _ none) (auctionJSON, error) {
	s, err := c.sale()
	return auctionOf(s.info), err
}

func joinAuction(c *call, _ none) (auctionJSON, error) {
	s, err := c.sale()
	if err == nil && s.info.Paddle == 0 {
		if err = s.Join(c.ctx); err == nil {
			s.info, err = s.Info(c.ctx)
		}
	}
	return auctionOf(s.info), err
}

type standingJSON struct {
	Lot          string          `json:"lot"`
	Status       baton.LotStatus `json:"status"`
	Winner       string          `json:"winner,omitempty"`
	Leader       uint64          `json:"leader,omitempty"`
	Price        string          `json:"price,omitempty"`
	Bids         int             `json:"bids"`
	NextBid      string          `json:"next_bid,omitempty"`
	Closes       time.Time       `json:"closes,omitzero"`
	BelowReserve bool            `json:"below_reserve,omitempty"`
}

// standing is zero for none.
func (s sale) standing(st baton.Standing) standingJSON {
	return standingJSON{st.Lot, st.Status, st.Winner, st.Leader, s.amount(st.Price, st.Leader != 0), st.Bids, s.optional(st.NextBid), st.Closes.UTC(), st.BelowReserve}
}

type lotList struct {
	Lots []lotJSON `json:"lots"`
}

type lotJSON struct {
	standingJSON
	Title        string `json:"title,omitempty"`
	Description  string `json:"description,omitempty"`
	LowEstimate  string `json:"low_estimate,omitempty"`
	HighEstimate string `json:"high_estimate,omitempty"`
	Start        string `json:"start,omitempty"`
	Reserve      string `json:"reserve,omitempty"`
	BuyNow       string `json:"buy_now,omitempty"`
	Mine         string `json:"mine,omitempty"`
}

func (s sale) lot(l baton.LotView) lotJSON {
	return lotJSON{
		s.standing(l.Standing), l.Title, l.Description, s.optional(l.LowEstimate), s.optional(l.HighEstimate),
		s.optional(l.Start), s.optional(l.Reserve), s.optional(l.BuyNow), s.amount(l.Mine, l.HasBid),
	}
}

func listLots(c *call, _ none) error {
	s, err := c.sale()
	if err != nil {
		return err
	}
	return replyEach(c, "lots", s.Lots(c.ctx), s.lot)
}

func showLot(c *call, _ none) (lotJSON, error) {
	s, err := c.sale()
	if err != nil {
		return lotJSON{}, err
	}
	l, err := s.Lot(c.ctx, c.r.PathValue("lot"))
	return s.lot(l), err
}

type offer struct {
	Lot    string `json:"lot"`
	Amount string `json:"amount"`
	Exact  bool   `json:"exact"`
}

type verdictJSON struct {
	ID        uint64           `json:"id,omitempty"`
	Outcome   baton.BidOutcome `json:"outcome"`
	Reason    string           `json:"reason,omitempty"`
	Message   string           `json:"message"`
	Amount    string           `json:"amount"`
	Paddle    uint64           `json:"paddle"`
	Duplicate bool             `json:"duplicate"`
	Standing  standingJSON     `json:"standing,omitzero"`
	// Under this name, it makes a saved answer a file of receipts for `baton auction verify`.
	Receipt []byte `json:"receipt,omitempty"`
}

func bid(c *call, in offer) (out verdictJSON, err error) {
	key, err := c.idempotencyKey()
	if err != nil {
		return out, err
	}
	s, err := c.sale()
	if err != nil {
		return out, err
	}
	amount, err := catalogue.ParseAmount(in.Amount, catalogue.Money(s.info.Currency))
	if err != nil {
		return out, fault.Invalid.Errorf(`in the field "amount": %w`, err)
	}
	v, err := s.Bid(c.ctx, baton.Bid{Lot: in.Lot, Amount: amount, Exact: in.Exact, Key: key})
	if err != nil {
		return out, err
	}
	out = verdictJSON{v.ID, v.Outcome, v.Reason, v.Message, s.amount(amount, true), v.Paddle, v.Duplicate, s.standing(v.Standing), nil}
	return out, decodeJSON(v.Receipt, &out)
}

type eventJSON struct {
	Seq    uint64          `json:"seq"`
	Time   time.Time       `json:"time"`
	Kind   baton.EventKind `json:"kind"`
	Lot    lotJSON         `json:"lot,omitzero"`
	Bid    uint64          `json:"bid,omitempty"`
	Paddle uint64          `json:"paddle,omitempty"`
}

func watch(c *call, _ none) error {
	s, err := c.sale()
	if err != nil {
		return err
	}
	return sendEvents(c, s.Watch, func(e baton.AuctionEvent) (eventJSON, uint64) {
		return eventJSON{e.Seq, e.Time.UTC(), e.Kind, s.lot(baton.LotView{Lot: e.Lot, Standing: e.Standing}), e.Bid, e.Paddle}, e.Seq
	})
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
	csv, err := parameter(c, "format", "json or csv", func(text string) (bool, bool) { return text == "csv", text == "csv" || text == "json" })
	if err != nil {
		return err
	}
	s, err := c.sale()
	if err != nil {
		return err
	}
	if csv != nil && *csv {
		c.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		return s.WriteResults(c.ctx, c)
	}
	return replyEach(c, "results", s.Lots(c.ctx), func(l baton.LotView) lotResult {
		st := l.Standing
		return lotResult{l.ID, l.Title, st.Status, st.Winner, s.amount(st.Price, st.Status == baton.LotSold), st.Bids}
	})
}
