package demo

import (
	"context"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
)

const stepCost = 1500 * time.Millisecond

// tour sends an agent to every site in turn, and checks where it went.
func (c *cast) tour(ctx context.Context, dispatcher *baton.Client) error {
	agent := baton.Agent{Name: "tour", Dispatch: baton.Itinerary, Urgency: new(80)}
	var plan []string
	for _, i := range rand.Perm(len(c.cluster.sites)) {
		site := c.cluster.sites[i].name
		plan = append(plan, site)
		agent.Steps = append(agent.Steps, baton.Step{Name: service + "-" + site, Service: service, Site: site, Cost: stepCost})
	}
	result, err := dispatcher.Run(ctx, agent)
	if result.State == "" || result.State == "cancelled" { // somebody may cancel it by hand
		return err
	}
	return persist(ctx, func() error {
		status, err := dispatcher.Agent(ctx, result.ID)
		if err == nil {
			for i, visit := range status.Route {
				status.Route[i].Site = c.cluster.siteOf(visit.Site)
			}
			c.checks.addTour(plan, status, result.Output)
		}
		return err
	})
}

// takeStock sends more agents to one site than it has slots, so that they queue by urgency.
func (c *cast) takeStock(ctx context.Context, dispatcher *baton.Client) error {
	if !pause(ctx, 3*time.Second) {
		return nil
	}
	site := c.cluster.sites[rand.N(len(c.cluster.sites))].name
	var agents errgroup.Group
	for range 4 {
		agents.Go(func() error {
			id, err := dispatcher.Submit(ctx, baton.Agent{Name: "stocktake", Service: service, Site: site, Cost: stepCost, Urgency: new(10 * rand.N(8))})
			if err == nil {
				_, err = dispatcher.Wait(ctx, id, baton.Follower{})
			}
			return err
		})
	}
	return agents.Wait()
}
