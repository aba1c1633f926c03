package httpapi

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/station"
	"github.com/baton/baton/internal/rules/place"
)

const (
	// patience is how long a request may go without an answer from the cluster. It outlasts a station's own, whose reason says more.
	patience = 12 * time.Second
	// ioPatience is how long a caller has to send a small body, or to take each piece of an answer.
	ioPatience = 30 * time.Second
)

var errNoAnswer = fault.Unavailable.Errorf("the cluster gave no answer in time, and the request may still take effect; check `baton status`, and try again")

// call is one request.
type call struct {
	api     *API
	w       http.ResponseWriter
	r       *http.Request
	control *http.ResponseController

	// ctx ends when the caller hangs up, or when the watchdog fires.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// watchdog fires when the cluster has been silent for too long. It is stopped while the call waits for anything else.
	watchdog *time.Timer

	key     *station.Key
	account *account
	client  *baton.Client
	maxBody int64
	about   string // the lock or the group that it concerns, if any

	status  int  // for an answer that is not an error
	begun   bool // some of the answer has been written
	events  bool // the answer is a stream of them
	cleanup []func()
}

func newCall(a *API, w http.ResponseWriter, r *http.Request) *call {
	c := &call{api: a, w: w, r: r, control: http.NewResponseController(w), status: http.StatusOK}
	c.ctx, c.cancel = context.WithCancelCause(r.Context())
	c.watchdog = time.AfterFunc(patience, func() { c.cancel(errNoAnswer) })
	// This also bounds the server's own reading of a body that is refused. Setting a deadline fails only on a closed connection.
	_ = c.control.SetReadDeadline(time.Now().Add(ioPatience))
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	return c
}

func (c *call) serve(r route) error {
	key, err := c.admit(r.service)
	if err != nil {
		return err
	}
	c.key = key
	c.showWays()
	if strings.HasPrefix(r.path, "/v1/groups/") || strings.HasPrefix(r.path, "/v1/elections/") {
		c.about = c.r.PathValue("name")
	}
	c.maxBody = max(r.maxBody, smallBody)
	if err := c.checkQuery(r.query); err != nil {
		return err
	}
	if r.quota != nil {
		if err := c.connect(r.quota); err != nil {
			return err
		}
	}
	return r.serve(c)
}

func (c *call) admit(service string) (*station.Key, error) {
	if service == "" {
		return c.api.station.Authenticate(c.r)
	}
	return c.api.station.Admit(c.r, service)
}

// connect gives the call a client, and counts the call against a quota until it ends.
func (c *call) connect(q *quota) error {
	c.api.mu.Lock()
	s, done, err := c.api.use(c.key.Creds, q)
	c.api.mu.Unlock()
	if err != nil {
		return err
	}
	c.cleanup = append(c.cleanup, done)
	c.account = s.account
	c.client, err = s.client()
	return err
}

// reserve waits until n more bytes may be kept in memory, and counts them until the call ends.
func (c *call) reserve(n int64) error {
	for _, memory := range []*semaphore.Weighted{c.account.memory, c.api.memory} {
		if memory.Acquire(c.ctx, n) != nil {
			return fault.Full.Errorf("too many large requests are under way at this station; try again later")
		}
		c.cleanup = append(c.cleanup, func() { memory.Release(n) })
	}
	return nil
}

// finish ends a call with its outcome.
func (c *call) finish(err error) {
	defer func() {
		c.watchdog.Stop()
		c.cancel(nil)
		for _, undo := range slices.Backward(c.cleanup) {
			undo()
		}
	}()
	_ = c.control.SetWriteDeadline(time.Now().Add(ioPatience)) // the server has the end of the answer yet to write
	if err != nil {
		err = c.explain(err)
	}
	switch {
	case c.events && err == nil:
		_ = c.event("end", "", none{}) // a caller that does not get it resumes
	case c.events:
		_ = c.event("error", "", wire.ProblemOf(err))
	case err == nil:
	case c.begun: // a broken connection is the only way left to say that the answer is not whole
		panic(http.ErrAbortHandler)
	default:
		c.refuse(err)
	}
}

// explain replaces an error that only says that the work was interrupted.
func (c *call) explain(err error) error {
	// A request's own context ends when the port closes. It also ends when the caller hangs up, but then nobody reads the answer.
	portClosed := c.r.Context().Err() != nil && fault.CodeOf(err) != fault.Invalid
	switch {
	case portClosed, errors.Is(err, errStopped):
		return errStopped
	case errors.Is(err, errNoAnswer), errors.Is(err, context.Canceled):
		if site := place.SiteOf(c.api.station.Places(), c.about); site != place.Hubs {
			return fault.Unavailable.Errorf("%s is placed at %s, which gave no answer in time, and the request may still take effect; "+
				"check `baton places`, and try again", c.about, place.Title(site))
		}
		if full := c.api.station.Hindrance(); full != nil {
			return fault.Unavailable.Errorf("%w; the request may still take effect", full)
		}
		return errNoAnswer
	}
	return err
}

var statuses = map[fault.Code]int{
	fault.Invalid: http.StatusBadRequest, fault.CannotRun: http.StatusBadRequest,
	fault.Unidentified: http.StatusUnauthorized, fault.Denied: http.StatusForbidden, fault.NotFound: http.StatusNotFound,
	fault.Exists: http.StatusConflict, fault.Conflict: http.StatusConflict, fault.Busy: http.StatusConflict,
	fault.Lost: http.StatusGone, fault.Expired: http.StatusGone, fault.TooLarge: http.StatusRequestEntityTooLarge, fault.Full: http.StatusTooManyRequests,
	fault.Unavailable: http.StatusServiceUnavailable,
}

func (c *call) refuse(err error) {
	status, known := statuses[fault.CodeOf(err)]
	header := c.w.Header()
	switch {
	case !known:
		status = http.StatusInternalServerError
	case header.Get("Allow") != "":
		status = http.StatusMethodNotAllowed
	case status == http.StatusUnauthorized:
		header.Set("WWW-Authenticate", `Bearer realm="baton"`)
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	wire.RefuseJSON(c.w, status, err)
}
