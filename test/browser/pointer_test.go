package browser

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/baton/baton/test/rig"
)

// aimScript finds the middle of an element. Until a click lands on it, it swallows any that lands elsewhere.
const aimScript = `{
	const selector = %q, e = document.querySelector(selector);
	const middle = () => {
		const box = document.querySelector(selector).getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	};
	e.scrollIntoViewIfNeeded();
	const aimed = middle(), aiming = new AbortController();
	addEventListener('click', (event) => {
		if (event.target.closest(selector)) return aiming.abort();
		event.preventDefault();
		event.stopImmediatePropagation();
	}, {capture: true, signal: aiming.signal});
	globalThis.outcome = () => {
		if (aiming.signal.aborted) return 'hit';
		aiming.abort();
		return String(middle()) === String(aimed) ? 'lost' : 'moved';
	};
	aimed;
}`

// press clicks an element with the mouse. A page may shift between the aim and the click, as when news comes in.
// Then press follows the element, as a person would. A click that is lost for any other reason fails the test.
func (s *screen) press(selector string) {
	s.t.Helper()
	rig.Until(s.t, "a click lands on "+selector, func() bool {
		s.until(selector, "!e.disabled")
		at := run(s, chromedp.Evaluate[[2]float64](fmt.Sprintf(aimScript, selector)))
		s.do(chromedp.MouseClickXY(at[0], at[1]))
		// A click that leads to another page leaves no outcome, or gives an error here.
		outcome, _ := chromedp.Run(s.ctx, chromedp.Evaluate[string]("globalThis.outcome?.()"))
		if outcome == "lost" {
			s.t.Fatalf("the click on %s was lost, though it did not move", selector)
		}
		return outcome != "moved"
	})
}

func TestAPressFollowsAButtonThatMoves(t *testing.T) {
	t.Parallel()
	page := open(t, launch(t, findChromium(t), nil), phone, "about:blank")
	page.eval(`document.body.innerHTML = '<div id="above" hidden><button>wrong</button></div><button id="meant">right</button>';
		globalThis.pressed = [];
		addEventListener('click', (event) => pressed.push(event.target.textContent));
		addEventListener('mousedown', () => above.hidden = false);`)
	page.press("#meant")
	if pressed := page.eval("return pressed"); pressed != "right" {
		t.Errorf("the page saw clicks on %q", pressed)
	}
}
