package test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/baton/baton/test/rig"
)

// offline runs a build tool, with the user's caches and no network.
func offline(t testing.TB, dir string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(append(cmd.Environ(), "GOPROXY=off", "GOWORK=off", "GIT_CONFIG_GLOBAL="+os.DevNull), env...)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", strings.Join(command, " "), err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func TestInstalledOutsideTheCheckout(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the program twice more")
	}
	t.Parallel()
	needShell(t)
	for _, tool := range []string{"git", "bash", "tar"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip("it needs", tool)
		}
	}
	// The repository is made from the files as they are now, so that changes which are not committed count too.
	const tag = "v0.9.9"
	dir := t.TempDir()
	origin, clone := filepath.Join(dir, "origin.git"), filepath.Join(dir, "clone")
	offline(t, dir, nil, "git", "init", "-q", "--bare", origin)
	offline(t, mustAbs(t, ".."), []string{"GIT_DIR=" + origin, "GIT_WORK_TREE=."}, "sh", "-ec",
		"git add -A; git -c user.name=test -c user.email=test@example.org commit -qm Test; git tag "+tag)
	offline(t, dir, nil, "git", "clone", "-q", "file://"+origin, clone)
	module := filepath.Join(dir, "wordcount.wasm")
	offline(t, "..", []string{"GOOS=wasip1", "GOARCH=wasm"}, "go", "build", "-o", module, "./examples/wordcount")

	t.Run("go install", func(t *testing.T) {
		bin := t.TempDir()
		offline(t, clone, []string{"GOBIN=" + bin, "GOFLAGS=-buildvcs=true"}, "go", "install", "./cmd/baton")
		s := checkAllThreeJobs(t, filepath.Join(bin, "baton"), tag, module)
		checkTheLibraryStandsAlone(t, clone, filepath.Join(s.Home, "data", "admin.creds"))
	})
	t.Run("release", func(t *testing.T) {
		out, name := t.TempDir(), fmt.Sprintf("baton-v1.2.3-%s-%s", runtime.GOOS, runtime.GOARCH)
		// With the settings of the other builds, nothing has to be compiled again.
		asBefore := []string{"GOFLAGS=-trimpath=false", "CGO_ENABLED=" + offline(t, clone, nil, "go", "env", "CGO_ENABLED")}
		offline(t, dir, asBefore, filepath.Join(clone, "scripts", "release"), "-v", "v1.2.3", "-o", out, runtime.GOOS+"/"+runtime.GOARCH)
		archive, err := os.ReadFile(filepath.Join(out, name+".tar.gz"))
		auctionOK(t, err)
		if sums, err := os.ReadFile(filepath.Join(out, "SHA256SUMS")); string(sums) != fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(archive), name) {
			t.Errorf("the checksums are %q, %v", sums, err)
		}
		offline(t, out, nil, "tar", "xzf", name+".tar.gz")
		auctionOK(t, os.RemoveAll(clone))
		checkAllThreeJobs(t, filepath.Join(out, name, "baton"), "v1.2.3", module)
	})
}

// checkAllThreeJobs leaves a server running, with its directory "data" in the shell's home.
func checkAllThreeJobs(t *testing.T, binary, version, module string) rig.Shell {
	s := rig.NewShell(t)
	server := s.Start(binary, "serve", "--data", "data", "--listen", rig.FreeAddress())
	rig.Until(t, "the server is ready", func() bool { return !server.Running() || strings.HasPrefix(server.Stdout.String(), "ready ") })
	runAsWritten(s.With("BATON_CREDS=data/admin.creds", "B="+binary, "MODULE="+module), `
		"$B" version
		"$B" lock lift echo locked
		"$B" group create ops; "$B" pub ops hello; "$B" sub ops --from 1 --no-follow
		echo one two | "$B" run "$MODULE"`,
		`^baton `+regexp.QuoteMeta(version)+` .*\nlocked\n2\nhello\n1 lines, 2 words, 8 bytes\n$`)
	return s
}

func checkTheLibraryStandsAlone(t *testing.T, clone, creds string) {
	const path = "github.com/baton/baton"
	dir := t.TempDir()
	// Starting from Baton's own requirements spares it a look at the network. It is the imports that count.
	offline(t, clone, nil, "cp", "go.mod", "go.sum", dir)
	offline(t, dir, nil, "go", "mod", "edit", "-module", "example.org/robot", "-require", path+"@v0.0.0", "-replace", path+"="+clone)
	auctionFile(t, dir, "main.go", `package main

import (
	"context"
	"fmt"

	"`+path+`"
)

func main() {
	c, err := baton.Dial(context.Background(), baton.Config{})
	if err != nil {
		panic(err)
	}
	defer c.Close()
	hold, err := c.Lock(context.Background(), "lift")
	fmt.Println(err, hold.Release())
}
`)
	if out := offline(t, dir, []string{"BATON_CREDS=" + creds, "BATON_STATION="}, "go", "run", "."); out != "<nil> <nil>" {
		t.Errorf("the program printed %q", out)
	}
	packages := offline(t, dir, nil, "go", "list", "-deps", ".")
	if heavy := regexp.MustCompile(`.*(raft|pebble|wazero|prometheus).*`).FindAllString(packages, -1); heavy != nil || !strings.Contains(packages, path+"\n") {
		t.Errorf("the library pulls in %q, among:\n%s", heavy, packages)
	}
}
