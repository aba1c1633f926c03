package httpapi

import (
	"net/http"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/rules/identity"
)

var scheduleRoutes = []route{
	{method: http.MethodGet, path: "/v1/schedules", service: identity.Agent, quota: requests, query: []string{"site"}, handler: answers(listSchedules)},
	{method: http.MethodPost, path: "/v1/schedules", service: identity.Agent, quota: requests, maxBody: agentBody, handler: answers(addSchedule)},
	{method: http.MethodDelete, path: "/v1/schedules/{name}", service: identity.Agent, quota: requests, query: []string{"site", "owner"}, handler: answers(removeSchedule)},
}

type newSchedule struct {
	Name       string     `json:"name"`
	Cron       string     `json:"cron"`
	Zone       string     `json:"zone"`
	Overlap    bool       `json:"overlap"`
	SkipMissed bool       `json:"skip_missed"`
	Agent      submission `json:"agent"`
}

func addSchedule(c *call, in newSchedule) (shape.Schedule, error) {
	a, err := c.agentFrom(in.Agent)
	if err != nil {
		return shape.Schedule{}, err
	}
	c.watchdog.Reset(submitPatience)
	when := baton.Schedule{Name: in.Name, Cron: in.Cron, Zone: in.Zone, Overlap: in.Overlap, SkipMissed: in.SkipMissed}
	added, err := c.client.AddSchedule(c.ctx, when, a)
	if err == nil {
		c.status = http.StatusCreated
	}
	return shape.ScheduleOf(added), err
}

type scheduleList struct {
	Schedules []shape.Schedule `json:"schedules"`
	Silent    []string         `json:"silent,omitempty"`
}

func listSchedules(c *call, _ none) (scheduleList, error) {
	schedules, silent, err := c.client.Schedules(c.ctx, c.r.URL.Query().Get("site"))
	return scheduleList{Schedules: shape.Each(schedules, shape.ScheduleOf), Silent: silent}, err
}

func removeSchedule(c *call, _ none) (none, error) {
	query := c.r.URL.Query()
	name := baton.ScheduleName{Name: c.r.PathValue("name"), Site: query.Get("site"), Owner: query.Get("owner")}
	return none{}, c.client.RemoveSchedule(c.ctx, name)
}
