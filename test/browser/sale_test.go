package browser

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/baton/baton/test/rig"
)

const markup = `<img src=x onerror=alert(1)> <b>Jug</b>`

func write(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func catalogue(lots int) string {
	text := "Spring gala\r\nLotNum;Title;Description;LowEst;HighEst;StartPrice;Reserve Price;ImageFile.1\r\n" +
		"1;Evening over the hills, oil on canvas;Signed lower right. In its first frame.;150;300;100,00;120;Hills.PNG\r\n" +
		"2A;" + markup + ";;;;20;;\r\n"
	titles := []string{"Dinner for two at the harbour", "A case of 2015 Rioja", "Walnut writing desk", "A week in a cottage by the sea"}
	for n := 3; n <= lots; n++ {
		text += fmt.Sprintf("%d;%s;;;;%d;;\r\n", n, titles[n%len(titles)], 25*(1+n%9))
	}
	return text
}

// painting is larger than the desk lets a picture stay.
func painting(t *testing.T) string {
	picture := image.NewRGBA(image.Rect(0, 0, 1600, 1000))
	for y := range 1000 {
		for x := range 1600 {
			c := color.RGBA{uint8(120 + y/8), uint8(110 + y/12), uint8(190 - y/9), 255}
			switch {
			case y > 700+(x-1300)*(x-1300)/4000:
				c = color.RGBA{38, 62, 66, 255}
			case y > 560+(x-400)*(x-400)/2500:
				c = color.RGBA{72, 96, 104, 255}
			case (x-1080)*(x-1080)+(y-520)*(y-520) < 130*130:
				c = color.RGBA{255, 226, 160, 255}
			}
			picture.SetRGBA(x, y, c)
		}
	}
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		t.Fatal(err)
	}
	return write(t, "hills.png", file.String())
}

func (s *screen) join(name string) (paddle string) {
	s.t.Helper()
	if !strings.HasSuffix(s.eval("return location.pathname"), "/desk") {
		s.press("#door-new")
	}
	s.fill("#join-name", name+kb.Enter)
	s.until("#app", "true")
	return s.eval("return document.querySelector('#paddle')?.textContent")
}

func (s *screen) bid(amount string) {
	s.t.Helper()
	s.fill("#amount", amount)
	s.press("#bid")
	s.press("#confirm")
}

// through returns a link with another scheme and host.
func through(base, link string) string { return base + link[strings.Index(link, "/auction/"):] }

