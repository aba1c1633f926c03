package hub

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
	placehub "github.com/baton/baton/internal/rules/place/hubside"
	"github.com/baton/baton/internal/rules/ruleset"
)

const (
	// pollLife is how long a station's poll waits for a new table. Each answer also sets its site's clock.
	pollLife = 20 * time.Second
	// behindPatience is how long a site has to say how far the copy is behind.
	behindPatience = time.Second
)

// answerPlaces answers a call about placements on a station's control link.
func (h *hub) answerPlaces(ctx context.Context, link *stationLink, f *proto.PlaceFrame) (*proto.Frame, error) {
	switch body := f.Body.(type) {
	case *proto.PlaceFrame_Poll_:
		briefing, err := h.brief(ctx, link, body.Poll)
		return (&proto.PlaceFrame{Body: &proto.PlaceFrame_Briefing_{Briefing: briefing}}).Frame(), err
	case *proto.PlaceFrame_Ask:
		list, err := h.listPlaces(ctx, body.Ask)
		return listFrame(list), err
	default:
		return nil, wire.Unexpected()
	}
}

func listFrame(list *proto.PlaceList) *proto.Frame {
	return (&proto.PlaceFrame{Body: &proto.PlaceFrame_List{List: list}}).Frame()
}

// brief takes a site's report, and only then gives it the table. So restored hubs never tell a site to drop what they have forgotten.
func (h *hub) brief(ctx context.Context, link *stationLink, poll *proto.PlaceFrame_Poll) (*proto.PlaceFrame_Briefing, error) {
	if err := h.takePoll(ctx, link, poll); err != nil {
		return nil, err
	}
	patience, cancel := context.WithTimeout(ctx, pollLife)
	defer cancel()
	briefing := new(proto.PlaceFrame_Briefing)
	for {
		changed := h.places.Changed()
		err := h.replica.View(func(r kv.Reader) error {
			briefing = briefingFor(r, link, poll)
			return nil
		})
		if err != nil || briefing.Places != nil || briefing.Enlist || !poll.Wait || !bell.Wait(patience, changed) {
			briefing.Time = h.replica.Time()
			return briefing, err
		}
	}
}

func briefingFor(r kv.Reader, link *stationLink, poll *proto.PlaceFrame_Poll) *proto.PlaceFrame_Briefing {
	briefing := &proto.PlaceFrame_Briefing{Identities: identity.Revision(r), Tally: placehub.Tally(r, link.site)}
	// Another station may have yet to report for the site.
	if table := place.Table(r); table.Revision > poll.Known && !slices.Contains(table.Unheard, link.site) {
		briefing.Places = table
	}
	if poll.Member == nil {
		briefing.Enlist = placehub.NeedsLog(r, link.site)
		return briefing
	}
	var members []*proto.SiteMember
	briefing.Log, members = placehub.Charter(r, link.site)
	for _, m := range members {
		if m.Station != link.name {
			briefing.Members = append(briefing.Members, m.Address)
		}
	}
	return briefing
}

// takePoll records what a station says of itself, and then what it says of its site.
func (h *hub) takePoll(ctx context.Context, link *stationLink, poll *proto.PlaceFrame_Poll) error {
	said := poll.Member
	member := &proto.SiteMember{
		Id: said.GetId(), Log: said.GetLog(), Seat: said.GetSeat(), Term: said.GetTerm(), Address: said.GetAddress(), Station: link.name,
	}
	var isNews, speaks bool
	err := h.replica.Read(ctx, func(r kv.Reader) error {
		member.Key = identity.Find(r, link.name).GetKey()
		isNews = said != nil && ruleset.Has(r, ruleset.Placements) && !placehub.IsEnlisted(r, link.site, member)
		// That a station has no log says nothing of the others at its site.
		speaks = poll.Report != nil && (member.Log != 0 || len(identity.Stations(r, link.site)) <= 1)
		return nil
	})
	if err == nil && isNews {
		err = h.places.Propose(ctx, consensus.Urgent, &proto.PlaceCommand{Body: &proto.PlaceCommand_Enlist{Enlist: member}})
	}
	if err != nil || !speaks {
		return err
	}
	return h.takeReport(ctx, &proto.SiteReport{
		Site:     link.site,
		Shard:    poll.Report.GetShard(),
		Stakes:   poll.Report.GetStakes(),
		Declined: poll.Report.GetDeclined(),
		Knows:    poll.Report.GetKnows(),
		Tally:    poll.Report.GetTally(),
		Seen:     poll.Report.GetSeen(),
	})
}

func (h *hub) takeReport(ctx context.Context, report *proto.SiteReport) error {
	news := false
	err := h.replica.Read(ctx, func(r kv.Reader) error {
		news = ruleset.Has(r, ruleset.Placements) && placehub.IsNews(r, report)
		return nil
	})
	if err != nil || !news {
		return err
	}
	return h.places.Propose(ctx, consensus.Urgent, &proto.PlaceCommand{Body: &proto.PlaceCommand_Report{Report: report}})
}

// listPlaces describes one placement, or with "" all of them and how far their copies are behind.
func (h *hub) listPlaces(ctx context.Context, prefix string) (list *proto.PlaceList, err error) {
	err = h.replica.Read(ctx, func(r kv.Reader) error {
		list = placehub.List(r, h.replica.Time(), prefix)
		return nil
	})
	if err != nil || prefix != "" || len(list.Views) == 0 {
		return list, err
	}
	theirs := map[[2]string]*proto.PlaceView{}
	for _, view := range h.askSites(ctx, allHubs).Views {
		theirs[[2]string{view.Placement.GetSite(), view.Placement.GetPrefix()}] = view
	}
	for _, view := range list.Views {
		if said := theirs[[2]string{view.Placement.Site, view.Placement.Prefix}]; said != nil {
			view.InReach = true
			view.Behind = said.Behind
		}
	}
	return list, nil
}

// askSites returns what the sites that answer say of their own prefixes.
func (h *hub) askSites(ctx context.Context, within reach) *proto.PlaceList {
	all := new(proto.PlaceList)
	question := (&proto.PlaceFrame{Body: new(proto.PlaceFrame_Ask)}).Frame()
	for _, answer := range h.askStations(ctx, question, behindPatience, within) {
		all.Views = append(all.Views, answer.reply.GetPlace().GetList().GetViews()...)
	}
	return all
}

// siteLinked returns the handler for the frames of a site's log on its station's bulk link.
// Until that link ends, it also sends the site whatever is moving there. Only the station that leads the site's log takes that.
func (h *hub) siteLinked(link *stationLink) wire.Handler {
	link.Go(func(ctx context.Context) {
		if err := h.places.Ship(ctx, link.Conn, link.site); err != nil {
			link.Fail(err)
		}
	})
	return siteLink{h.places.Receive(link.Peer, link.site), h, link}
}

type siteLink struct {
	wire.Handler // for the copy
	hub          *hub
	link         *stationLink
}

func (l siteLink) Handle(f *proto.Frame) {
	letters := f.GetPlace().GetLetters()
	if letters == nil {
		l.Handler.Handle(f)
		return
	}
	letters.Site = l.link.site
	l.link.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		err := l.hub.replica.View(func(r kv.Reader) error { return ruleset.Require(r, ruleset.Placements, "a site's letter") })
		if err != nil {
			return nil, err
		}
		return nil, l.hub.places.Propose(ctx, consensus.Bulk, &proto.PlaceCommand{Body: &proto.PlaceCommand_Letters{Letters: letters}})
	})
}
