package cli

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/role/node"
)

// parsed returns the command that a line of words names, once it has read its flags and its configuration.
func parsed(line string) (*cobra.Command, error) {
	cmd, args, err := (&app{stdout: new(bytes.Buffer)}).root().Find(strings.Fields(line))
	if err != nil {
		return nil, err
	}
	if err := cmd.ParseFlags(args); err != nil {
		return nil, cmd.FlagErrorFunc()(cmd, err)
	}
	return cmd, applyConfig(cmd)
}

func TestAnEmptyFlagIsRefused(t *testing.T) {
	for _, line := range []string{
		"run --lock=", "run --lock a --lock=", "run --label=", "run --site=", "run --out=", "run --creds=", "run --station=", "run --config=",
		"schedule add --lock=", "schedule remove --owner=", "agent list --state=", "lock --owner=", "unlock --force=",
		"token create --allow=", "token create --site=", "key create --allow=", "key revoke --for=", "pub --key=", "sub --topic=",
		"auction create --invite=", "auction create --closes=", "auction verify --cluster=", "auction bid --receipt=",
		"console --screen=", "serve --data=", "backup --data=",
	} {
		flag := strings.TrimSuffix(line[strings.LastIndex(line, "--"):], "=")
		if _, err := parsed(line); err == nil || !strings.HasPrefix(err.Error(), flag+" is empty") {
			t.Errorf("%s gave %v", line, err)
		}
	}
}

func TestAnEmptyFlagThatDropsNoSafeguardIsTaken(t *testing.T) {
	for _, line := range []string{
		"lock --command=", "run --name=", "key create --label=", "auction checkout --pay-link=",
		"station --token= --join= --advertise= --public-url=", "worker --label= --listen=", "serve --label= --allow-env=",
	} {
		if _, err := parsed(line); err != nil {
			t.Errorf("%s gave %v", line, err)
		}
	}
}

func TestAnEmptySettingIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{"lock = ''": "--lock is empty", "lock = ['a', '']": "--lock is empty", "site = ''": "--site is empty"} {
		if err := os.WriteFile("run.toml", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := parsed("run --config run.toml"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", text, err)
		}
	}
	if err := os.WriteFile("key.toml", []byte("allow = []"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := parsed("key create --config key.toml"); err == nil || !strings.Contains(err.Error(), "--allow is empty") {
		t.Errorf("a key with an empty list of rights gave %v", err)
	}
}

func TestAnEmptyKeyOfAPlanIsRefused(t *testing.T) {
	const start = "[[step]]\nservice = 'a'\n"
	for _, text := range []string{
		start + "locks = ['']", start + "lock = ''", start + "locks = ['a', '']", start + "locks = ','",
		start + "labels = ['']", start + "site = ''", start + "site = ' '", "\n\nin = ['']\n" + start,
	} {
		if _, err := planFrom(t, text); err == nil || !strings.Contains(err.Error(), "line 3") || !strings.Contains(err.Error(), "is empty") {
			t.Errorf("%q gave %v", text, err)
		}
	}
	job, err := planFrom(t, start+"locks = []\nargs = ['']\n"+start+"locks = ['a,b', 'c']")
	if err != nil || len(job.Steps[0].Locks) != 0 || len(job.Steps[0].Args) != 1 || len(job.Steps[1].Locks) != 3 {
		t.Errorf("got %+v: %v", job.Steps, err)
	}
}

func TestAnEmptyJoinOrTokenFoundsNoCluster(t *testing.T) {
	for _, flag := range []string{"--join=", "--token="} {
		var (
			f   hubFlags
			cmd cobra.Command
		)
		f.add(cmd.Flags())
		if err := cmd.ParseFlags([]string{"--data", t.TempDir(), flag}); err != nil {
			t.Fatal(err)
		}
		if _, err := new(app).hubConfig(&f); !errors.Is(err, fault.Usage) {
			t.Errorf("a new hub with %s gave %v", flag, err)
		}
		if err := os.WriteFile(filepath.Join(f.data, node.CredsFile), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := new(app).hubConfig(&f); err != nil {
			t.Errorf("an enrolled hub with %s gave %v", flag, err)
		}
	}
}
