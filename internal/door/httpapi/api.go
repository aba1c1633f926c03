// Package httpapi is a station's HTTP/JSON API, for callers that have no Baton library.
//
// It turns each request into frames on a link to the station within the process, and turns the outcome into JSON. Most
// go through a session that the requests with one key share. A hold or a batch of messages has a link of its own, on which
// the door speaks as a client that the caller names. It judges no right: the station does, for every frame on a link.
//
// All that it keeps is in memory, and only saves time. So a caller can go on at any station.
package httpapi

import (
	"context"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/baton/baton/docs"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/role/station"
	"github.com/baton/baton/internal/rules/identity"
)

// Station is what the API needs of the station that serves it.
type Station interface {
	Name() string
	// SpoolName differs from Name in that no other disk has had it.
	SpoolName() string
	// Siblings returns the addresses of the other stations of its site.
	Siblings() []string
	// Hindrance says why the hubs do not answer, if the station knows.
	Hindrance() error
	// Authenticate returns a request's bearer key.
	Authenticate(*http.Request) (*station.Key, error)
	// Admit does too, unless the key has no business with that service.
	Admit(r *http.Request, service string) (*station.Key, error)
	// Places returns the table of placements.
	Places() *proto.Places
	// SiteOf returns the site whose log decides a set of locks, or "" for the hubs'.
	SiteOf(set []string) (string, error)
	// LinkKey opens a client's link, which ends with the key. The caller must run serve, which returns once the link has ended.
	LinkKey(key *identity.Creds, site string) (link *login.Link, serve func(), err error)
}

// API serves the routes while it runs.
type API struct {
	station Station
	life    context.Context // ends when the API stops
	end     context.CancelFunc
	memory  *semaphore.Weighted
	tasks   sync.WaitGroup // added to only while running, under mu

	mu       sync.Mutex
	running  bool
	accounts map[string]*account // by identity

	// These each have a mutex of their own.
	numbers  attachNumbers
	attempts attempts
	holds    holds
	brisk    brisk
}

// New returns an API that answers once it is run.
func New(s Station) *API {
	a := &API{
		station: s, memory: semaphore.NewWeighted(stationBytes), accounts: map[string]*account{},
		attempts: attempts{byName: map[attemptName]*attempt{}},
		holds:    holds{byIdentity: map[string]map[uint64]*hold{}},
		brisk:    brisk{streaks: map[string]streak{}, slots: map[slotKind][]*attachment{}},
	}
	a.life, a.end = context.WithCancel(context.Background())
	return a
}

// Run works until ctx ends. It releases nothing then: callers still count on the time that their holds were given.
func (a *API) Run(ctx context.Context) error {
	a.mu.Lock()
	a.running = true
	a.mu.Unlock()
	for bell.Sleep(ctx, idleLife/3) {
		now := time.Now()
		a.sweep(now.Add(-idleLife))
		a.attempts.sweep(now)
		a.holds.sweep()
		a.brisk.sweep(now)
	}
	a.end()
	a.stop()
	a.tasks.Wait()
	return nil
}

var errStopped = fault.Unavailable.Errorf("this station is starting or stopping; try again, or try another")

// route is one operation of docs/openapi.yaml.
type route struct {
	method, path string
	// service is one in which a key must have some right, or "" if any key will do.
	service string
	// quota is what a request counts against. One that has none is answered from memory, and gets no client.
	quota *quota
	query []string
	// maxBody is 0 for smallBody.
	maxBody int64
	handler
}

type handler struct {
	// in and out are the types of the JSON body, and of the JSON answer or of each event.
	in, out reflect.Type
	serve   func(*call) error
}

// none is the body of a request that needs none, and the answer that has nothing to say.
type none struct{}

// answers makes a handler that replies with one JSON object.
func answers[In, Out any](work func(*call, In) (Out, error)) handler {
	return writes[Out](func(c *call, in In) error {
		out, err := work(c, in)
		if err != nil {
			return err
		}
		return c.reply(out)
	})
}

// writes makes a handler that writes its own answer, in which any JSON has the type Out.
func writes[Out, In any](work func(*call, In) error) handler {
	return handler{reflect.TypeFor[In](), reflect.TypeFor[Out](), func(c *call) error {
		var in In
		if err := c.decode(&in); err != nil {
			return err
		}
		return work(c, in)
	}}
}

var routes = slices.Concat(
	[]route{{method: http.MethodGet, path: "/v1/self", handler: answers(showSelf)}},
	lockRoutes,
	groupRoutes,
	messageRoutes("/v1/groups/{name}", identity.Group, identity.Group),
	messageRoutes("/v1/inboxes/{name}", identity.Send, ""),
	auctionRoutes,
	agentRoutes,
	scheduleRoutes,
)

const specPath = "/v1/openapi.yaml"

// Routes adds the API's routes to a port's.
func (a *API) Routes(mux *http.ServeMux) {
	for _, r := range routes {
		mux.HandleFunc(r.method+" "+r.path, func(w http.ResponseWriter, request *http.Request) {
			c := newCall(a, w, request)
			c.finish(c.serve(r))
		})
	}
	mux.HandleFunc("GET "+specPath, func(w http.ResponseWriter, request *http.Request) {
		c := newCall(a, w, request)
		c.w.Header().Set("Content-Type", "application/yaml")
		_, err := io.WriteString(c, docs.OpenAPI)
		c.finish(err)
	})
	mux.HandleFunc("/v1/", func(w http.ResponseWriter, request *http.Request) {
		c := newCall(a, w, request)
		_, err := a.station.Authenticate(request)
		if err == nil {
			err = c.misrouted(mux)
		}
		c.finish(err)
	})
}

// misrouted explains a request that no route took.
func (c *call) misrouted(mux *http.ServeMux) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		_, pattern := mux.Handler(&http.Request{Method: method, URL: c.r.URL})
		if strings.HasPrefix(pattern, method) {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		return fault.NotFound.Errorf("there is no route %.300q; see %s, and write a / in a name as %%2F", c.r.URL.EscapedPath(), specPath)
	}
	c.w.Header().Set("Allow", strings.Join(allowed, ", "))
	return fault.Invalid.Errorf("this route takes %s, not %.20s", strings.Join(allowed, " or "), c.r.Method)
}
