package hub

import (
	"context"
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
func (h *hub) answerPlaces(ctx context.Context, station string, f *proto.PlaceFrame) (*proto.Frame, error) {
	switch body := f.Body.(type) {
	case *proto.PlaceFrame_Poll_:
		briefing, err := h.brief(ctx, station, body.Poll)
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
func (h *hub) brief(ctx context.Context, site string, poll *proto.PlaceFrame_Poll) (*proto.PlaceFrame_Briefing, error) {
	report := &proto.SiteReport{
		Site:     site,
		Shard:    poll.Report.GetShard(),
		Stakes:   poll.Report.GetStakes(),
		Declined: poll.Report.GetDeclined(),
		Knows:    poll.Report.GetKnows(),
	}
	if err := h.takeReport(ctx, report); err != nil {
		return nil, err
	}
	patience, cancel := context.WithTimeout(ctx, pollLife)
	defer cancel()
	briefing := new(proto.PlaceFrame_Briefing)
	for {
		changed := h.places.Changed()
		err := h.replica.View(func(r kv.Reader) error {
			briefing.Identities = identity.Revision(r)
			if table := place.Table(r); table.Revision > poll.Known {
				briefing.Places = table
			}
			return nil
		})
		if err != nil || briefing.Places != nil || !poll.Wait || !bell.Wait(patience, changed) {
			briefing.Time = h.replica.Time()
			return briefing, err
		}
	}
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
// Until that link ends, it also sends the site whatever is moving there.
func (h *hub) siteLinked(link *stationLink) wire.Handler {
	link.Go(func(ctx context.Context) {
		if err := h.places.Ship(ctx, link.Conn, link.name); err != nil {
			link.Fail(err)
		}
	})
	return siteLink{h.places.Receive(link.Peer, link.name), h, link}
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
	letters.Site = l.link.name
	l.link.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		err := l.hub.replica.View(func(r kv.Reader) error { return ruleset.Require(r, ruleset.Placements, "a site's letter") })
		if err != nil {
			return nil, err
		}
		return nil, l.hub.places.Propose(ctx, consensus.Bulk, &proto.PlaceCommand{Body: &proto.PlaceCommand_Letters{Letters: letters}})
	})
}
