package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/run/sandbox/tiny"
	"github.com/baton/baton/test/rig"
)

// printedLink waits for a program to print a link to the console.
func printedLink(t *testing.T, p *rig.Process, output *rig.Output) (link string) {
	t.Helper()
	pattern := regexp.MustCompile(`http://\S+/console/#\S+\n`)
	rig.Until(t, "the link is printed", func() bool {
		if link = strings.TrimSpace(pattern.FindString(output.String())); link == "" && !p.Running() {
			t.Fatal("the program ended without printing a link")
		}
		return link != ""
	})
	return link
}

// enterOn reaches a control with the Tab key alone, and presses it.
func (s *screen) enterOn(selector string) {
	s.t.Helper()
	s.until(selector, "true")
	for tabs := 0; s.eval(fmt.Sprintf("return document.activeElement.matches(%q)", selector)) != "true"; tabs++ {
		if tabs == 200 {
			s.t.Fatalf("the Tab key does not reach %s", selector)
		}
		s.keys(kb.Tab)
	}
	s.keys(kb.Enter)
}

// lookAround is look at both widths, and for screenshots in both themes.
func (s *screen) lookAround(name string) {
	s.t.Helper()
	schemes := []string{"light"}
	if *shots != "" {
		schemes = []string{"dark", "light"}
	}
	for _, at := range []size{phone, desktop} {
		for _, scheme := range schemes {
			s.resize(at, scheme)
			s.eval("await new Promise(requestAnimationFrame)")
			s.look(fmt.Sprintf("console-%s-%d-%s", name, at.width, scheme))
		}
	}
}

func TestConsoleOfServe(t *testing.T) {
	t.Parallel()
	chromium := findChromium(t)
	sh := rig.NewShell(t)
	server := sh.Serve("serve", "--data", "data", "--listen", rig.FreeAddress())
	admin := filepath.Join(sh.Home, "data", "admin.creds")
	sh = sh.With("BATON_CREDS=" + admin)
	link, b := sh.Run("console"), launch(t, chromium, nil)
	s := open(t, b, desktop, link)
	s.sees("#pulse", "Live")
	s.sees(".hub[data-state=leader]", "first")
	s.sees(".site .clients", "admin/console")
	if address := s.eval("return location.href"); strings.Contains(address, "baton1_") {
		t.Errorf("the token stays in the address: %s", address)
	}
	s.until("#view", "!e.querySelector('button, .checks')") // the demo's controls
	s.lookAround("serve")
	for key, text := range map[string]string{"2": "No lock is in use", "3": "There are no groups", "4": "No agent has run"} {
		s.keys(key)
		s.sees(".empty", text)
	}
	s.look("console-empty")

	const markup = "<img src=x onerror=alert(1)>"
	user := checkAccessTab(s, sh, markup)
	checkServiceTabs(s, sh, baton.Config{Creds: user}, markup)

	s.keys("5")
	s.enterOn(fmt.Sprintf("[aria-label=%q]", "Revoke "+markup))
	s.enterOn("#confirm-yes")
	s.sees("#identities", "revoked")
	sh.Fails(77, "revoked", "locks", "--creds", user)

	s.enterOn("#theme")
	s.enterOn("#theme")
	s.do(chromedp.Reload())
	s.until("#identities", "getComputedStyle(document.body).backgroundColor === 'rgb(9, 13, 22)'")

	s.keys("1")
	s.sees(".figures", "1 of 1")
	server.Kill()
	s.sees("#pulse", "Offline")
	s.sees("#trouble", "What you see is from")
	s.until(".stage", "/Hubs up\\s+unknown/.test(e.innerText) && !e.querySelector('[data-state=leader], [data-state=up], [data-state=live]')")
	s.look("console-offline")
	rig.Restart(server)
	s.sees("#pulse", "Live")
	s.until("#views", "!document.getElementById('trouble').innerText")

	other := open(t, b, phone, link)
	other.sees("#door", "This link has been used")
	other.look("console-door")
	other.eval(fmt.Sprintf("location.hash = %q", sh.Run("token", "create", "carol", "--role", "user")))
	other.sees("#door", "has not been spent")
	other.eval(fmt.Sprintf("location.href = %q", sh.Run("console")+")."))
	other.sees("#pulse", "Live")
	s.sees("#door", "signed out")
	other.enterOn("#leave")
	other.enterOn("#confirm-yes")
	other.sees("#door", "You have signed out")
	other.do(chromedp.Reload())
	other.sees("#door", "not signed in")
}

