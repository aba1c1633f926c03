package baton

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/place"
)

// placePoll is how often Place asks whether its move is done.
const placePoll = 40 * time.Millisecond

// PlaceConfig says where a prefix is to be, and how it gets there.
type PlaceConfig struct {
	// Site is the name of a station. With "", the prefix goes back to the hubs.
	Site string
	// NoCopy keeps the messages of its groups at the site, unless somebody elsewhere reads them.
	NoCopy bool
	// Wait is how long leased holds under the prefix may take to end. Nil means 30 s.
	// With SiteIsGone, it is how long no lock is granted, and nil means as long as after a restore.
	Wait *time.Duration
	// Evict ends the holds that remain after Wait, in place of undoing the move.
	Evict bool
	// SiteIsGone gives the prefix to the hubs as their copy has it, and revokes its site's station.
	// If that site is in fact only cut off, it goes on granting the same locks until it reaches a hub.
	SiteIsGone bool
}

// Place has one site decide the locks and groups whose names start with prefix, or gives them back to the hubs.
// A site goes on doing so while it is cut off. It needs an admin, and returns once the placement is in force.
//
// If leased holds remain, it fails with [ErrBusy], which names them, and nothing has changed. If ctx ends first,
// the move goes on, and finishes or is undone by itself. Calling Place again in the same way waits for it.
func (c *Client) Place(ctx context.Context, prefix string, config PlaceConfig) error {
	order := &proto.PlaceOrder{
		Prefix: prefix,
		Site:   config.Site,
		NoCopy: config.NoCopy,
		Wait:   (*int64)(config.Wait),
		Evict:  config.Evict,
		Gone:   config.SiteIsGone,
	}
	if err := place.CheckOrder(order); err != nil {
		return err
	}
	if err := c.order(ctx, &proto.Order{Body: &proto.Order_Place{Place: order}}); err != nil {
		return err
	}
	for {
		list, err := c.askPlaces(ctx, prefix)
		if err == nil {
			if done, outcome := outcomeOf(order, list); done {
				return outcome
			}
		} else if !errors.Is(err, fault.Unavailable) { // the move outlasts an election
			return err
		}
		if !bell.Sleep(ctx, placePoll) {
			return context.Cause(ctx)
		}
	}
}

// GoOnWithout has restored hubs stop waiting for one of the sites in [Places.Unheard]. It needs an admin.
//
// If that site had names placed at it after the backup, the hubs now decide those too. If it is only cut off, it goes on
// granting the same locks until it reaches a hub. It then stops serving them, and keeps what it had for "baton salvage".
func (c *Client) GoOnWithout(ctx context.Context, site string) error {
	if err := names.Check("site", site); err != nil {
		return err
	}
	return c.order(ctx, &proto.Order{Body: &proto.Order_Place{Place: &proto.PlaceOrder{Without: site}}})
}

// outcomeOf reports whether an order has had its outcome, by a list that has only its prefix.
func outcomeOf(order *proto.PlaceOrder, list *proto.PlaceList) (done bool, err error) {
	view := &proto.PlaceView{State: place.Placed, InReach: true} // at the hubs
	if len(list.GetViews()) > 0 {
		view = list.Views[0]
	}
	site := view.Placement.GetSite()
	switch {
	case view.State == place.Lost:
		return true, fault.Conflict.Errorf("%s has been revoked, or has lost %s; see `baton places`", place.Title(site), order.Prefix)
	case view.State == place.Moving:
		return false, nil
	case site != order.Site && list.GetUndone() != nil:
		return true, fault.Decode(list.Undone)
	case site != order.Site:
		return true, fault.Conflict.Errorf("%s is at %s, since somebody else has moved it meanwhile", order.Prefix, place.Title(site))
	}
	return view.State == place.Placed, nil
}

// Placement is a prefix that is placed at a site, or is on its way to or from one.
type Placement struct {
	Prefix string
	// Site is where its names are decided, or "" for the hubs.
	Site string
	// State is "placed" or "moving"; "opening" if it has changed hands, and no lock is granted yet;
	// or "lost" if its site has been revoked, or no longer has it.
	State string
	// To is where one that is moving will be, or "" for the hubs.
	To     string
	NoCopy bool
	// Epoch rises each time that the prefix changes hands.
	Epoch uint64
	// InReach says that its site is in reach of whoever answered.
	InReach bool
	// Behind is how many entries the hubs' copy lacks or, if none, how many other changes, such as those to kept holds.
	// It is -1 if the site could not be asked, or there is no copy.
	Behind int64
	// Copied is when the hubs' copy last changed. It is zero if the hubs could not be asked.
	Copied time.Time
}

// Places describes where names are placed.
type Places struct {
	// Placements are in order of prefix.
	Placements []Placement
	// Unheard are the sites that have not linked since a restore. They may have placements that the backup lacks,
	// so the hubs decide no lock or group until each has linked or been revoked, or [Client.GoOnWithout] has named it.
	Unheard []string
	// CutOff says that the client's station cannot reach the hubs, and has answered by itself.
	CutOff bool
}

// Places lists the placements. A station at which names are placed answers even while it is cut off.
func (c *Client) Places(ctx context.Context) (Places, error) {
	list, err := c.askPlaces(ctx, "")
	return placesOf(list), err
}

func (c *Client) askPlaces(ctx context.Context, prefix string) (*proto.PlaceList, error) {
	reply, err := c.call(ctx, (&proto.PlaceFrame{Body: &proto.PlaceFrame_Ask{Ask: prefix}}).Frame())
	return reply.GetPlace().GetList(), err
}

func placesOf(list *proto.PlaceList) Places {
	places := Places{Unheard: list.GetUnheard(), CutOff: list.GetCutOff()}
	for _, view := range list.GetViews() {
		p := Placement{
			Prefix:  view.Placement.GetPrefix(),
			Site:    view.Placement.GetSite(),
			State:   view.State,
			To:      view.Placement.GetMove().GetSite(),
			NoCopy:  view.Placement.GetNoCopy(),
			Epoch:   view.Placement.GetEpoch(),
			InReach: view.InReach,
			Behind:  -1,
		}
		if view.Behind != nil {
			p.Behind = int64(*view.Behind)
		}
		if view.Copied != 0 {
			p.Copied = time.Unix(0, view.Copied)
		}
		places.Placements = append(places.Placements, p)
	}
	return places
}
