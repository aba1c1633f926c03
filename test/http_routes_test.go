package test

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/cli"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/hub"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/role/station"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/reboot"
	"github.com/baton/baton/test/rig"
)

// openRoutes need no credential: they tell of health, serve what is built into the program, or draw what they are sent.
var openRoutes = []string{
	"GET /healthz", "GET /readyz", "GET /v1/openapi.yaml", "GET /{$}", "GET /js/{file}", "GET /js/http/{file}", "GET /console/{$}", "GET /console/{file}",
	"GET /auction/{$}", "GET /auction/desk", "GET /auction/screen", "GET /auction/{file}", "POST /auction/qr",
}

// withoutRights has the routes that give something other than 403 to a good key with no rights.
var withoutRights = map[string]int{
	reboot.Path:    http.StatusUnauthorized, // it takes no bearer key
	"GET /v1/self": http.StatusOK,
	"/v1/":         http.StatusNotFound, // it only says that there is no such route
}

// patternsOf returns all that a mux serves. It has no method for that, so this reads its index.
func patternsOf(mux *http.ServeMux) []string {
	found := map[string]bool{}
	index := reflect.ValueOf(mux).Elem().FieldByName("index")
	lists := []reflect.Value{index.FieldByName("multis")}
	for _, list := range index.FieldByName("segments").Seq2() {
		lists = append(lists, list)
	}
	for _, list := range lists {
		for _, pattern := range list.Seq2() {
			found[pattern.Elem().FieldByName("str").String()] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// serveHere runs a server in this process, where its routes can be seen.
func serveHere(t *testing.T, serve func(context.Context, node.PortConfig, func(string)) error) (address string, patterns []string) {
	ctx, stop := context.WithCancel(context.Background())
	ready, routes, done := make(chan string, 1), make(chan []string, 1), make(chan error, 1)
	port := node.PortConfig{Listen: rig.FreeAddress(), Serving: func(mux *http.ServeMux) { routes <- patternsOf(mux) }}
	go func() { done <- serve(ctx, port, func(address string) { ready <- address }) }()
	t.Cleanup(func() {
		stop()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	rig.Until(t, "the server is ready", func() bool { return len(ready)+len(done) > 0 })
	if len(done) > 0 {
		t.FailNow()
	}
	return <-ready, <-routes
}

// outsiders hold every kind of credential that must not get in.
type outsiders struct {
	*testing.T
	admin *identity.Creds
	// Keys, by what is wrong with them, and the admin's own.
	keys     map[string]string
	adminKey string
	// Logins, and the certificates of nodes that have been revoked.
	revoked, rightless *identity.Creds
	nodes              map[string]*tls.Config
}

func TestEveryRouteRefusesOutsiders(t *testing.T) {
	t.Parallel()
	dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
	hubAddress, hubRoutes := serveHere(t, func(ctx context.Context, port node.PortConfig, ready func(string)) error {
		return hub.Serve(ctx, hub.Config{Data: filepath.Join(dir, "hub"), Name: "hub", Port: port, Log: log, Doors: cli.Doors, Ready: ready})
	})
	c := &rig.Cluster{Shell: rig.NewShell(t), Admin: filepath.Join(dir, "hub", credentials.AdminFile), Hubs: []*rig.Process{{Address: hubAddress}}}
	c.Shell = c.With("BATON_CREDS=" + c.Admin)
	o := newOutsiders(t, c, log)
	join := node.Joining{Addresses: []string{hubAddress}, Token: c.Run("token", "create", "site", "--role", "station")}
	stationAddress, stationRoutes := serveHere(t, func(ctx context.Context, port node.PortConfig, ready func(string)) error {
		return station.Serve(ctx, station.ServerConfig{Data: filepath.Join(dir, "site"), Port: port, Join: join, Log: log, Doors: cli.Doors, Ready: ready})
	})

	released, err := os.ReadFile("release1/routes.txt")
	auctionOK(t, err)
	for address, patterns := range map[string][]string{hubAddress: hubRoutes, stationAddress: stationRoutes} {
		for _, known := range append(strings.Split(strings.TrimSpace(string(released)), "\n"), openRoutes...) {
			if !slices.Contains(patterns, known) {
				t.Errorf("%s is not among %q", known, patterns)
			}
		}
		for _, pattern := range patterns {
			o.knock(address, pattern)
		}
	}
}

func newOutsiders(t *testing.T, c *rig.Cluster, log *slog.Logger) outsiders {
	ctx, admin := rig.Context(t), c.Dial(baton.Config{}, c.Hubs...)
	load := func(path string) *identity.Creds {
		creds, err := credentials.Load(path)
		auctionOK(t, err)
		return creds
	}
	key := func(config baton.KeyConfig) httpCaller { return newCaller(t, admin, c.Hubs[0], config) }
	o := outsiders{T: t, admin: load(c.Admin), revoked: load(c.User("revoked")), rightless: load(c.User("rightless", "lock:x")), nodes: map[string]*tls.Config{}}
	ended := key(baton.KeyConfig{})
	o.adminKey, o.keys = key(baton.KeyConfig{}).key, map[string]string{
		"missing": "", "revoked": ended.key, "expired": key(baton.KeyConfig{Expires: 1}).key,
		"of a revoked identity": key(baton.KeyConfig{For: "revoked"}).key, "insufficient": key(baton.KeyConfig{For: "rightless"}).key,
	}
	_, err := admin.EnableFleetLock(ctx)
	auctionOK(t, err, admin.RevokeKey(ctx, "", ended.id), admin.Revoke(ctx, "revoked"), admin.Deny(ctx, "rightless", "lock:*"))

	for _, role := range []proto.Role{proto.Role_ROLE_STATION, proto.Role_ROLE_WORKER, proto.Role_ROLE_RESOLVER} {
		name := identity.RoleName(role)
		token, err := admin.CreateToken(ctx, baton.TokenConfig{Name: name, Role: name})
		auctionOK(t, err)
		dir, err := store.OpenDir(t.TempDir(), name)
		auctionOK(t, err)
		self, err := node.Load(ctx, dir, role, node.Joining{Addresses: rig.Addresses(c.Hubs...), Token: token}, log)
		auctionOK(t, err)
		auctionOK(t, self.Certify(ctx, nil, self.AskCluster), dir.Close(), admin.Revoke(ctx, name))
		o.nodes[name] = self.DialConfig(node.AnyStation)
	}
	rig.Until(t, "the hub's own station has heard", func() bool {
		return httpCaller{T: t, address: c.Hubs[0].Address, key: o.keys["insufficient"]}.try(ctx, "GET /v1/locks", "").status == 403 &&
			errors.Is(o.link(c.Hubs[0].Address, wire.WorkerRoute.Path, o.nodes["worker"], nil, ""), fault.Unidentified)
	})
	return o
}

func (o outsiders) knock(address, pattern string) {
	request := regexp.MustCompile(`{\w+(\.\.\.)?}`).ReplaceAllString(strings.TrimSuffix(pattern, "{$}"), "x")
	c, body := httpCaller{T: o.T, address: address, key: o.adminKey}, ""
	if pattern == reboot.Path {
		request, c, body = request+"guess/v1/pre-reboot", c.with("Fleet-Lock-Protocol", "true"), `{"client_params": {"id": "a", "group": "b"}}`
	}
	if strings.HasPrefix(request, "/") {
		request = "POST " + request
	}
	if a := c.with("Origin", "https://elsewhere.example").try(rig.Context(o), request, body); a.status != 403 || !strings.Contains(a.text, "may not call") {
		o.Errorf("%s gives a foreign origin %v", pattern, a)
	}
	if slices.Contains(openRoutes, pattern) {
		return
	}
	if path, isLink := strings.CutPrefix(pattern, "GET /v1/link/"); isLink {
		o.knockAtLink(address, "/v1/link/"+path)
		return
	}
	for wrong, key := range o.keys {
		c.key = key
		want := http.StatusUnauthorized
		if wrong == "insufficient" {
			want = cmp.Or(withoutRights[pattern], http.StatusForbidden)
		}
		if a := c.try(rig.Context(o), request, body); a.status != want {
			o.Errorf("%s gives a key that is %s %d %.300s; want %d", pattern, wrong, a.status, a.text, want)
		}
	}
}

func (o outsiders) knockAtLink(address, path string) {
	refused := func(who string, err error) {
		if !errors.Is(err, fault.Unidentified) && !errors.Is(err, fault.Denied) {
			o.Errorf("%s gives %s %v", path, who, err)
		}
	}
	anonymous := credentials.DialConfig(o.admin.Pin, node.AnyStation)
	bearer, err := identity.ParseBearerKey(o.adminKey, o.admin.Pin)
	auctionOK(o, err)
	refused("no credentials", o.link(address, path, anonymous, nil, ""))
	for _, purpose := range []identity.Purpose{identity.ForLogin, identity.ForBackup} {
		for who, creds := range map[string]*identity.Creds{"a revoked user": o.revoked, "a user with no rights": o.rightless, "an admin's bearer key": bearer} {
			refused(who, o.link(address, path, anonymous, creds, purpose))
		}
	}
	for role, config := range o.nodes { // for each route, all but one have the wrong role too
		refused("a revoked "+role, o.link(address, path, config, nil, ""))
	}
}

// link opens a link, answers any challenge with creds, and then asks for something. It returns the first error.
func (o outsiders) link(address, path string, config *tls.Config, creds *identity.Creds, purpose identity.Purpose) error {
	ctx := rig.Context(o)
	conn, err := wire.Dial(ctx, address, wire.Route{Path: path}, config)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	f, err := conn.Receive()
	challenge := f.GetIdentity().GetChallenge()
	if challenge == nil {
		return err
	}
	answer := new(proto.IdentityFrame)
	if creds != nil {
		signature := identity.Sign(creds.Key(), purpose, creds.Pin, []byte(creds.Name), []byte(challenge.Station), challenge.Nonce)
		answer.Body = &proto.IdentityFrame_Login_{Login: &proto.IdentityFrame_Login{Name: creds.Name, Signature: signature}}
	}
	conn.Send(answer.Frame())
	if _, err = conn.Receive(); err != nil {
		return err
	}
	if creds.Bearer { // whatever it may then do, it must not get this far
		return nil
	}
	_, err = conn.CallOnce(ctx, (&proto.LockQuery{Body: &proto.LockQuery_Observe_{Observe: &proto.LockQuery_Observe{Name: "x"}}}).Frame())
	return err
}
