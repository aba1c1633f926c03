package browser

import (
	"fmt"
	"os"
	"testing"

	"github.com/baton/baton/test/rig"
)

// checkPaddles is given the table that the test of the command line's reader uses, and returns the cases that fail.
const checkPaddles = `
	const {faultOfBidder, paddleIn} = await import('/auction/paddle.js');
	const {paddles, names, refused} = %s;
	return [
		...Object.keys(paddles).filter((text) => faultOfBidder(text) || paddleIn(text) !== BigInt(paddles[text])),
		...names.filter((text) => faultOfBidder(text) || paddleIn(text) !== undefined),
		...Object.entries(refused).flatMap(([words, texts]) => texts.filter((text) => !faultOfBidder(text).includes(words))),
	].join('\n')`

func TestTheDeskReadsPaddlesAsTheCommandLineDoes(t *testing.T) {
	t.Parallel()
	b := launch(t, findChromium(t), nil)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	s := open(t, b, phone, "http://"+c.Hubs[0].Address+"/auction/")
	table, err := os.ReadFile("../../internal/rules/auction/testdata/paddles.json")
	s.check(err)
	if failures := s.eval(fmt.Sprintf(checkPaddles, table)); failures != "" {
		t.Errorf("these are misread:\n%s", failures)
	}
}
