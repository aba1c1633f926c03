//go:build unix

package clients

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// Each robot is given one station. That is lost, disk and all, while the site is cut off.
func TestEachLanguageCarriesOnAtItsSitesOtherStations(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	stations, uplink := c.AddSite("wh")
	robots := newRobots(t, c, c.Dial(baton.Config{}, c.Hubs...), "bot-")
	c.Run("place", "bot-", "--site", "wh")
	s := stage{t, c, c.Dial(baton.Config{}, stations[1:]...), robots}

	doors := map[*robot]*baton.Hold{}
	s.each(func(r *robot) {
		doors[r] = s.take(r.name + "/door")
		r.start(60, "", stations[0].Address)
		r.tell("lock @/lift", "lock @/door", "read @", "send @ one")
		r.hear("held @/lift")
		r.hear("entry @ one")
		s.lock(r.name+"/door", "has a waiter", waiters(1))
	})
	uplink.Cut()
	rig.Until(t, "the site knows that it is cut off", func() bool {
		places, err := s.admin.Places(rig.Context(t))
		return err == nil && places.CutOff
	})
	stations[0].Kill()
	check(t, os.RemoveAll(stations[0].Dir))

	s.each(func(r *robot) { r.tell("send @ two", "lock @/bay") })
	s.each(func(r *robot) {
		r.hear("held @/bay")
		holder := s.lock(r.name+"/lift", "is held", func(l baton.LockInfo) bool { return len(l.Holders) == 1 }).Holders[0]
		if fence := r.hear("held @/lift"); fence != strconv.FormatUint(holder.Fence, 10) {
			t.Errorf("%s was given the fence %s, and now has %d", r.name, fence, holder.Fence)
		}
		check(t, doors[r].Release())
		r.tell("release @/lift")
	})
	s.each(func(r *robot) {
		r.hear("held @/door")
		r.hear("released @/lift")
		s.take(r.name + "/lift")
		r.hear("entry @ two")
		if read := r.said("entry @"); !slices.Equal(read, []string{"one", "two"}) || strings.Contains(r.output.String(), "lost") {
			t.Errorf("%s printed:\n%s", r.name, r.output)
		}
	})
}
