package station

// A station has the identities twice: in its mirror, by which it admits callers, and in its site's log, whose rules
// check their rights. News goes to the log first, so that the log knows every caller that the station admits.
//
// A log with no majority takes nothing, and that must not stop the mirror. The station then owes the log what it has
// missed, and pays before the site next talks to anybody outside.

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/role/site"
	"github.com/baton/baton/internal/rules/identity"
)

// teachPatience is how long news waits for a log of several stations. The link to the hubs waits with it, and must not miss a renewal.
const teachPatience = time.Second

// learn gives identities to the site's log, and then calls mirror.
func (p *places) learn(news *proto.IdentityFrame_Directory, mirror func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if own := p.own.Load(); own != nil && p.owed == nil && teach(context.Background(), own, news) != nil {
		p.owed = new(proto.IdentityFrame_Directory)
	}
	if p.owed != nil {
		p.owed.Epoch = max(p.owed.Epoch, news.Epoch)
	}
	return mirror()
}

func teach(ctx context.Context, own *site.Site, news *proto.IdentityFrame_Directory) error {
	if own.HasSiblings() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, teachPatience)
		defer cancel()
	}
	return own.Learn(ctx, news)
}

// settle pays what the station owes its site's log, and reports whether it owes nothing now.
func (p *places) settle(ctx context.Context, own *site.Site) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.owed != nil && (own.Leads() || own.HasLeader()) {
		p.payOwed(ctx, own)
	}
	return p.owed == nil
}

// payOwed gives the site's log those of the mirror's identities that it lacks. What fails stays owed. The caller holds mu.
func (p *places) payOwed(ctx context.Context, own *site.Site) {
	lacking, err := newer(p.station.DB.Local().View, own.View)
	for page := range slices.Chunk(lacking, identity.PageSize) {
		if err == nil {
			err = teach(ctx, own, &proto.IdentityFrame_Directory{Identities: page})
		}
	}
	if err == nil && p.owed.Epoch != 0 {
		err = teach(ctx, own, p.owed)
	}
	if err != nil {
		p.station.Log.Debug("the site's log did not take some identities", "cause", err)
		return
	}
	p.owed = nil
}

// learnFromLog gives the mirror what the site's other stations heard from the hubs, and this one missed.
func (p *places) learnFromLog(own *site.Site) error {
	lacking, err := newer(own.View, p.station.DB.Local().View)
	if err != nil || len(lacking) == 0 {
		return err
	}
	return p.station.directory.mirror.Take(lacking, false)
}

// newer returns the identities of which one copy has a later revision than another.
func newer(in, than func(func(kv.Reader) error) error) (found []*proto.Identity, err error) {
	err = than(func(old kv.Reader) error {
		return in(func(r kv.Reader) error {
			for id := range identity.All(r) {
				if id.Revision > identity.Find(old, id.Name).GetRevision() {
					found = append(found, id)
				}
			}
			return nil
		})
	})
	return found, err
}
