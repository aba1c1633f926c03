package test

import (
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/cli/demo"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/test/rig"
)

// startDemo returns a demo that is ready, the address of its console, and the directory that it has for a TMPDIR.
func startDemo(t *testing.T, flags ...string) (p *rig.Process, address, tmp string) {
	tmp = filepath.Join(t.TempDir(), "it's temporary")
	auctionOK(t, os.Mkdir(tmp, 0o700))
	p = rig.NewShell(t).With("TMPDIR="+tmp, "TMP="+tmp, "BATON_STATION=not:an:address").Start("baton", append([]string{"demo", "--json"}, flags...)...)
	rig.Until(t, "the demo prints its link", func() bool { return strings.Contains(p.Stdout.String(), "\n") || !p.Running() })
	var first demo.Line
	auctionOK(t, json.NewDecoder(strings.NewReader(p.Stdout.String())).Decode(&first))
	link, err := url.Parse(first.Text)
	auctionOK(t, err)
	return p, link.Host, tmp
}

// processesWith counts the processes that have dir in their arguments, on Linux.
func processesWith(dir string) (n int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline") // the pattern is well formed
	for _, path := range paths {
		if args, _ := os.ReadFile(path); strings.Contains(string(args), dir) { // the process may have gone
			n++
		}
	}
	return n
}

func TestDemoRunsUnattended(t *testing.T) {
	t.Parallel()
	p, _, tmp := startDemo(t, "--for", "1s")
	code := p.Wait()
	var story, checks string
	for text := range strings.Lines(p.Stdout.String()) {
		var line demo.Line
		auctionOK(t, json.Unmarshal([]byte(text), &line))
		if line.Kind == "check" && !line.Failed {
			checks += line.Text + "\n"
		}
		story += line.Text + "\n"
	}
	want := regexp.MustCompile(`(?s)hub-\d is killed.*harbour-\d is killed.*leads in place of.*has ridden.*carry on without harbour-\d.*is started again.*` +
		`is cut off.*carry on without the hubs.*has ridden.*is mended.*has caught up.*all 11 nodes are up`)
	if code != 0 || !want.MatchString(story) || !regexp.MustCompile(`^(.+: [1-9]\d* \w+\n){5}$`).MatchString(checks) {
		t.Errorf("exit code %d, after:\n%s", code, story)
	}
	if left, _ := os.ReadDir(tmp); len(left) > 0 || processesWith(tmp) > 0 {
		t.Errorf("it left %v, and %d processes", left, processesWith(tmp))
	}
}

// throughDemo logs in at the demo's console as a browser would, sends a frame, and returns the first refusal.
func throughDemo(t *testing.T, address, origin string, creds *identity.Creds, f *proto.ConsoleFrame) error {
	t.Helper()
	ctx := rig.Context(t)
	ws, response, err := websocket.Dial(ctx, "ws://"+address+wire.ClientRoute.Path, &websocket.DialOptions{ //nolint:bodyclose // Dial closes it
		Subprotocols: []string{wire.Protocol}, HTTPHeader: http.Header{"Origin": {origin}},
	})
	if response != nil && response.StatusCode == http.StatusForbidden {
		return fault.Denied
	}
	auctionOK(t, err)
	defer func() { _ = ws.CloseNow() }()
	call := f.Frame()
	call.Id = 1
	for {
		_, rest, err := ws.Read(ctx)
		auctionOK(t, err)
		for len(rest) > 0 {
			var got *proto.Frame
			got, rest, err = wire.Next(rest)
			auctionOK(t, err)
			next := call
			switch challenge := got.GetIdentity().GetChallenge(); {
			case got.Error != nil || got.ReplyTo != 0:
				return fault.Decode(got.Error)
			case got.Body == nil:
				continue
			case challenge != nil && creds != nil:
				signature := identity.Sign(creds.Key(), identity.ForLogin, creds.Pin, []byte(creds.Name), []byte(challenge.Station), challenge.Nonce)
				next = (&proto.IdentityFrame{Body: &proto.IdentityFrame_Login_{Login: &proto.IdentityFrame_Login{Name: creds.Name, Signature: signature}}}).Frame()
			}
			packet, err := wire.Append(nil, next)
			auctionOK(t, err)
			auctionOK(t, ws.Write(ctx, websocket.MessageBinary, packet))
		}
	}
}

func TestDemoGuardsItsControlsAndLeavesNoChild(t *testing.T) {
	t.Parallel()
	p, address, tmp := startDemo(t)
	load := func(pattern string) *identity.Creds {
		dirs, err := os.ReadDir(tmp)
		auctionOK(t, err)
		for _, dir := range dirs {
			if creds, err := credentials.Load(filepath.Join(tmp, dir.Name(), pattern)); err == nil {
				return creds
			}
		}
		t.Fatalf("the demo has no %s", pattern)
		return nil
	}
	admin, robot, own := load("hub-1/admin.creds"), load("robot-1.creds"), "http://"+address
	wrongKey := &identity.Creds{Name: admin.Name, Pin: admin.Pin, Seed: robot.Seed}
	for name, try := range map[string]struct {
		origin, node string
		creds        *identity.Creds
		want         error
	}{
		"no login":         {own, "hub-2", nil, fault.Unidentified},
		"the wrong key":    {own, "hub-2", wrongKey, fault.Unidentified},
		"a user":           {own, "hub-2", robot, fault.Denied},
		"a foreign origin": {"http://elsewhere.test", "hub-2", admin, fault.Denied},
		"no such node":     {own, "hub-9", admin, fault.NotFound},
		"an admin":         {own, "depot", admin, nil},
	} {
		if err := throughDemo(t, address, try.origin, try.creds, flipFrame(try.node)); !errors.Is(err, try.want) {
			t.Errorf("%s: got %v, want %v", name, err, try.want)
		}
	}
	request, err := http.NewRequestWithContext(rig.Context(t), "GET", own+"/console/", nil)
	auctionOK(t, err)
	request.Host = "elsewhere.test"
	response, err := http.DefaultClient.Do(request)
	auctionOK(t, err)
	if _ = response.Body.Close(); response.StatusCode != http.StatusForbidden {
		t.Errorf("another Host gets %s", response.Status)
	}
	rig.Until(t, "the cut is reported", func() bool { return strings.Contains(p.Stdout.String(), "depot is cut off") })
	if strings.Contains(p.Stdout.String(), "killed") {
		t.Errorf("a refused caller killed a hub:\n%s", p.Stdout)
	}

	_, port, _ := net.SplitHostPort(address)
	rig.NewShell(t).Fails(1, "choose another with --port", "demo", "--port", port)
	rig.NewShell(t).Fails(64, "--for must be more than 0", "demo", "--for", "0")

	if n := processesWith(tmp); runtime.GOOS == "linux" && n < 11 {
		t.Errorf("only %d of its processes are found", n)
	}
	p.Kill()
	rig.Until(t, "its children have gone", func() bool { return processesWith(tmp) == 0 })
}
