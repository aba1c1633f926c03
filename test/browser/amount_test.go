package browser

import (
	"fmt"
	"os"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/baton/baton/test/rig"
)

// checkAmounts is given the table that the catalogue reader's test uses, and returns the cases that fail.
const checkAmounts = `
	const {Money} = await import('/js/baton.js');
	const locales = {'.': ['en-US', 'ja', 'de-CH', 'en-IN', 'he'], ',': ['fr', 'de', 'sv', 'pt-BR']};
	const failures = [];
	for (const {currency, decimals, marks, read, refused = {}} of %s) {
		for (const locale of [...marks].flatMap((mark) => locales[mark])) {
			const money = new Money(currency, decimals, locale);
			const expect = (text, holds) => {
				let got;
				try { got = money.parse(text) } catch (error) { got = error }
				if (!holds(got)) failures.push([currency, locale, text, got].join(' | '));
			};
			for (const [text, amount] of Object.entries(read)) {
				// What the page writes, it must read back.
				for (const form of [text, money.plain(BigInt(amount)), money.format(BigInt(amount))]) expect(form, (got) => got === BigInt(amount));
			}
			for (const [words, texts] of Object.entries(refused)) {
				for (const text of texts) expect(text, (got) => got.code === 'invalid' && got.message.includes(words));
			}
		}
	}
	return failures.join('\n')`

func TestAmountsAreReadAsMeant(t *testing.T) {
	t.Parallel()
	b := launch(t, findChromium(t), nil)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	owner, base := c.At(c.Stations...), "http://"+c.Stations[0].Address

	// enter starts a sale of one lot, and opens that on a phone.
	enter := func(t *testing.T, kind, start string) *screen {
		owner.T = t
		owner.Run("auction", "create", kind, "--kind", kind, "--lots", write(t, "lots.csv", "Lot,Title,Start\n1,Walnut desk,"+start))
		owner.Run("auction", "start", kind)
		s := open(t, b, phone, through(base, owner.Run("auction", "invite", kind, "--link")))
		s.join("Ann")
		s.press(`[data-lot="1"]`)
		return s
	}

	t.Run("as the catalogue reader reads them", func(t *testing.T) {
		s := open(t, b, phone, base+"/auction/")
		table, err := os.ReadFile("../../internal/rules/catalogue/testdata/amounts.json")
		s.check(err)
		if failures := s.eval(fmt.Sprintf(checkAmounts, table)); failures != "" {
			t.Error(failures)
		}
		written := s.eval(`const {Money} = await import('/js/baton.js');
			return [new Money('USD', 2, 'en-US').format(999999999999999n), new Money('EUR', 2, 'de').format(120005n), new Money('JPY', 0, 'en-US').format(1200n)].join(' ')`)
		if want := "$9,999,999,999,999.99 1.200,05\u00a0€ ¥1,200"; written != want {
			t.Errorf("got %q, want %q", written, want)
		}
	})

	t.Run("a rival bids between the tap and the typing", func(t *testing.T) {
		s := enter(t, "english", "50")
		s.until("#amount", "e.value === '50'")
		s.press("#amount")
		owner.Run("auction", "bid", "english", "1", "51", "--exact", "--for", "Bo")
		s.sees("#lot-note", "Next bid: $52")
		s.keys("80")
		s.look("phone-typed")
		if typed := s.eval("return document.querySelector('#amount').value"); typed != "80" {
			t.Fatalf("the field holds %s", typed)
		}
		s.keys(kb.Enter)
		s.until("#confirm", "e.innerText === 'Confirm $80'")
		s.press("#cancel")
		s.fill("#amount", "12$5"+kb.Enter)
		s.sees("#verdict", "ambiguous")
		s.look("phone-ambiguous")
	})

	t.Run("the buttons never offer nothing", func(t *testing.T) {
		s := enter(t, "reverse", "")
		s.until("#less", "e.disabled")
		s.until("#raise", "e.disabled")
		s.look("phone-reverse")
		s.fill("#amount", "0.10")
		s.press("#less")
		s.press("#less")
		s.press("#bid")
		s.until("#confirm", "e.innerText === 'Confirm $0.05'")
	})
}
