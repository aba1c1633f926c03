package browser

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/run/sandbox/tiny"
	"github.com/baton/baton/test/rig"
)

// lookAtEach goes through the views, each once it says a text, and ends on the map.
func (s *screen) lookAtEach(name string, texts [5]string) {
	s.t.Helper()
	for _, i := range []int{4, 3, 2, 1, 0} {
		s.keys("12345"[i : i+1])
		s.sees("#view", texts[i])
		if *shots != "" || name == "whole" { // that pass has the most on each page, and resizing is slow
			s.lookAround(name + "-" + []string{"map", "locks", "groups", "agents", "access"}[i])
		}
	}
}

func TestConsoleInAnOutage(t *testing.T) {
	t.Parallel()
	chromium := findChromium(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2, Workers: 1, Links: true})
	ctx, here, there := rig.Context(t), c.At(c.Stations[0]), c.At(c.Stations[1])
	c.Run("place", "wh/", "--site", "site1")
	here.Run("lock", "--keep", "--owner", "night shift", "wh/door", "--creds", c.User("gone"))
	c.Run("identity", "revoke", "gone")
	robot := c.Dial(baton.Config{Creds: c.User("robot")}, c.Stations[0])
	lift, err := robot.Lock(ctx, "wh/lift")
	if err != nil {
		t.Fatal(err)
	}
	here.Start("baton", "lock", "--keep", "--owner", "trolley", "--any", "wh/lift,wh/door")
	here.Run("group", "create", "wh/ops")
	here.Run("pub", "wh/ops", "idle", "--topic", "r7/state", "--retain")
	module := filepath.Join(c.Home, "step.wasm")
	if err := os.WriteFile(module, tiny.Module{}.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	for range 3 { // no worker suits them, so none counts them
		here.Run("run", module, "--label", "crane", "--detach")
	}

	b := launch(t, chromium, nil)
	outside, inside := open(t, b, desktop, there.Run("console", "--screen", "out")), open(t, b, desktop, here.Run("console"))
	spare := here.Run("console", "--screen", "spare")
	outside.sees("#pulse", "Live")
	inside.sees("#pulse", "Live")
	if wrong := outside.eval(activityCases); wrong != "" {
		t.Error(wrong)
	}
	outside.keys("3")
	outside.enterOn("[aria-label='Members and topics of wh/ops']")
	outside.sees("#view", "r7/state")
	outside.lookAtEach("whole", [5]string{"copy up to date", "for this or another of its list", "connected at", "3 queued", "robot"})
	outside.keys("2")
	outside.until("[data-key='wh/door']", "/gone\\s+revoked/.test(e.innerText)")
	outside.enterOn("[aria-label='Force the hold of gone on wh/door']")
	outside.keys(" " + kb.Enter)
	outside.sees("#force-error", "a reason")
	outside.keys("<b>left the firm</b>")
	outside.look("console-force")
	outside.keys(kb.Enter)
	outside.until("#forces", "/wh.door[^]*gone[^]*admin.console.out\\s+<b>left the firm/.test(e.innerText)")
	outside.sees("[data-key='wh/door']", "kept for trolley")

	c.Links[0].Cut()
	there.Run("run", module, "--site", "site1", "--detach")
	here.Run("pub", "wh/ops", "carrying on")
	outside.keys("4")
	outside.sees(".tiles [data-key=site1]", "No answer since")
	outside.sees(".roll", "last seen queued")
	outside.lookAtEach("outside", [5]string{"out of reach", "the locks under wh/ are not listed", "as the hubs’ copy has it", "to site1, once that is in reach", "robot"})
	outside.sees(".notable", "site1 has stopped answering")
	outside.sees(".site[data-key=site2] .agents", "→ site1")

	inside.sees("#pulse", "Cut off")
	inside.sees("#alone", "Locks and groups under wh/")
	inside.until(".figures", "/Hubs up\\s+unknown/.test(e.innerText)")
	inside.lookAtEach("inside", [5]string{"copy 1 behind", "wh/lift", "wh/ops", "3 queued", "as site1 last heard of them"})
	inside.keys("2")
	inside.enterOn("[aria-label='Force the hold of robot on wh/lift']")
	inside.keys("stuck" + kb.Enter)
	inside.sees("#forces", "stuck")
	rig.Until(t, "the robot hears of the force", func() bool { return lift.Context().Err() != nil })

	late := open(t, b, desktop, spare)
	late.sees("#alone", "it can only watch")
	late.look("console-on-a-pass")
	c.Links[0].Mend()
	late.sees("#pulse", "Live")
	late.keys("5")
	late.sees("#identities", "this browser")
	inside.sees("#pulse", "Live")
	outside.sees(".notable", "The hubs' copy of wh/ has caught up")

	c.Hubs[0].Kill()
	outside.sees("#pulse", "Cut off")
	outside.until(".stage", "/Hubs up\\s+unknown/.test(e.innerText) && !e.querySelector('[data-state=leader], [data-state=up], [data-state=live]')")
	outside.lookAtEach("no-hubs", [5]string{"none is placed here", "No lock is known", "No group is known", "No answer", "last heard"})
	outside.do(chromedp.Reload())
	outside.until(".figures", "/Hubs up\\s+unknown/.test(e.innerText)")
}
