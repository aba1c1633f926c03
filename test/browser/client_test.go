package browser

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/test/rig"
)

// certificateFlags gives a server an operator's certificate.
func certificateFlags(t *testing.T) []string {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	file := func(kind string, der []byte) string {
		return write(t, "tls.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return []string{"--tls-cert", file("CERTIFICATE", donor.Certificate().Raw), "--tls-key", file("PRIVATE KEY", key)}
}

func TestClientAndEdges(t *testing.T) {
	t.Parallel()
	chromium := findChromium(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, HubFlags: append(certificateFlags(t), "--behind-proxy", "--public-url", "https://hall.test")})
	owner, base := c.At(c.Hubs...), "http://"+c.Hubs[0].Address
	b := launch(t, chromium, map[string]string{"hall.test": c.Hubs[0].Address})
	lots := write(t, "lots.csv", "Lot,Title,Start,Buy now\n1,Vase,10,\n2,Jug,10,90\n")

	t.Run("the codec agrees with Go's", func(t *testing.T) {
		s := open(t, b, phone, base+"/auction/")
		act := &proto.AuctionAct{Auction: "\uFEFFgalá 🎨", Incarnation: math.MaxUint64, Nonce: []byte{0, 255}, Body: &proto.AuctionAct_Edit_{Edit: &proto.AuctionAct_Edit{
			Title: new(""), Start: new(int64(0)), Reserve: new(int64(math.MinInt64)), BuyNow: new(int64(1<<53 + 1)),
			Pictures: []*proto.AuctionPicture{{}, {Type: "image/png"}},
		}}}
		data, err := proto.Marshal(act)
		s.check(err)
		unknown := []byte{0xF9, 0x07, 1, 2, 3, 4, 5, 6, 7, 8} // field 127, of 64 bits
		data, err = base64.StdEncoding.DecodeString(s.eval(fmt.Sprintf(`
			const {encode, decode} = await import('/js/codec.js'), {toBase64, fromBase64URL} = await import('/js/bytes.js');
			return toBase64(encode('AuctionAct', decode('AuctionAct', fromBase64URL(%q))))`, base64.StdEncoding.EncodeToString(append(data, unknown...)))))
		s.check(err)
		if back := new(proto.AuctionAct); proto.Unmarshal(data, back) != nil || !proto.Equal(act, back) {
			t.Errorf("got %v, want %v", back, act)
		}
	})

	t.Run("an app logs in with a token, and outlasts a silent link", func(t *testing.T) {
		owner := owner
		owner.T = t
		owner.Run("auction", "create", "app", "--lots", lots)
		owner.Run("auction", "start", "app")
		s := open(t, b, phone, base+"/auction/")
		got := s.eval(fmt.Sprintf(`
			const {Client, Sale, enrolWithToken} = await import('/js/baton.js');
			const credentials = await enrolWithToken(%q), client = new Client(credentials);
			const sale = await Sale.open(client.auction('app'));
			const first = await client.link(), send = WebSocket.prototype.send, now = Date.now;
			WebSocket.prototype.send = function () {
				WebSocket.prototype.send = send;
				this.send = () => {};
				this.onmessage = this.onclose = null;
				Date.now = () => now() + 60000;
			};
			const {verdict} = await sale.bid('1', 1500n);
			return [credentials.key.privateKey.extractable, first.ended.reason.message, verdict.outcome, sale.lots.get('1').standing.bids]`,
			owner.Run("token", "create", "app", "--role", "user")))
		if want := "false,the station has stopped answering; check the network,leading,1"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})

	t.Run("a timed sale counts by the server's clock", func(t *testing.T) {
		owner := owner
		owner.T = t
		owner.Run("auction", "create", "timed", "--lots", lots, "--closes", "30m")
		s := open(t, b, phone, through(base, owner.Run("auction", "invite", "timed", "--link")))
		s.eval("const now = Date.now; Date.now = () => now() + 86400000")
		s.join("Ann")
		owner.Run("auction", "start", "timed")
		s.until(`[data-lot="1"] .clock`, `/^(30|2\d):\d\d left$/.test(e.innerText)`)
		// The phone's clock is set back, and then the phone sleeps, which stops its timer.
		if left := s.eval(`const {HubClock} = await import('/js/hub-clock.js'), clock = new HubClock(), before = clock.now, now = Date.now;
			Date.now = () => now() - 3600000;
			return [Math.abs(clock.now - before) < 600000, clock.doubtful]`); left != "true,true" {
			t.Errorf("after a change of the phone's clock, steady and doubtful are %s", left)
		}
		s.eval("const now = performance.now.bind(performance); performance.now = () => now() - 7200000")
		s.press("#tab-all")
		s.until(`[data-lot="1"] .clock`, `/^(30|2\d):\d\d left$/.test(e.innerText)`)
		s.press(`[data-lot="2"]`)
		s.press("#buy")
		s.sees("#check-text", "Buy lot 2 now for $90?")
		s.look("phone-timed")
		owner.Run("auction", "pause", "timed")
		s.until("#confirm", "e.disabled")
		owner.Run("auction", "resume", "timed")
		s.press("#confirm")
		s.sees("#alert", "You won lot 2 for $90")
	})

	t.Run("a sealed sale runs on HTTPS", func(t *testing.T) {
		owner := owner
		owner.T = t
		owner.Run("auction", "create", "sealed", "--lots", write(t, "lots.csv", "Lot,Title,Start\n1,Vase,10\n"), "--kind", "vickrey")
		owner.Run("auction", "start", "sealed")
		link := owner.Run("auction", "invite", "sealed", "--link")
		s := open(t, b, phone, link)
		paddle := s.join("Ann")
		s.do(chromedp.Navigate("about:blank"), chromedp.Navigate(link+"."))
		s.sees("#paddle", paddle)
		s.until("body", "location.origin === 'https://hall.test'")
		s.press(`[data-lot="1"]`)
		s.bid("5")
		s.sees("#verdict", "was not taken")
		s.bid("70")
		s.sees("#lot-badge", "Bid placed")
		owner.Run("auction", "bid", "sealed", "1", "40", "--for", "5")
		owner.Run("auction", "close", "sealed")
		s.sees("#alert", "You won lot 1 for $40")
	})

	t.Run("a page that cannot work says why", func(t *testing.T) {
		owner := owner
		owner.T = t
		owner.Run("auction", "create", "gone")
		link := through(base, owner.Run("auction", "invite", "gone", "--link"))
		owner.Run("auction", "delete", "gone")
		s := open(t, b, phone, through("http://hall.test", link))
		s.sees("#door-text", "not on HTTPS")
		s.look("phone-not-https")
		for url, want := range map[string]string{
			base + "/auction/":                       "scan the auction’s QR code",
			link[:len(link)-9]:                       "cut short",
			strings.Replace(link, "/#", "/desk#", 1): "the other auction page",
		} {
			s.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
			s.sees("#door-text", want)
		}
		s.do(chromedp.Navigate("about:blank"), chromedp.Navigate(link))
		s.press("#door-new")
		s.fill("#join-name", "Ann"+kb.Enter)
		s.sees("#door-text", "link")
	})
}
