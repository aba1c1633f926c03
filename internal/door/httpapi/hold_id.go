package httpapi

import (
	"crypto/rand"
	"encoding/base64"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
)

// A hold's id is RANDOM.LIFE.STATION. Only one life of one station knows the hold, and the last two parts say which.
// Without them, a station could not tell a hold that has ended from one that goes on elsewhere.

func randomWord() string { return strings.ToLower(rand.Text()) }

func (a *API) newHoldID() string {
	return randomWord() + "." + a.life + "." + base64.RawURLEncoding.EncodeToString([]byte(a.station.Name()))
}

// checkOwnHold returns an error unless this life of this station gave out id, and so knows whether its hold has ended.
func (a *API) checkOwnHold(id string) error {
	_, origin, _ := strings.Cut(id, ".")
	life, encoded, _ := strings.Cut(origin, ".")
	station, err := base64.RawURLEncoding.DecodeString(encoded)
	switch {
	case err != nil || names.Check("station", string(station)) != nil:
		return fault.NotFound.Errorf("nothing was released: this station gave no hold that id; send all of the id, to the station that granted it")
	case string(station) != a.station.Name():
		return fault.Conflict.Errorf("nothing was released: that hold is at the station %s, and this is %s; release it there", station, a.station.Name())
	case life != a.life:
		return fault.Lost.Errorf("nothing was released: this station has restarted since it granted that hold; its locks are free once its ttl has passed")
	}
	return nil
}
