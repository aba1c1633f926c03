package session

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
)

func TestATryFollowsAMoveThatHasFinished(t *testing.T) {
	for name, finished := range map[string]bool{"finished": true, "under way": false} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, err := Open(t.Context(), Config{Creds: &identity.Creds{Name: "ann"}, Dialer: &network{t: t}})
				if err != nil {
					t.Fatal(err)
				}
				defer c.Close()
				c.learn(&proto.Places{Revision: 1})

				// The hubs refuse until the try's patience is over. The new table comes with their last refusal.
				var asked []*Session
				err = c.follow(t.Context(), []string{"wh/lift"}, place.TryPatience, func(s *Session, waited time.Duration) error {
					asked = append(asked, s)
					if s != c.hubs {
						return nil
					}
					if finished && waited > place.TryPatience {
						c.learn(&proto.Places{Revision: 2, Placements: []*proto.Placement{{Prefix: "wh/", Site: "wh"}}})
					}
					return fault.Elsewhere(fault.Conflict, "upgrade baton")
				})
				followed := err == nil && asked[len(asked)-1] != c.hubs
				gaveUp := errors.Is(err, fault.Busy) && strings.Contains(err.Error(), "is moving")
				if followed != finished || gaveUp == finished {
					t.Errorf("after %d requests the try ended with %v", len(asked), err)
				}
			})
		})
	}
}

func TestACallThatAMoveOutlastsIsUnavailable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, err := Open(t.Context(), Config{Creds: &identity.Creds{Name: "ann"}, Dialer: &network{t: t}})
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		c.learn(&proto.Places{Revision: 1})
		err = c.Ask(t.Context(), []string{"wh/lift"}, func(*Session) error { return fault.Elsewhere(fault.Conflict, "sealed") })
		if !errors.Is(err, fault.Unavailable) || !strings.Contains(err.Error(), "is moving") {
			t.Errorf("the call ended with %v", err)
		}
	})
}
