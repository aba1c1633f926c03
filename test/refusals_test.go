package test

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/test/rig"
)

func TestMistakesGetClearErrorsAndHarmNothing(t *testing.T) {
	c := rig.NewCluster(t, rig.Full)
	hub, station := c.Hubs[0], c.Stations[0]
	witness := c.Dial(baton.Config{}, station)
	hold := mustLock(t, witness, "lift")
	c.Run("group", "create", "ops")
	c.Run("pub", "ops", "before")
	stranger := rig.NewShell(t)
	elsewhere := rig.NewCluster(t, rig.Layout{Hubs: 1})

	t.Log("no credentials")
	stranger.At(station).Fails(77, "no credentials", "status")
	stranger.At(station).Fails(77, "no credentials", "lock", "--creds", "missing.creds", "lift", "true")
	stranger.At(station).Fails(65, "not a credentials file", "status", "--creds", filepath.Join(hub.Dir, "FORMAT"))
	stranger.At(station).Fails(77, "a client needs a user's", "status", "--creds", filepath.Join(station.Dir, node.CredsFile))
	forged, err := credentials.Load(c.Admin)
	if err != nil {
		t.Fatal(err)
	}
	forged.Seed = identity.NewKey().Seed()
	if err := credentials.Save(forged, filepath.Join(stranger.Home, "forged.creds")); err != nil {
		t.Fatal(err)
	}
	stranger.At(station).Fails(77, "not the current key of admin", "status", "--creds", "forged.creds")

	t.Log("a used token")
	token := c.Run("token", "create", "robot", "--role", "user")
	stranger.Run("login", token)
	stranger.Fails(77, "already been used", "login", token)
	stranger.Fails(77, "already been used", "login", token, "--creds", "second.creds")
	stranger.Run("status") // the first login is intact
	if left, _ := filepath.Glob(filepath.Join(stranger.Home, "second.creds*")); len(left) > 0 {
		t.Errorf("the refused login left %v", left)
	}
	stranger.Fails(65, "cut short or mistyped", "login", token[:len(token)-3])
	stranger.Fails(77, "expired", "login", c.Run("token", "create", "late", "--role", "user", "--expires", "1ns"))
	stranger.Fails(77, "only an admin", "token", "create", "friend", "--role", "admin")

	t.Log("a wrong cluster")
	c.At(elsewhere.Hubs[0]).Fails(77, "wrong cluster", "status")
	token = c.Run("token", "create", "site9", "--role", "station")
	join := func(hub *rig.Process, data, listen string) []string {
		return []string{"station", "--data", data, "--listen", listen, "--join", hub.Address, "--token", token}
	}
	c.Fails(77, "wrong cluster", join(elsewhere.Hubs[0], "site9", rig.FreeAddress())...)
	c.Fails(77, "for the role station", "worker", "--data", "worker9", "--join", station.Address, "--token", token)

	t.Log("a data directory in use, and a busy port")
	c.Fails(1, "in use by another baton", "hub", "--data", hub.Dir, "--listen", rig.FreeAddress())
	c.Fails(1, "in use by another baton", join(hub, station.Dir, rig.FreeAddress())...)
	c.Fails(1, "in use by another baton", "worker", "--data", c.Workers[0].Dir)
	c.Fails(1, station.Address+" is already in use", join(hub, "site9", station.Address)...)
	c.Serve(join(hub, "site9", rig.FreeAddress())...).Kill() // none of that has spent the token
	c.Fails(77, "already been used", join(hub, "site10", rig.FreeAddress())...)
	c.Fails(77, "wrong cluster", join(elsewhere.Hubs[0], "site9", rig.FreeAddress())...)
	c.Fails(65, "holds the data of a station", "hub", "--data", "site9", "--listen", rig.FreeAddress())

	t.Log("malformed frames")
	unasked, _ := wire.Append(nil, (&proto.LockUp{}).Frame())
	otherShard, _ := wire.Append(nil, &proto.Frame{Shard: 7})
	for _, m := range []struct {
		packet []byte
		code   fault.Code
		text   string
	}{
		{[]byte{0x80}, fault.Protocol, "does not start with a length"},
		{[]byte{9, 1, 2}, fault.Protocol, "claims 9 bytes, and 2 follow"},
		{[]byte{0xff, 0xff, 0xff, 0x7f}, fault.Protocol, "the limit is"},
		{[]byte{2, 0xff, 0xff}, fault.Protocol, "malformed frame"},
		{make([]byte, 17<<10), fault.Protocol, "longer than"},
		{otherShard, fault.Protocol, "shard 7"},
		{unasked, fault.Unidentified, "no credentials"},
	} {
		for _, server := range []*rig.Process{station, hub} {
			if err := answerTo(t, server, m.packet); !errors.Is(err, m.code) || !strings.Contains(err.Error(), m.text) {
				t.Errorf("%.20x got %v, want %q", m.packet, err, m.text)
			}
		}
	}
	for _, junk := range []string{"\x16\x03\x01\x00\x02junk", "not http\r\n\r\n"} {
		conn, err := net.Dial("tcp", station.Address)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(conn, junk)
		_, _ = io.Copy(io.Discard, conn) // until the station hangs up
		_ = conn.Close()
	}

	for _, p := range c.Nodes() {
		if !p.Running() {
			t.Errorf("%s has stopped", p.Name)
		}
	}
	if info := lockInfo(t, witness, "lift"); len(info.Holders) != 1 || info.Holders[0].Fence != hold.Fence() {
		t.Errorf("the hold is gone: %+v", info)
	}
	mustRelease(t, hold)
	if history := c.Run("sub", "ops", "--from", "1", "--no-follow"); history != "before" {
		t.Errorf("the group holds %q", history)
	}
}

