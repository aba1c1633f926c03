// Package browser tests the JavaScript client, the console and the auction pages in headless Chromium.
package browser

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/baton/baton/test/rig"
)

var shots = flag.String("shots", "", "save screenshots in this directory")

func TestMain(m *testing.M) { rig.Main(m) }

func findChromium(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatal("there is no chromium on the PATH, and CI must run this test")
	}
	t.Skip("there is no chromium on the PATH; install it to test the pages")
	return ""
}

// launch starts a browser that reaches loopback, and nothing else but the names in hosts, which lead to addresses there.
func launch(t *testing.T, chromium string, hosts map[string]string, more ...chromedp.ExecAllocatorOption) context.Context {
	var rules string
	for name, address := range hosts {
		rules += fmt.Sprintf("MAP %s %s, ", name, address)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.DisableGPU,
		chromedp.IgnoreCertErrors,                      // the tests make their own
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium does not start as root without it
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", rules+"MAP * ~NOTFOUND, EXCLUDE 127.*"), chromedp.WSURLReadTimeout(rig.Patience))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(options, more...)...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return ctx
}

// screen is one person's browser, with storage of its own.
type screen struct {
	t         *testing.T
	ctx       context.Context
	downloads string
}

type size struct{ width, height int64 }

var phone, desktop = size{390, 760}, size{1366, 800}

// open fails the test on any exception or breach of the page's policy.
func open(t *testing.T, in context.Context, at size, url string) *screen {
	t.Helper()
	ctx, stop := chromedp.NewContext(in, chromedp.WithNewBrowserContext())
	s := &screen{t: t, ctx: ctx, downloads: t.TempDir()}
	var listener sync.WaitGroup
	t.Cleanup(func() {
		stop()
		listener.Wait()
	})
	console := chromedp.Console(ctx)
	listener.Go(func() {
		for m, err := range console {
			if err != nil {
				return
			}
			if m.Type == chromedp.ConsoleException || m.Type == "error" && !fromAnOutage(m) {
				t.Errorf("the page logged: %v, about %s", m, m.URL)
			}
		}
	})
	s.resize(at, "light")
	_, err := chromedp.CallBrowser(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: "allow", BrowserContextID: chromedp.FromContext(ctx).BrowserContextID, DownloadPath: s.downloads,
	})
	s.check(err)
	_, err = chromedp.Call(ctx, emulation.SetLocaleOverride, emulation.SetLocaleOverrideParams{Locale: "en-US"})
	s.check(err)
	s.do(chromedp.Navigate(url))
	return s
}

// fromAnOutage reports whether the browser logged a message only because a test took the server away.
// It fetches a tab's icon by itself, some time after each change of the address, so that may meet an outage too.
func fromAnOutage(m chromedp.ConsoleMessage) bool {
	unreached := strings.Contains(m.Text, "net::ERR_")
	return strings.HasPrefix(m.Text, "WebSocket connection") || unreached && strings.HasSuffix(m.URL, "/icon.svg")
}

func (s *screen) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func run[T any](s *screen, action chromedp.Action[T]) T {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, rig.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	s.check(err)
	return result
}

func (s *screen) do(steps ...chromedp.Action[chromedp.Void]) {
	s.t.Helper()
	run(s, chromedp.Steps(steps...))
}

// eval runs the body of an async function, and returns its result as text.
func (s *screen) eval(body string) string {
	s.t.Helper()
	return run(s, chromedp.Evaluate[string]("(async () => {"+body+"})().then(String)", chromedp.EvalAwaitPromise))
}

func (s *screen) resize(to size, scheme string) {
	s.t.Helper()
	s.do(chromedp.EmulateViewport(to.width, to.height))
	s.prefer(scheme, "reduce") // with no GPU, animation takes most of a processor
}

func (s *screen) prefer(scheme, motion string) {
	s.t.Helper()
	_, err := chromedp.Call(s.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: motion}},
	})
	s.check(err)
}

// until waits for a condition on e, the first element that matches the selector, once that can be seen.
func (s *screen) until(selector, condition string) {
	s.t.Helper()
	script := fmt.Sprintf("{const e = document.querySelector(%q); Boolean(e?.checkVisibility({visibilityProperty: true}) && (%s))}", selector, condition)
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		// An error here means that the page is being reloaded.
		if met, _ := chromedp.Run(s.ctx, chromedp.Evaluate[bool](script)); met {
			return
		}
		if time.Since(start) > rig.Patience {
			s.t.Fatalf("gave up waiting for %s: %s. It says %.1500q", selector, condition, s.eval(fmt.Sprintf("return (document.querySelector(%q) ?? document.body).innerText", selector)))
		}
	}
}

func (s *screen) sees(selector, text string) {
	s.t.Helper()
	s.until(selector, fmt.Sprintf("e.innerText.includes(%q)", text))
}

// top returns how far down the window an element is.
func (s *screen) top(selector string) string {
	s.t.Helper()
	return s.eval(fmt.Sprintf("return document.querySelector(%q).getBoundingClientRect().top", selector))
}

// fill types over what a field holds.
func (s *screen) fill(selector, text string) {
	s.t.Helper()
	s.until(selector, "(e.focus(), e.select(), true)")
	s.keys(text)
}

func (s *screen) keys(text string) {
	s.t.Helper()
	s.do(chromedp.KeyEvent(text))
}

func (s *screen) upload(selector string, files ...string) {
	s.t.Helper()
	s.until(selector, "!e.disabled")
	s.do(chromedp.SetUploadFiles(chromedp.CSS(selector), files))
}

// downloaded returns a file's path once the browser has saved it.
func (s *screen) downloaded(name string) string {
	s.t.Helper()
	path := filepath.Join(s.downloads, name)
	rig.Until(s.t, name+" is saved", func() bool {
		info, err := os.Stat(path)
		return err == nil && info.Size() > 0
	})
	return path
}

// look checks that the page fits its width, and saves a screenshot if asked to.
func (s *screen) look(name string) {
	s.t.Helper()
	if s.eval("return document.documentElement.scrollWidth > innerWidth") == "true" {
		s.t.Errorf("%s: the page is wider than the screen", name)
	}
	if *shots != "" {
		s.check(os.WriteFile(filepath.Join(*shots, name+".png"), run(s, chromedp.CaptureScreenshot()), 0o644))
	}
}
