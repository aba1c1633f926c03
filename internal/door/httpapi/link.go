package httpapi

import (
	"context"

	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/rules/identity"
)

// spawn runs a task that Run waits for, and reports whether it did. It does not unless the API is running.
func (a *API) spawn(task func()) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.running {
		a.tasks.Go(task)
	}
	return a.running
}

// openLink returns a link to the station for a key, which ends when the API stops. Its locks are at that site's log.
// It is for frames that a session cannot send: those of a client or a sender that the caller names.
func (a *API) openLink(key *identity.Creds, site string) (*login.Link, error) {
	link, serve, err := a.station.LinkKey(key, site)
	if err != nil {
		return nil, err
	}
	started := a.spawn(func() {
		defer context.AfterFunc(a.life, func() { link.Fail(errStopped) })()
		serve()
	})
	if !started { // it is served only so that the station forgets it
		link.Fail(errStopped)
		serve()
		return nil, errStopped
	}
	return link, nil
}
