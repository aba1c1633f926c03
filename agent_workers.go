package baton

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// Worker describes a worker that is connected to its station.
type Worker struct {
	Name, Site string
	// Slots is how many steps it now runs at once. It adapts between MinSlots and MaxSlots.
	Slots, MinSlots, MaxSlots int
	Running, Waiting          int
	Draining                  bool
	// Speed is the declared cost of its recent steps over the time that they took.
	Speed float64

	nonce []byte
}

// Workers lists the workers of one site, or with "" of all, and names the sites that did not answer. It needs an admin.
func (c *Client) Workers(ctx context.Context, site string) (workers []Worker, silent []string, err error) {
	answers, silent, err := c.survey(ctx, site, &proto.AgentAsk{Body: &proto.AgentAsk_Workers{}})
	for site, answer := range answers {
		for _, w := range answer.GetWorkers() {
			workers = append(workers, Worker{
				Name:     w.Name,
				Site:     site,
				Slots:    int(w.Offer.GetSlots()),
				MinSlots: int(w.Offer.GetMinSlots()),
				MaxSlots: int(w.Offer.GetMaxSlots()),
				Running:  int(w.Running),
				Waiting:  int(w.Waiting),
				Draining: w.Offer.GetDraining(),
				Speed:    w.Speed,
				nonce:    w.Offer.GetNonce(),
			})
		}
	}
	slices.SortFunc(workers, func(a, b Worker) int {
		return cmp.Or(cmp.Compare(a.Site, b.Site), cmp.Compare(a.Name, b.Name))
	})
	return workers, silent, err
}

// Worker describes one worker. It needs an admin, and the hubs only if the worker is at another site.
func (c *Client) Worker(ctx context.Context, name string) (Worker, error) {
	here, _ := c.Station()
	var silent []string
	for _, site := range []string{here, ""} { // this site first, and then all
		workers, unheard, err := c.Workers(ctx, site)
		if err != nil {
			return Worker{}, err
		}
		i := slices.IndexFunc(workers, func(w Worker) bool { return w.Name == name })
		if i >= 0 {
			return workers[i], nil
		}
		silent = unheard
	}
	if len(silent) > 0 {
		return Worker{}, fault.Unavailable.Errorf("no worker named %q was found, and %s did not answer; see `baton status`", name, strings.Join(silent, " and "))
	}
	return Worker{}, fault.NotFound.Errorf("no worker named %q is connected; see `baton workers`", name)
}

// SetSlots has a worker adapt its slots between two bounds, which may be equal, until it restarts.
// Lowering them stops nothing. It needs an admin.
func (c *Client) SetSlots(ctx context.Context, worker string, least, most int) error {
	slots := &proto.WorkerOrder_Slots{Min: unsigned(least), Max: unsigned(most)}
	if err := agent.CheckOffer(&proto.WorkerOffer{Slots: slots.Min, MinSlots: slots.Min, MaxSlots: slots.Max}); err != nil {
		return fault.Invalid.Errorf("%s", err.Error())
	}
	return c.orderWorker(ctx, &proto.WorkerOrder{Worker: worker, Body: &proto.WorkerOrder_Slots_{Slots: slots}})
}

// SetDraining has a worker finish its running steps and start no others, until this is undone or it restarts.
// Its waiting agents go to other workers. It needs an admin.
func (c *Client) SetDraining(ctx context.Context, worker string, draining bool) error {
	return c.orderWorker(ctx, &proto.WorkerOrder{Worker: worker, Body: &proto.WorkerOrder_Drain{Drain: draining}})
}

// orderWorker signs an order together with the nonce that the worker now shows, so that it cannot be played again later.
func (c *Client) orderWorker(ctx context.Context, order *proto.WorkerOrder) error {
	w, err := c.Worker(ctx, order.Worker)
	if err != nil {
		return err
	}
	order.Nonce = w.nonce
	signed, err := c.creds().Seal(agent.ForWorker, order)
	if err != nil {
		return err
	}
	_, err = c.askDock(ctx, w.Site, &proto.AgentAsk{Body: &proto.AgentAsk_Order{Order: signed}})
	return err
}