func TestAWholeSale(t *testing.T) {
	t.Parallel()
	chromium := findChromium(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	owner, wifi := c.At(c.Stations...), rig.NewLink(t, 0, c.Stations[0].Address)
	b := launch(t, chromium, map[string]string{"localhost:7400": wifi.Addresses[0]})
	owner.Run("auction", "create", "spring-gala")

	// A bad catalogue adds nothing, and a good one everything.
	desk := open(t, b, desktop, through("http://"+c.Stations[0].Address, owner.Run("auction", "desk", "spring-gala")))
	desk.join("Auctioneer")
	desk.look("desk-empty")
	desk.press("#first-catalogue")
	desk.upload("#catalogue-file", write(t, "lots.csv", "Lot,Title,Start\n1,Vase,5\n2,Jug,€5\n"))
	desk.sees("#catalogue-note", "Row 3, column C")
	desk.upload("#catalogue-file", write(t, "lots.csv", catalogue(500)))
	desk.sees("#catalogue-note", "such as Hills.PNG")
	desk.look("desk-catalogue")
	desk.upload("#catalogue-pictures", painting(t))
	desk.press("#catalogue-add")
	desk.sees("#tally", "0 of 500 sold")

	desk.press("#open-invite")
	desk.until("#invite-code", "e.naturalWidth > 0")
	desk.look("desk-invite")
	invitation := desk.eval("return document.querySelector('#invite-link').value")
	desk.press("#invite-close")
	ann, bo := open(t, b, phone, through("http://localhost:7400", invitation)), open(t, b, phone, invitation)
	ann.sees("#door-text", "Do you have a paddle")
	ann.look("phone-join")
	annPaddle, boPaddle := ann.join("Ann <i>Lee</i>"), bo.join("Bo")
	if url := ann.eval("return location.href"); url != "http://localhost:7400/auction/#@spring-gala" {
		t.Errorf("the secret should have left the address bar, which has %s", url)
	}
	ann.sees("#status", "not started")
	ann.sees(`[data-lot="2A"]`, markup)
	desk.sees(`[data-lot="2A"]`, markup)
	ann.until(`[data-lot="1"] img`, "e.naturalWidth === 1280")
	ann.press(`[data-lot="1"]`)
	ann.until("#bid", "e.disabled")

	// A bid that is not confirmed is not made.
	desk.press("#run")
	ann.fill("#amount", "10.005")
	ann.press("#bid")
	ann.sees("#verdict", "too many decimals")
	ann.fill("#amount", "1,500")
	ann.press("#bid")
	ann.sees("#confirm", "$1,500")
	ann.press("#cancel")
	ann.fill("#amount", "150")
	ann.press("#bid")
	ann.until("#lot-pictures img", "e.naturalWidth > 0")
	ann.look("phone-confirm")
	ann.press("#confirm")
	ann.sees("#lot-badge", "You’re leading")
	ann.look("phone-leading")
	desk.sees("#lot-price", "$120")
	desk.sees("#lot-who", "Ann <i>Lee</i>")

	// Bo uses only the keyboard.
	bo.sees(`[data-lot="1"]`, "$120")
	bo.fill("#search", "hills"+kb.Tab+kb.Enter)
	bo.until("#bid", "!e.disabled")
	bo.fill("#amount", "160"+kb.Enter)
	bo.keys(kb.Enter + kb.Tab + kb.Enter)
	bo.sees("#lot-badge", "You’re leading")
	ann.sees("#alert", "Outbid on lot 1: now $152.50")
	ann.look("phone-outbid")
	ann.press("#back")
	ann.until("#search", "true")
	ann.look("phone-list")
	ann.press("#alert-go")
	ann.sees("#check-text", "Bid up to $155 on lot 1?")
	ann.press("#cancel")

	// Ann's bid arrives, but the link dies before its answer does.
	ann.eval(`const send = WebSocket.prototype.send;
		WebSocket.prototype.send = function (data) {
			if (data.length > 64) { this.onmessage = null; WebSocket.prototype.send = send; }
			send.call(this, data);
		}`)
	ann.bid("200")
	desk.sees("#lot-leader", annPaddle)
	wifi.Cut()
	ann.sees("#status", "Offline")
	ann.sees("#verdict", "not confirmed yet")
	ann.until("#bid", "e.disabled")
	ann.look("phone-offline")
	desk.keys("f")
	desk.until("#floor-bidder", "e === document.activeElement")
	desk.fill("#floor-bidder", "17"+kb.Tab+"250"+kb.Enter)
	desk.sees("#ask-title", "Paddle 17 is new")
	desk.keys(kb.Enter)
	desk.sees("#lot-leader", "Paddle 17")
	desk.until("#floor-bidder", "e !== document.activeElement")
	wifi.Mend()
	ann.sees("#lot-price", "$250")
	ann.sees("#alert", "Outbid on lot 1: now $250")
	ann.sees("#lot-note", "Your maximum: $200")
	ann.until("#bid", "!e.disabled")
	ann.sees("#lot-label", "4 bids")
	desk.until("#history", "e.children.length === 4")
	desk.look("desk")
	desk.resize(phone, "dark")
	desk.look("desk-phone-dark")
	desk.resize(desktop, "dark")

	desk.press("#history li:first-child button")
	desk.fill("#ask-why", "wrong paddle"+kb.Enter)
	desk.sees("#history li:first-child", "Voided")
	ann.sees("#lot-badge", "You’re leading")
	ann.sees("#lot-price", "$162.50")
	desk.keys("h")
	desk.sees("#ask-title", "Sell lot 1 to paddle "+annPaddle+" for $162.50?")
	desk.look("desk-hammer-dark")
	desk.keys(kb.Enter)
	desk.sees("#lot-title", markup)
	ann.sees("#alert", "You won lot 1 for $162.50")
	ann.press("#receipt")
	receipt := ann.downloaded("receipt-lot-1.json")

	bo.sees("#alert", "You did not win lot 1")
	bo.press("#next")
	bo.sees("#lot-title", markup)
	bo.press("#raise")
	bo.press("#bid")
	bo.press("#confirm")
	desk.sees("#lot-leader", boPaddle)
	bo.resize(desktop, "light")
	bo.fill("#search", kb.Backspace)
	bo.look("bidder-desktop")
	for _, s := range []*screen{desk, bo} {
		if s.eval("return document.querySelector('img[src=x], #lot-title *, .lot-title *, #history i')") != "null" {
			t.Error("a user's text became markup")
		}
	}

	// Bo's phone dies, and another takes over the paddle.
	desk.press("#open-bidders")
	desk.sees("#bidders-list", boPaddle+" Bo")
	desk.look("desk-bidders-dark")
	desk.press("#bidders-list li:last-child [name='New phone']")
	desk.until("#invite-code", "true")
	spare := open(t, b, phone, desk.eval("return document.querySelector('#invite-link').value"))
	spare.sees("#paddle", boPaddle)
	spare.sees(`[data-lot="2A"]`, "You’re leading")
	bo.sees("#door-text", "Your paddle has moved")
	desk.press("#invite-close")
	desk.press("#bidders-close")

	desk.press("#end")
	desk.press("#ask-yes")
	desk.sees("#tally", "2 of 500 sold · $182.50")
	ann.press("#leave")
	ann.until("#search", "true")
	ann.do(chromedp.Reload())
	ann.sees("#paddle", annPaddle)
	ann.press("#tab-won")
	ann.sees("#total", "You won 1 lot for $162.50")
	ann.resize(phone, "dark")
	ann.look("phone-won-dark")

	desk.press("#results")
	results, err := os.ReadFile(desk.downloaded("spring-gala-results.csv"))
	if want := `1,"Evening over the hills, oil on canvas",sold,Ann <i>Lee</i> (paddle ` + annPaddle + `),162.50,3`; !strings.Contains(string(results), want) {
		t.Errorf("the results lack %s: %.300s %v", want, results, err)
	}
	if !strings.HasPrefix(string(results), "\uFEFFlot,") {
		t.Errorf("Excel would not read this as UTF-8: %.20q", results)
	}
	// What the browsers signed holds up offline.
	owner.Run("auction", "verify", write(t, "record", owner.Run("auction", "export", "spring-gala")+"\n"), "--receipt", receipt)
}