// answerTo sends one packet on a new client's link, and returns the error that the server ends it with.
func answerTo(t *testing.T, server *rig.Process, packet []byte) error {
	t.Helper()
	ctx := rig.Context(t)
	ws, _, err := websocket.Dial(ctx, "ws://"+server.Address+wire.ClientRoute.Path, &websocket.DialOptions{Subprotocols: []string{wire.Protocol}}) //nolint:bodyclose // Dial closes it
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = ws.CloseNow() }()
	if err := ws.Write(ctx, websocket.MessageBinary, packet); err != nil {
		t.Fatal(err)
	}
	for {
		_, rest, err := ws.Read(ctx)
		for err == nil && len(rest) > 0 {
			var f *proto.Frame
			if f, rest, err = wire.Next(rest); f.GetError() != nil {
				return fault.Decode(f.Error)
			}
		}
		if err != nil {
			return err
		}
	}
}

func TestRoutesNeedTheRightCaller(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Workers: 1})
	hub := c.Hubs[0]
	admin, err := credentials.Load(c.Admin)
	if err != nil {
		t.Fatal(err)
	}
	for _, route := range []wire.Route{wire.ControlRoute, wire.BulkRoute, wire.WorkerRoute, wire.PeerRoute, wire.ConsensusRoute} {
		if _, err := wire.Dial(rig.Context(t), hub.Address, route, credentials.DialConfig(admin.Pin, node.AnyHub)); !errors.Is(err, fault.Unidentified) {
			t.Errorf("%s with no certificate: %v", route.Path, err)
		}
	}
	foreign := rig.NewCluster(t, rig.Layout{Hubs: 1}).Hubs[0]
	for _, try := range []struct {
		as    *rig.Process
		route wire.Route
		want  fault.Code
	}{
		{c.Stations[0], wire.ConsensusRoute, fault.Denied},
		{c.Stations[0], wire.PeerRoute, fault.Denied},
		{c.Workers[0], wire.ControlRoute, fault.Denied},
		{foreign, wire.ConsensusRoute, fault.WrongCluster},
	} {
		config := credentials.DialConfig(admin.Pin, node.AnyHub)
		config.ServerName, config.Certificates = credentials.NodeServerName, []tls.Certificate{rig.Certificate(t, try.as)}
		if _, err := wire.Dial(rig.Context(t), hub.Address, try.route, config); !errors.Is(err, try.want) {
			t.Errorf("%s as %s: got %v, want %v", try.route.Path, try.as.Name, err, try.want)
		}
	}

	for _, try := range []struct {
		path, host, origin string
		status             int
		text               string
	}{
		{"/healthz", "", "", 200, "ok"},
		{wire.ClientRoute.Path, "", "", 400, "this server speaks " + wire.Protocol},
		{wire.ClientRoute.Path, "other.example", "", 403, "this server is not"},
		{wire.ClientRoute.Path, "", "https://other.example", 403, "may not call this server"},
		{wire.ControlRoute.Path, "", "", 401, "needs the certificate of a station"},
	} {
		request, _ := http.NewRequest(http.MethodGet, "http://"+hub.Address+try.path, nil)
		if request.Host = try.host; try.origin != "" {
			request.Header.Set("Origin", try.origin)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if response.StatusCode != try.status || !strings.Contains(string(body), try.text) {
			t.Errorf("%+v: got %d %s", try, response.StatusCode, body)
		}
	}
}

func TestANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	fence := c.Run("lock", "--keep", "--owner", "robot", "lift")
	c.Hubs[0].Kill()
	path := filepath.Join(c.Hubs[0].Dir, "FORMAT")
	format, err := os.ReadFile(path)
	if err := errors.Join(err, os.WriteFile(path, []byte("baton hub format 99\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	c.Fails(65, "run a newer baton", "hub", "--data", c.Hubs[0].Dir, "--listen", rig.FreeAddress())
	c.Fails(75, "no station is available", "status")
	if err := os.WriteFile(path, format, 0o600); err != nil {
		t.Fatal(err)
	}
	rig.Restart(c.Hubs[0])
	if again := c.Run("lock", "--keep", "--owner", "robot", "lift"); again != fence {
		t.Errorf("the fence was %s, and is now %s", fence, again)
	}
}
