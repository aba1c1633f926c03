package fleetlock

import (
	"context"
	"net/http"
	"time"

	"github.com/baton/baton/internal/rules/reboot"
)

// bodyPatience is how long a machine has to send its request.
const bodyPatience = 10 * time.Second

// Station is what the door needs of the station that serves it.
type Station interface {
	FleetLock(ctx context.Context, secret string, take bool, name, owner string) error
}

// Door serves FleetLock's routes.
type Door struct{ station Station }

// New returns the door of a station.
func New(station Station) *Door { return &Door{station} }

// Routes adds the door's routes to a port's.
func (d *Door) Routes(mux *http.ServeMux) { mux.HandleFunc(reboot.Path, d.serve) }

func (d *Door) serve(w http.ResponseWriter, r *http.Request) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyPatience)) // it fails only on a closed connection
	q, err := Parse(r)
	if err != nil {
		Answer(w, err)
		return
	}
	_ = control.SetReadDeadline(time.Time{}) // or its passing would end the request
	Answer(w, d.station.FleetLock(r.Context(), q.Secret, q.Take, q.Lock, q.Owner))
}
