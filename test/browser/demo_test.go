package browser

import (
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/baton/baton/test/rig"
)

func TestConsoleOfTheDemo(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs eleven servers and a browser at once; the demo's own tests run in a short pass too")
	}
	t.Parallel()
	chromium := findChromium(t)
	demo := rig.NewShell(t).With("TMPDIR="+t.TempDir()).Start("baton", "demo")
	s := open(t, launch(t, chromium, nil), desktop, printedLink(t, demo, demo.Stdout))
	const whole = "e.querySelectorAll('.hub:not([data-state=down]), .site[data-state=up]').length === 6 && e.querySelector('[data-state=leader]')"
	s.until(".map", whole+" && e.querySelectorAll('.uplink[data-state=live]').length === 3 && e.querySelectorAll('.slots').length === 3")
	s.until(".activity", "/robot-\\d moved/.test(e.innerText) && e.innerText.includes('Baton lift moved') && e.innerText.includes('Agent tour moved')")
	s.prefer("light", "no-preference")
	s.eval(`const animate = Element.prototype.animate;
		Element.prototype.animate = function (stops, timing) {
			if (this.matches('.baton') && stops.length > 2) document.body.dataset.flown = 'by a hub';
			return animate.call(this, stops, timing);
		}`)
	s.until("body", "e.dataset.flown")
	s.prefer("light", "reduce")
	s.sees(".sale", "leads at")
	if *shots != "" {
		s.until(".checks", "!/\\b0 /.test(e.innerText)")
	}
	s.lookAround("map")

	s.keys("2")
	s.until("#view", "e.innerText.includes('baton at') && e.innerText.includes('holds') && e.innerText.includes('waits, 1')")
	s.lookAround("locks")
	s.keys("3")
	s.until("#view", "/archivist[^]*behind[^]*robot-\\d\\s+reading at/.test(e.innerText)")
	s.lookAround("groups")
	s.keys("4")
	s.sees("#title", "Agents")
	s.fill("#filter", "tour")
	s.until(".roll", "!e.innerText.includes('stocktake')")
	s.enterOn(".roll button")
	s.until("#agent", "['airport', 'depot', 'harbour'].every((site) => ['.route', '.log'].every((part) => e.querySelector(part)?.innerText.includes(site)))")
	s.lookAround("agents")
	s.keys("5")
	s.sees("#identities", "pub:*/picks:latest/picker-1")
	s.sees("#tokens", "a fleet: 6 of 12 enrolled")
	s.lookAround("access")

	// The console's link goes to the first hub that is alive.
	s.keys("1")
	s.enterOn("[aria-label='Kill hub-1']")
	s.enterOn("[aria-label='Cut off depot']")
	s.sees(".site[data-state=alone]", "cut off, works alone")
	s.until(".site[data-state=alone]", "/copy ([3-9]|\\d\\d+) behind[^]*picker-\\d\\s+holds …aisle/.test(e.innerText)")
	s.until(".map", "e.querySelector('[data-state=leader]') && e.querySelector('.hub[data-state=down]').innerText.includes('killed')")
	s.sees("#pulse", "Live")
	s.lookAround("broken")
	if *shots != "" { // the picture for the README, at a moment when much is going on
		s.resize(size{1366, 880}, "dark")
		s.until(".map", `e.querySelector('.site:has(.baton) [data-key^=robot][data-state=holds]') && e.querySelector('.site[data-state=alone] [data-state=holds]') &&
			e.querySelectorAll('.agent').length > 1 && Object.defineProperty(document, 'hidden', {value: true, configurable: true})`)
		s.look("console")
		s.eval("delete document.hidden")
	}
	s.enterOn("[aria-label='Mend depot']")
	s.until(".notable", "/copy of depot. has caught up, from \\d+. behind/.test(e.innerText)")

	// The map changes shape as it likes, so a button is found and pressed in one step.
	click := func(label string) { s.until("[aria-label='"+label+"']", "(e.click(), true)") }

	// A site's stations are in one box. It loses the one that leads while it is cut off, and its pickers go on.
	const harbour = ".site[data-key=harbour]"
	click("Cut off harbour")
	s.until(harbour, "e.dataset.state === 'alone' && e.querySelectorAll('.station').length === 3")
	s.until(harbour+" [data-health=leads] button", "(e.click(), true)")
	s.sees(harbour+" [data-health=down]", "killed")
	s.until(harbour, "e.querySelector('[data-health=leads]') && /picker-\\d\\s+holds …aisle/.test(e.innerText)")
	s.lookAround("station-killed")
	s.until(harbour+" [data-health=down] button", "(e.click(), true)")
	s.until(harbour, "!e.querySelector('[data-health=down]')")
	click("Mend harbour")

	click("Kill hub-2")
	click("Kill hub-3")
	s.until(".hubs", "e.innerText.match(/killed/g).length === 3")
	s.sees("#pulse", "Cut off")
	const alone = "e.querySelectorAll('.site[data-state=alone]').length === 3 && /Hubs up\\s+0 of 3/.test(e.innerText) && e.querySelector('[data-state=holds]')"
	s.until(".stage", alone)
	s.look("console-no-hubs")
	s.do(chromedp.Reload()) // a page that is loaded now has never seen the hubs
	s.until(".stage", alone)
	for _, hub := range []string{"hub-1", "hub-2", "hub-3"} {
		click("Start " + hub)
		s.until("[aria-label='Kill "+hub+"']", "true")
	}
	s.until(".map", whole)
	s.sees("#pulse", "Live")
	s.until(".checks", "e.querySelectorAll('[data-tone=good]').length === 5")

	demo.Signal(os.Interrupt)
	if code := demo.Wait(); code != 0 || strings.Count(demo.Stdout.String(), "\nok ") != 5 || strings.Contains(demo.Stdout.String(), "FAILED") {
		t.Errorf("exit code %d, after printing:\n%s", code, demo.Stdout)
	}
}