// checkAccessTab makes and withdraws tokens by keyboard, and returns the credentials of a user that one enrolled.
func checkAccessTab(s *screen, sh rig.Shell, name string) string {
	makeToken := func(name, rights string) {
		s.enterOn("#new-token")
		s.keys(name + kb.Tab + kb.Tab + kb.Tab + rights)
		s.enterOn("#token-make")
	}
	copyToken := func() string {
		s.until("#token-text", "e.value && e === document.activeElement")
		defer s.keys(kb.Escape)
		return s.eval("return document.activeElement.value")
	}
	s.keys("5")
	s.sees("#identities", "this browser")
	makeToken("bob", "lift")
	s.sees("#token-error", `"lift" is not a right`)
	s.look("console-token")
	s.keys(kb.Escape)

	makeToken("bob", "")
	withdrawn := copyToken()
	s.enterOn("[aria-label='Withdraw the token for bob']")
	s.enterOn("#confirm-yes")
	s.sees("#tokens", "None")
	sh.Fails(77, "does not know that token", "login", withdrawn, "--creds", "bob.creds")

	makeToken("van-*", "sub:fleet:vans/{self}/#"+kb.Tab+"3")
	sh.Run("login", copyToken(), "--name", "van-7", "--creds", "van.creds")
	s.sees("#tokens", "a fleet: 1 of 3 enrolled")
	s.sees("#identities", "sub:fleet:vans/van-7/#")
	s.enterOn("[aria-label='Withdraw the token for van-*']")
	s.enterOn("#confirm-yes")
	s.sees("#tokens", "None")

	makeToken(name, "lock:*\rgroup:*\r\r agent:wasm ")
	creds := filepath.Join(sh.Home, "user.creds")
	token := copyToken()
	s.sees("#tokens", name)
	sh.Run("login", token, "--creds", creds)
	s.sees("#identities", "agent:wasm")
	s.sees("#tokens", "None")
	return creds
}

// checkServiceTabs gives every kind of thing a name that looks like markup.
func checkServiceTabs(s *screen, sh rig.Shell, config baton.Config, markup string) {
	ctx := rig.Context(s.t)
	user, err := baton.Dial(ctx, config)
	s.check(err)
	defer user.Close()
	hold, err := user.Lock(ctx, markup)
	s.check(err)
	long := strings.Repeat("w", 255)
	_, err = user.Lock(ctx, long)
	s.check(err)
	waiter := sh.Start("baton", "lock", "--keep", "--owner", "night shift", markup)
	s.keys("2")
	s.sees("#view tbody tr:first-child", fmt.Sprint(hold.Fence()))
	s.sees("#view tbody tr:nth-child(2)", "kept for night shift")
	s.sees("#view", long)
	s.lookAround("long-locks")
	s.keys("/")
	s.until("#filter", "e === document.activeElement")
	s.fill("#filter", "<im")
	s.until("#view", fmt.Sprintf("[...e.querySelectorAll('h3')].map((h) => h.textContent).join() === %q", markup))
	s.keys("x")
	s.sees(".empty", "No lock starts with “<imx”")
	s.enterOn("nav [href='#map']")
	s.sees(".client[data-state=holds]", markup)
	s.lookAround("long-map")
	waiter.Kill()

	group := user.Group(markup)
	s.check(group.Create(ctx, baton.GroupConfig{}))
	for _, err := range group.Entries(ctx, baton.Cursor(markup), baton.NoFollow()) {
		s.check(err)
	}
	for range 7 {
		_, err := group.Publish(ctx, []byte("news"))
		s.check(err)
	}
	s.keys("3")
	s.sees("#view tbody", "7 behind")

	module := filepath.Join(sh.Home, "step.wasm")
	s.check(os.WriteFile(module, tiny.Module{Text: markup, Code: [][]byte{tiny.Write(2, int32(len(markup)))}}.Bytes(), 0o600))
	sh.Run("run", module, "--creds", config.Creds)
	s.keys("4")
	s.enterOn(".roll button")
	s.sees(".log", markup)
	s.sees(".route", "done")
	s.until("#view", "!e.querySelector('img')")
}
