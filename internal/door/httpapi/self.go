package httpapi

import (
	"strconv"
	"strings"

	"github.com/baton/baton/internal/rules/place"
)

type selfJSON struct {
	Identity string     `json:"identity"`
	Station  string     `json:"station"`
	Places   placesJSON `json:"places"`
}

type placesJSON struct {
	Revision uint64            `json:"revision,string"`
	Sites    map[string]string `json:"sites"` // by prefix
}

func showSelf(c *call, _ none) (selfJSON, error) {
	table := c.api.station.Places()
	places := placesJSON{Revision: table.GetRevision(), Sites: map[string]string{}}
	for _, p := range table.GetPlacements() {
		if p.Site != place.Hubs { // otherwise it has yet to leave the hubs
			places.Sites[p.Prefix] = p.Site
		}
	}
	return selfJSON{Identity: c.key.Creds.Name, Station: c.api.station.Name(), Places: places}, nil
}

// showWays adds the headers by which a caller knows where to go on: the site's other stations, and whether
// it should ask again what is placed where.
func (c *call) showWays() {
	if siblings := c.api.station.Siblings(); len(siblings) > 0 {
		c.w.Header().Set("Baton-Siblings", strings.Join(siblings, ","))
	}
	if revision := c.api.station.Places().GetRevision(); revision != 0 {
		c.w.Header().Set("Baton-Places", strconv.FormatUint(revision, 10))
	}
}
