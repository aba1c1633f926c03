package test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/run/sandbox/tiny"
	"github.com/baton/baton/test/rig"
)

func buildGuest(t *testing.T, path string) []byte {
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./testdata/guest")
	cmd.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0", "GOFLAGS=")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	module, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return module
}

func saveModule(sh rig.Shell, name string, module []byte) string {
	if err := os.WriteFile(filepath.Join(sh.Home, name), module, 0o600); err != nil {
		sh.T.Fatal(err)
	}
	return name
}

func arbitraryBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestAgentsRunOnACluster(t *testing.T) {
	layout := rig.Full
	layout.WorkerFlags = []string{"--slots", "2"}
	c := rig.NewCluster(t, layout)
	guest := buildGuest(t, filepath.Join(c.Home, "guest.wasm"))
	shell := func(t *testing.T) rig.Shell {
		sh := c.At(c.Stations[0])
		sh.T = t
		return sh
	}

	t.Run("as if the program ran here", func(t *testing.T) {
		user := shell(t).With("BATON_CREDS=" + c.User("ann", "agent:wasm"))
		for code, input := range []string{"", "\xef\xbb\xbfa\r\n\x00\xff", string(arbitraryBytes(600_000))} {
			r := user.Try(input, "run", "guest.wasm", "--", "cat", fmt.Sprint(code))
			if r.Stdout != input || r.Stderr != "copying\n" || r.Code != code {
				t.Errorf("%d bytes came back as %d, with code %d and %q", len(input), len(r.Stdout), r.Code, r.Stderr)
			}
		}
		if r := user.Try("unread", "run", "--no-stdin", "--json", "guest.wasm", "cat", "0"); !strings.Contains(r.Stdout, `"state":"done","text":""`) {
			t.Errorf("got %+v", r)
		}
		args := []string{"run", "--env", "A=1,=2", "guest.wasm", "--", "world", "--x", "", "\xff"}
		first := user.Run(args...)
		want := regexp.MustCompile(`^guest.wasm\|world\|--x\|\|.\nA=1,=2\|BATON_AGENT=\w+@site1\|BATON_SITE=site1\|BATON_OUT=/out\nfalse\n`)
		if !want.MatchString(first) || !strings.Contains(first, "\xff") || strings.HasSuffix(user.Run(args...), first[strings.LastIndex(first, "\n"):]) {
			t.Errorf("want its arguments, its variables alone, no files and new random text; got %q", first)
		}
	})

	t.Run("at most m at once", func(t *testing.T) {
		client, begun := c.Dial(baton.Config{}, c.Stations[0]), time.Now().UnixNano()
		spans := make([][2]int64, 6)
		var runs sync.WaitGroup
		for i := range spans {
			runs.Go(func() {
				result, err := client.Run(rig.Context(t), baton.Agent{Module: guest, Args: []string{"span"}})
				if _, scanErr := fmt.Sscan(string(result.Output), &spans[i][0], &spans[i][1]); err != nil || scanErr != nil {
					t.Error(err, scanErr)
				}
			})
		}
		runs.Wait()
		for _, span := range spans {
			beside := slices.DeleteFunc(slices.Clone(spans), func(s [2]int64) bool { return s[0] > span[0] || s[1] <= span[0] })
			if len(beside) > 2 || span[0] < begun || span[1]-span[0] < int64(90*time.Millisecond) {
				t.Fatalf("want at most two at once, by a real clock; got %v", spans)
			}
		}
	})

	t.Run("clear errors", func(t *testing.T) {
		sh := shell(t)
		sh.Fails(77, "lacks the right agent:wasm", "run", "--creds", c.User("bob"), "guest.wasm")
		sh.Fails(69, "missing.wasm", "run", "missing.wasm")
		sh.Fails(69, "notes.txt: that is not a WebAssembly module", "run", saveModule(sh, "notes.txt", []byte("hello")))
		sh.Fails(69, "truncated", "run", saveModule(sh, "cut.wasm", guest[:len(guest)/2]))
		sh.Fails(69, "no _start", "run", saveModule(sh, "library.wasm", tiny.Module{Export: "main"}.Bytes()))
		sh.Fails(69, "unknown import", "run", saveModule(sh, "browser.wasm", tiny.Module{Import: "env"}.Bytes()))
		sh.Fails(65, "64 MiB", "run", saveModule(sh, "huge.wasm", append(tiny.Spin(), make([]byte, agent.MaxModule)...)))
		sh.Fails(65, "0 to 100", "run", "--urgency", "101", "guest.wasm")
		sh.Fails(124, "timeout", "run", "--timeout", "50ms", saveModule(sh, "spin.wasm", tiny.Spin()))
		sh.Fails(134, "out of memory", "run", "--memory", "1MiB", saveModule(sh, "grow.wasm", tiny.Module{Code: [][]byte{tiny.Forever(tiny.Grow)}}.Bytes()))
		sh.Fails(64, "fifo, shortest or priority", "worker", "--data", "w", "--rule", "random")
		if r := sh.Try(strings.Repeat("x", agent.MaxState+1), "run", "guest.wasm"); r.Code != 65 || !strings.Contains(r.Stderr, "16 MiB") {
			t.Errorf("too much input gave %+v", r)
		}
	})

	t.Run("forged signature", func(t *testing.T) {
		creds, err := credentials.Load(c.Admin)
		if err != nil {
			t.Fatal(err)
		}
		link, err := login.Dial(rig.Context(t), c.Stations[0].Address, creds)
		if err != nil {
			t.Fatal(err)
		}
		creds.Seed = make([]byte, len(creds.Seed))
		signed, _ := creds.Seal(identity.ForAgent, &proto.AgentPlan{
			Id: agent.NewID(make([]byte, agent.IDBytes), "site1"), Input: blob.Pack(nil),
			Steps: []*proto.AgentStep{{Module: blob.Name(guest), Memory: agent.DefaultMemory}},
		})
		reply, err := link.CallOnce(rig.Context(t), (&proto.AgentAsk{Body: &proto.AgentAsk_Submit{Submit: signed}}).Frame())
		if err = cmp.Or(err, fault.Decode(reply.GetAgent().GetAnswer().GetError())); err == nil || !strings.Contains(err.Error(), "the signature is not that of") {
			t.Fatalf("got %v", err)
		}
	})
}

func TestServeAloneRunsAgents(t *testing.T) {
	sh := rig.NewShell(t)
	server := sh.Serve("serve", "--data", "data", "--listen", rig.FreeAddress())
	creds := filepath.Join(sh.Home, "data", credentials.AdminFile)
	if got := sh.Run("run", "--creds", creds, saveModule(sh, "hello.wasm", tiny.Print("hello"))); got != "hello" {
		t.Fatalf("got %q", got)
	}

	// Many runs share one client, and its module crosses the link once.
	link := rig.NewLink(t, 0, server.Address)
	client, err := baton.Dial(rig.Context(t), baton.Config{Stations: link.Addresses, Creds: creds})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	text := arbitraryBytes(60_000)
	module := tiny.Module{Text: string(text), Code: [][]byte{tiny.Write(1, 5)}}.Bytes()
	var runs sync.WaitGroup
	const many = 300
	for range many {
		runs.Go(func() {
			if result, err := client.Run(rig.Context(t), baton.Agent{Module: module}); err != nil || !bytes.Equal(result.Output, text[:5]) {
				t.Error(result, err)
			}
		})
	}
	runs.Wait()
	if sent, most := link.Up.Load(), int64(len(module)+many*1000); sent > most {
		t.Errorf("the client sent %d bytes; want at most %d", sent, most)
	}
}
