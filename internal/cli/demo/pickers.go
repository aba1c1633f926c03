package demo

// Pickers are robots that stay at one site. They use only names that are placed there, so a cut does not stop them.

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
)

const pickTime = 900 * time.Millisecond

func prefixOf(site string) string { return site + "/" }
func aisleOf(site string) string  { return prefixOf(site) + "aisle" }
func picksOf(site string) string  { return prefixOf(site) + "picks" }

// openStores places a prefix at each site, and enrols its pickers with one token for them all.
func (c *cast) openStores(ctx context.Context) error {
	token, err := c.admin.CreateToken(ctx, baton.TokenConfig{
		Name: "picker-*", Role: "user", Uses: 2 * len(c.pickers),
		Allow: []string{"lock:" + aisleOf("*"), "pub:" + picksOf("*") + ":latest/{self}"},
	})
	if err != nil {
		return err
	}
	var sites errgroup.Group
	each := len(c.pickers) / len(c.cluster.sites)
	for i, site := range c.cluster.sites {
		sites.Go(func() error {
			if err := c.openStore(ctx, site.name); err != nil {
				return err
			}
			for n := i * each; n < (i+1)*each; n++ {
				picker, err := c.logIn(ctx, token, fmt.Sprint("picker-", n+1), addresses(site.stations))
				if err != nil {
					return err
				}
				c.pickers[n] = picker
				if err := picker.Group(picksOf(site.name)).Join(ctx); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return sites.Wait()
}

func (c *cast) openStore(ctx context.Context, site string) error {
	if err := c.admin.Place(ctx, prefixOf(site), baton.PlaceConfig{Site: site}); err != nil {
		return err
	}
	if err := c.admin.Group(picksOf(site)).Create(ctx, baton.GroupConfig{Open: true, History: true, MaxAge: 7 * 24 * time.Hour}); err != nil {
		return err
	}
	return c.auditor.Group(picksOf(site)).Join(ctx)
}

// pick is a picker's round: it takes its turn in the aisle, and reports what it has fetched.
func (c *cast) pick(ctx context.Context, picker *baton.Client) error {
	station, _ := picker.Station()
	site := c.cluster.siteOf(station)
	var report string
	err := holding(ctx, picker.Lock, aisleOf(site), func(hold *baton.Hold) {
		pause(hold.Context(), pickTime)
		report = fmt.Sprintf("picked from shelf %d, with the fence %d", 1+rand.N(40), hold.Fence())
	})
	if err != nil {
		return err
	}
	seq, err := picker.Group(picksOf(site)).Publish(ctx, []byte(report), baton.Topic("latest/"+picker.Name()), baton.Retain())
	if err == nil {
		c.checks.addPick(site, seq, report)
	}
	return err
}

// followPicks reads a site's picks at a hub, and so in the hubs' copy.
func (c *cast) followPicks(ctx context.Context, auditor *baton.Client, site string) error {
	_, copied := c.checks.progress(site)
	for entry, err := range auditor.Group(picksOf(site)).Entries(ctx, baton.From(copied+1)) {
		if err != nil {
			return err
		}
		if entry.Kind == baton.KindMessage {
			c.checks.addCopy(site, entry.Seq, string(entry.Data))
		}
	}
	return nil
}
