package fleetlock

import (
	"context"
	"net/http"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/reboot"
	"github.com/baton/baton/internal/session/lease"
)

// bodyPatience is how long a machine has to send its request.
const bodyPatience = 10 * time.Second

// Station is what the door needs of the station that serves it.
type Station interface {
	// WithFleetLock calls use with a client's link to the log that has a lock, if the secret is right.
	WithFleetLock(ctx context.Context, secret, lock string, use func(*wire.Conn) error) error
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

	err = d.station.WithFleetLock(r.Context(), q.Secret, q.Lock, func(link *wire.Conn) error {
		if q.Take {
			return lease.AskOnce(link, &proto.LockRequest{Names: []string{q.Lock}, Owner: q.Owner, Try: true})
		}
		return giveBack(r.Context(), link, q)
	})
	// A request's context ends when the port closes. It also ends when the machine hangs up, but then nobody reads the answer.
	if err != nil && r.Context().Err() != nil {
		err = fault.Unavailable.Errorf("this station is stopping; ask again, or ask another")
	}
	Answer(w, err)
}

// giveBack ends a machine's kept hold, if it has one.
//
// It first reads the log's counter, and the unlock spares whatever the machine has asked for since then.
// So a copy of the unlock that is delayed cannot end a hold which the machine takes later.
func giveBack(ctx context.Context, link *wire.Conn, q Request) error {
	done := link.OnlyCalls()
	defer done()
	counter, err := link.Call(ctx, (&proto.LockQuery{Body: &proto.LockQuery_Basis{}, Names: []string{q.Lock}}).Frame())
	if err != nil {
		return err
	}
	unlock := &proto.LockUnlock{Owner: q.Owner, Names: []string{q.Lock}, Basis: counter.GetLockQuery().GetBasis()}
	_, err = link.Call(ctx, (&proto.LockQuery{Body: &proto.LockQuery_Unlock{Unlock: unlock}}).Frame())
	return err
}
