package cli

import (
	"github.com/baton/baton/internal/door/fleetlock"
	"github.com/baton/baton/internal/door/httpapi"
	"github.com/baton/baton/internal/door/web"
	"github.com/baton/baton/internal/role/station"
)

// Doors returns the doors that every station has, whether it stands alone or is inside a hub.
func Doors(s *station.Station) []station.Door {
	api := httpapi.New(s)
	return []station.Door{
		{Routes: api.Routes, Run: api.Run},
		{Routes: fleetlock.New(s).Routes},
		{Routes: web.Routes},
	}
}
